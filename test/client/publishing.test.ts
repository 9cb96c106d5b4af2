import fc from "fast-check";
import { expect, test } from "vitest";
import { BufferFullError, ClosedError, Decimal } from "../../src/client/index.ts";
import { openChannel } from "../support/broker.ts";
import { numbered } from "../support/messaging.ts";
import { runs } from "../unit/arbitraries.ts";
import { collect, countOf, drain, embedded, open, relayTo, send, withQueue } from "./support.ts";

const outcomesOf = async (calls) => (await Promise.allSettled(calls)).map(({ reason }) => reason?.name ?? "ok");

test("by default a queue is durable and a message persistent", async () => {
  const { broker, channel } = await withQueue();
  await send(channel, ["1"]);
  await send(channel, ["2"], { persistent: false });
  const amqp = await openChannel(broker);
  await amqp.assertQueue("q", { durable: true });
  expect([await amqp.get("q"), await amqp.get("q")].map(({ properties }) => properties.deliveryMode)).toEqual([2, 1]);
});

test("each message of a batch has its own outcome, and the channel stays open", async () => {
  const { channel } = await withQueue({ maxLength: 2, overflow: "reject-publish" }, { limits: { messageBytes: 100 } });
  const outcomes = await outcomesOf([
    channel.basicPublish("", "q", "1"),
    channel.basicPublish("", "nowhere", "x"),
    channel.basicPublish("missing", "q", "x"),
    channel.basicPublish("", "q", "x".repeat(101)),
    channel.basicPublish("", "q", "x", { userId: "another" }),
    channel.basicPublish("", "q", "x", { headers: { big: "x".repeat(140_000) } }),
    channel.basicPublish("", "q", "x", { headers: { big: "x".repeat(600_000) } }),
    channel.basicPublish("", "q", "2"),
    channel.basicPublish("", "q", "x"),
    channel.basicPublish("", "nowhere", "x", { mandatory: false }),
  ]);
  const refused = Array(4).fill("PreconditionFailedError");
  expect(outcomes).toEqual(["ok", "UnroutableError", "NotFoundError", ...refused, "ok", "QueueFullError", "ok"]);
  expect(await drain(channel)).toEqual(["1", "2"]);
});

test("calls that are not awaited take effect in order, and go out in one write", async () => {
  const relay = await relayTo(await embedded());
  const { channel } = await open(relay.url, { heartbeatSeconds: 0 });
  relay.reads.length = 0;
  const calls = [
    channel.queueDeclare("q"),
    send(channel, numbered(50)),
    channel.queuePurge("q"),
    channel.queueBind("q", "missing").catch(({ code }) => code),
    send(channel, ["last"]),
    channel.basicGet("q").then((message) => message.text()),
  ];
  const [, , purged, code, , fetched] = await Promise.all(calls);
  expect([purged, code, fetched, relay.reads.length]).toEqual([50, 404, "last", 1]);
});

test("any mix of sizes, keys and properties arrives as it was when it was published", async () => {
  const { channel } = await withQueue();
  await channel.queueBind("q", "amq.fanout");
  const { take } = await collect(channel, { autoAck: true });
  const size = fc.oneof(fc.nat(40), fc.nat(3000), fc.nat(70_000));
  const letter = fc.record({
    size,
    key: fc.constantFrom("a", "bé"),
    note: fc.constantFrom(1, 2, "x", "y".repeat(300)),
  });
  const scratch = Buffer.alloc(70_000);
  const options = { headers: {} };
  const holds = async (letters) => {
    const confirms = letters.map(({ size, key, note }, index) => {
      options.headers.note = note;
      return channel.basicPublish("amq.fanout", key, scratch.fill(index).subarray(0, size), options);
    });
    await Promise.all(confirms);
    const messages = await take(letters.length);
    const seen = messages.map(({ body, routingKey: key, headers }) => ({ size: body.length, key, note: headers.note }));
    expect(seen).toEqual(letters);
    expect(messages.every(({ body }, index) => Buffer.alloc(body.length, index).equals(body))).toBe(true);
  };
  await fc.assert(fc.asyncProperty(fc.array(letter, { maxLength: 60, size: "max" }), holds), runs(30));
});

test("a body is a string or any kind of bytes", async () => {
  const { channel } = await withQueue();
  const bytes = new TextEncoder().encode("-abc-");
  await send(channel, ['\uFEFF{"a":"🐇"}', bytes.buffer, new DataView(bytes.buffer, 1, 3), "é".repeat(50_000)]);
  const first = await channel.basicGet("q");
  expect([first.text(), first.json()]).toEqual(['\uFEFF{"a":"🐇"}', { a: "🐇" }]);
  expect(await drain(channel)).toEqual(["-abc-", "abc", "é".repeat(50_000)]);
});

test("headers keep their types", async () => {
  const { channel } = await withQueue();
  const headers = {
    numbers: [0, -1, 2 ** 31, -(2 ** 53) + 1, 0.1, 2n ** 63n - 1n, -(2n ** 63n)],
    date: new Date(1_700_000_000_000),
    price: new Decimal(1999, 2),
    bytes: Buffer.from([0, 255]),
    ["__proto__"]: { empty: "", no: false },
  };
  await send(channel, [""], { headers });
  expect(Object.entries((await channel.basicGet("q")).headers)).toEqual(Object.entries(headers));
});

test.for([
  [(channel) => channel.basicPublish("", "q", { id: 1 }), "a body must be a string or bytes"],
  [(channel) => channel.basicPublish("", "k".repeat(256), ""), "at most 255 bytes"],
  [(channel) => channel.basicPublish("", "q", "", { persistant: true }), "unknown option 'persistant'"],
  [(channel) => channel.basicPublish("", "q", "", true), "options must be an object"],
  [(channel) => channel.basicPublish("", "q", "", { delayMs: "5" }), "delayMs must be a time"],
  [(channel) => channel.basicPublish("", "q", "", { headers: { map: new Map() } }), "cannot be Map"],
  [(channel) => channel.queueDeclare("q", { ttl: 5 }), "unknown option 'ttl'"],
  [(channel) => channel.queueDeclare("r", { messageTtlMs: -1 }), "x-message-ttl"],
  [(channel) => channel.basicConsume("q", () => {}, { noAck: true }), "unknown option 'noAck'"],
  [(channel) => channel.basicConsume("q", () => {}, true), "options must be an object"],
  [(channel) => channel.basicConsume("q", true, () => {}), "options must be an object"],
  [(channel) => channel.request("", "q", "", 2000), "options must be an object"],
  [(channel) => channel.basicQos(-1), "whole number"],
])("a wrong argument is named, and harms nothing (%#)", async ([act, text]) => {
  const { channel } = await withQueue();
  const [before, wrong, after] = [send(channel, ["1"]), act(channel), send(channel, ["2"])];
  await expect(wrong).rejects.toThrow(text);
  await Promise.all([before, after]);
  expect(await drain(channel)).toEqual(["1", "2"]);
});

test("typed options set time to live, schedule, deduplication and groups", async () => {
  const deadLetter = { exchange: "", routingKey: "dead" };
  const features = { messageTtlMs: 5000, deadLetter, deduplication: true, groups: true };
  const { broker, channel } = await withQueue(features, { clock: "manual" });
  await channel.queueDeclare("dead");
  await send(channel, ["short"], { ttlMs: 1000 });
  await send(channel, ["long", "repeat"], { deduplicationId: "1" });
  await send(channel, ["delayed"], { delayMs: 6000 });
  await send(channel, ["dated"], { deliverAt: new Date(broker.nowMs() + 6001) });
  await broker.advance(1001);
  expect(await drain(channel, "dead")).toEqual(["short"]);
  await broker.advance(4998);
  expect([await drain(channel, "dead"), await drain(channel)]).toEqual([["long"], []]);
  await broker.advance(1);
  expect(await drain(channel)).toEqual(["delayed"]);
  await broker.advance(1);
  expect(await drain(channel)).toEqual(["dated"]);
  await send(channel, ["a1", "a2"], { group: "a" });
  await send(channel, ["b1"], { group: "b" });
  expect([(await channel.basicGet("q")).text(), await drain(channel)]).toEqual(["a1", ["b1"]]);
});

test("a caller that outruns the broker is refused at the limit, unless it awaits ready()", async () => {
  const { broker } = await withQueue();
  const { channel } = await open(broker.url, { maxBufferedBytes: 1_000_000 });
  const body = Buffer.alloc(10_000);
  const outcomes = await Promise.allSettled(Array.from({ length: 500 }, () => channel.basicPublish("", "q", body)));
  const accepted = outcomes.filter(({ reason }) => !(reason instanceof BufferFullError)).length;
  expect([accepted > 50 && accepted < 110, await channel.queuePurge("q")]).toEqual([true, accepted]);

  const confirms = [];
  for (let i = 0; i < 500; i++) {
    await channel.ready();
    confirms.push(channel.basicPublish("", "q", body));
  }
  await Promise.all(confirms);
  expect(await countOf(channel)).toBe(500);
});

test("a transaction with a failed part is not committed", async () => {
  const { channel } = await withQueue();
  await channel.txSelect();
  for (const wrong of [() => channel.basicPublish("missing", "", ""), () => channel.basicPublish("", "q", 5)]) {
    const [, , commit] = await Promise.allSettled([send(channel, ["part"]), wrong(), channel.txCommit()]);
    expect(commit.status).toBe("rejected");
  }
  await Promise.all([send(channel, ["whole"]), channel.basicPublish("", "nowhere", "")]);
  await expect(channel.txCommit()).rejects.toThrow("committed, but 1 of its messages reached no queue");
  expect(await drain(channel)).toEqual(["whole"]);
});

test("close waits for earlier calls, and later ones reject", async () => {
  const { broker, connection, channel } = await withQueue();
  const confirmed = send(channel, numbered(2000));
  await connection[Symbol.asyncDispose]();
  await confirmed;
  await expect(send(channel, ["late"])).rejects.toThrow(ClosedError);
  await expect(channel.queueDeclare("q")).rejects.toThrow(ClosedError);
  await expect(connection.createChannel()).rejects.toThrow(ClosedError);
  expect([await connection.closed, await countOf((await open(broker.url)).channel)]).toEqual([undefined, 2000]);
});
