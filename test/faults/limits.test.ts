import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { DEFAULT_LIMITS } from "../../src/broker/limits.ts";
import { defaultAlarmLimits } from "../../src/server/alarms.ts";
import { dialRaw, openRaw, ownBroker } from "../support/broker.ts";
import { eventually } from "../support/durable.ts";
import { body, bytes, header, method, publish, table, uint } from "../support/frames.ts";

const declare = (queue, fields) => method("queue.declare", { queue, ...fields });
const exchange = (name) => method("exchange.declare", { exchange: name, type: "direct" });
const bind = (routingKey, name = "queue.bind") => method(name, { queue: "q", exchange: "amq.direct", routingKey });
const send = (size) => publish({ routingKey: "q" }, "x".repeat(size));
const GET = method("basic.get", { queue: "q" });
const CONSUME = method("basic.consume", { queue: "q" });
const nested = (depth) => (depth === 1 ? {} : { in: nested(depth - 1) });
const withHeaders = (headers) => publish({}, "", bytes(uint(2, 0x2000), table(headers)));
const BUILT_IN_EXCHANGES = 7;

/** `within` goes right up to the limit, and `past` one step over. Queue `q` exists. */
const CASES = [
  { limits: { messageBytes: 100 }, within: [send(100)], past: [send(101)], code: 406, text: "max size 100" },
  {
    name: "messageBytes, before the body is sent",
    within: [],
    past: [method("basic.publish"), header(16 * 1024 * 1024 + 1)],
    code: 406,
    text: "max size 16777216",
  },
  {
    limits: { transactionBytes: 5000 },
    within: [method("tx.select"), send(4000), method("tx.commit"), send(4000), method("tx.rollback"), send(4000)],
    past: [send(1000)],
    code: 406,
    text: "transaction is larger than configured max size 5000",
  },
  {
    limits: { unackedPerChannel: 2 },
    within: [send(1), send(1), send(1), GET, GET],
    past: [GET],
    code: 406,
    text: "maximum (2) of unacknowledged",
  },
  { limits: { consumersPerChannel: 2 }, within: [CONSUME, CONSUME], past: [CONSUME], code: 530, text: "maximum (2)" },
  {
    limits: { channelsPerConnection: 2 },
    within: [method("channel.open", {}, 2)],
    past: [method("channel.open", {}, 3)],
    code: 530,
    text: "channel_max (2)",
  },
  {
    limits: { queues: 2 },
    within: [declare("a"), method("queue.delete", { queue: "a" }), declare("b"), declare("b")],
    past: [declare("c")],
    code: 406,
    text: "queue limit in vhost '/' (2)",
  },
  {
    limits: { exchanges: BUILT_IN_EXCHANGES + 1 },
    within: [exchange("a"), exchange("a")],
    past: [exchange("b")],
    code: 406,
    text: "exchange limit in vhost '/' (8)",
  },
  {
    limits: { bindings: 1 },
    within: [bind("a"), bind("a", "queue.unbind"), bind("b"), bind("b")],
    past: [bind("c")],
    code: 406,
    text: "binding limit in vhost '/' (1)",
  },
  {
    name: "the depth of arguments",
    within: [declare("a", { arguments: nested(64) })],
    past: [declare("b", { arguments: nested(65) })],
    code: 502,
    text: "more than 64 deep",
  },
  {
    name: "the depth of headers",
    within: [withHeaders(nested(64))],
    past: [withHeaders(nested(65))],
    code: 502,
    text: "more than 64 deep",
  },
  {
    name: "the frame size",
    within: [send(131_072)],
    past: [body("x".repeat(131_073)).subarray(0, 7)],
    code: 501,
    text: "frame_too_large",
  },
].map((each) => ({ name: Object.keys(each.limits ?? {})[0], ...each }));

test.for(CASES)(
  "$name: just within is served, and just past gets $code",
  async ({ limits, within, past, code, text }) => {
    const raw = await openRaw(await ownBroker({ limits }));
    raw.write(declare("q"), ...within);
    await raw.sync();
    raw.write(...past);
    expect(await raw.closure()).toMatchObject({ code, text: expect.stringContaining(text) });
  },
);

test("connections: one too many is dropped, until another leaves", async () => {
  const broker = await ownBroker({ limits: { connections: 2 } });
  const [first, second] = [await openRaw(broker), await openRaw(broker)];
  await expect(openRaw(broker)).rejects.toThrow();
  await second.sync();
  first.socket.destroy();
  await eventually(() => openRaw(broker));
});

test("handshakeMs: a client that says nothing is dropped", async () => {
  const broker = await ownBroker({ limits: { handshakeMs: 20 } });
  expect(await dialRaw(broker).next()).toEqual({ name: "dropped" });
});

test("every adjustable limit has a row in the docs", () => {
  const page = readFileSync(new URL("../../docs/limits.md", import.meta.url), "utf8");
  const names = Object.keys({ ...DEFAULT_LIMITS, ...defaultAlarmLimits() });
  expect(names.filter((name) => !page.includes(`| \`${name}\` `))).toEqual([]);
});
