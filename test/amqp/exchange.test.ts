import { describe, expect, test } from "vitest";
import { connect, openChannel, openRaw, sharedBroker, uniqueName } from "../support/broker.ts";
import { method, publish } from "../support/frames.ts";
import { boundQueue, declareExchange, declareQueue, drain, exists } from "../support/messaging.ts";
import { DEFAULT_EXCHANGE_REFUSED, EXCHANGE, MISSING, NO_EXCHANGE, QUEUE, testRefusals } from "../support/refusals.ts";

const broker = sharedBroker();

testRefusals(broker, [
  {
    name: "a missing exchange",
    send: ["exchange.declare", { exchange: MISSING, passive: true }],
    code: 404,
    text: NO_EXCHANGE,
  },
  {
    name: "a reserved name",
    send: ["exchange.declare", { exchange: "amq.mine", type: "direct" }],
    code: 403,
    text: "ACCESS_REFUSED - exchange name 'amq.mine' contains reserved prefix 'amq.*'",
  },
  {
    name: "an unknown type",
    send: ["exchange.declare", { exchange: MISSING, type: "unheard-of" }],
    code: 406,
    text: "PRECONDITION_FAILED - unknown exchange type 'unheard-of'",
  },
  ...[
    ["type", { type: "topic" }, "received 'topic' but current is 'direct'"],
    ["durable", { durable: true }, "received 'true' but current is 'false'"],
    ["auto_delete", { autoDelete: true }, "received 'true' but current is 'false'"],
    ["internal", { internal: true, noWait: true }, "received 'true' but current is 'false'"],
  ].map(([field, change, detail]) => ({
    name: `a change of ${field}`,
    send: ["exchange.declare", { exchange: EXCHANGE, type: "direct", ...change }],
    code: 406,
    text: `PRECONDITION_FAILED - inequivalent arg '${field}' for exchange '${EXCHANGE}' in vhost '/': ${detail}`,
  })),
  {
    name: "a built-in exchange",
    send: ["exchange.delete", { exchange: "amq.direct" }],
    code: 403,
    text: "ACCESS_REFUSED - deletion of system exchange 'amq.direct' in vhost '/' not allowed",
  },
  ...[
    ["a queue", ["queue.bind", { queue: QUEUE, exchange: EXCHANGE }]],
    ["an exchange", ["exchange.bind", { source: EXCHANGE, destination: "amq.direct" }]],
  ].map(([destination, bind]) => ({
    name: `if-unused while ${destination} is bound`,
    after: [bind],
    send: ["exchange.delete", { exchange: EXCHANGE, ifUnused: true }],
    code: 406,
    text: `PRECONDITION_FAILED - exchange '${EXCHANGE}' in vhost '/' in use`,
  })),
  ...["source", "destination"].map((end) => ({
    name: `a missing ${end}`,
    send: ["exchange.bind", { source: EXCHANGE, destination: EXCHANGE, [end]: MISSING }],
    code: 404,
    text: NO_EXCHANGE,
  })),
  ...[
    ["", "exchange.declare", { type: "direct", durable: true }],
    [", even passively", "exchange.declare", { passive: true }],
    ["", "exchange.delete", {}],
    [" as source", "exchange.bind", { destination: EXCHANGE }],
    [" as destination", "exchange.bind", { source: EXCHANGE }],
    [" as source", "exchange.unbind", { destination: EXCHANGE }],
    [" as destination", "exchange.unbind", { source: EXCHANGE }],
  ].map(([role, ...send]) => ({
    name: `the default exchange${role}`,
    send,
    code: 403,
    text: DEFAULT_EXCHANGE_REFUSED,
  })),
]);

test.for([
  ["amq.direct", "direct"],
  ["amq.fanout", "fanout"],
  ["amq.topic", "topic"],
  ["amq.headers", "headers"],
  ["amq.match", "headers"],
])("%s is a durable %s exchange", async ([exchange, type]) => {
  const channel = await openChannel(broker);
  await channel.checkExchange(exchange);
  await channel.assertExchange(exchange, type, { durable: true });
});

test.for([
  { name: "the same settings", again: {} },
  { name: "arguments that mean nothing to the broker", again: { arguments: { owner: "billing" } } },
  { name: "other settings, passively", again: { passive: true, type: "unheard-of", durable: true, internal: true } },
])("a redeclare with $name succeeds and keeps the bindings", async ({ again }) => {
  const channel = await openChannel(broker);
  const exchange = await declareExchange(channel, "fanout");
  const queue = await boundQueue(channel, exchange);
  const raw = await openRaw(broker);
  raw.write(method("exchange.declare", { exchange, type: "fanout", ...again }), publish({ exchange }, "routed"));
  await raw.expect("exchange.declare-ok");
  expect(await raw.call("basic.get", { queue })).toMatchObject({ body: "routed" });
});

test("line breaks are dropped from a declared name", async () => {
  const channel = await openChannel(broker);
  const exchange = uniqueName();
  await channel.assertExchange(`\r${exchange}\n`, "direct");
  channel.publish(exchange, "", Buffer.alloc(0));
  await channel.checkExchange(exchange);
});

test("deleting or unbinding what does not exist succeeds", async () => {
  const channel = await openChannel(broker);
  const exchange = await declareExchange(channel, "direct");
  await channel.deleteExchange(MISSING);
  await channel.unbindExchange(exchange, "amq.direct", "never bound");
  await channel.unbindExchange(exchange, MISSING, "");
  await channel.unbindExchange(MISSING, exchange, "");
});

test("if-unused ignores bindings that lead to the exchange", async () => {
  const connection = await connect(broker);
  const channel = await openChannel(connection);
  const exchange = await declareExchange(channel, "direct");
  await channel.bindExchange(exchange, await declareExchange(channel, "direct"), "");
  await channel.deleteExchange(exchange, { ifUnused: true });
  expect(await exists(connection, "exchange", exchange)).toBe(false);
});

test("a deleted exchange takes the bindings from it and to it along", async () => {
  const channel = await openChannel(broker);
  const [upstream, exchange] = [await declareExchange(channel, "fanout"), await declareExchange(channel, "fanout")];
  await channel.bindExchange(exchange, upstream, "");
  const before = await boundQueue(channel, exchange);
  await channel.deleteExchange(exchange);
  await channel.assertExchange(exchange, "fanout");
  const after = await boundQueue(channel, exchange);
  channel.publish(upstream, "", Buffer.from("from upstream"));
  channel.publish(exchange, "", Buffer.from("direct"));
  expect([await drain(channel, before), await drain(channel, after)]).toEqual([[], ["direct"]]);
});

test("the no-wait forms act without answering", async () => {
  const [source, destination] = [uniqueName(), uniqueName()];
  const channel = await openChannel(broker);
  const queue = await declareQueue(channel);
  const raw = await openRaw(broker);
  const noWait = (name, fields) => method(name, { ...fields, noWait: true });
  raw.write(
    noWait("exchange.declare", { exchange: source, type: "fanout" }),
    noWait("exchange.declare", { exchange: source, passive: true }),
    noWait("exchange.declare", { exchange: destination, type: "fanout" }),
    noWait("queue.bind", { queue, exchange: destination }),
    noWait("exchange.bind", { source, destination }),
    publish({ exchange: source }, "bound"),
    noWait("exchange.unbind", { source, destination }),
    publish({ exchange: source }, "unbound"),
    noWait("exchange.delete", { exchange: source }),
  );
  expect(await raw.sync()).toEqual([]);
  expect(await raw.call("basic.get", { queue })).toMatchObject({ body: "bound", messageCount: 0 });
  await expect(channel.checkExchange(source)).rejects.toMatchObject({ code: 404 });
});

describe("an auto-delete exchange", () => {
  const bindQueue = ["queue.bind", { routingKey: "a" }];
  const unbindQueue = ["queue.unbind", { routingKey: "a" }];
  test.for([
    { name: "stays after an unbind of nothing", steps: [unbindQueue], stays: true },
    { name: "stays while a binding is left", steps: [bindQueue, ["queue.bind"], unbindQueue], stays: true },
    { name: "goes with its last binding", steps: [bindQueue, unbindQueue], stays: false },
    { name: "counts a repeated binding once", steps: [bindQueue, bindQueue, unbindQueue], stays: false },
    { name: "goes with its last queue", steps: [bindQueue, ["queue.delete"]], stays: false },
    { name: "goes with its last exchange binding", steps: [["exchange.bind"], ["exchange.unbind"]], stays: false },
  ])("$name", async ({ steps, stays }) => {
    const connection = await connect(broker);
    const channel = await openChannel(connection);
    const exchange = await declareExchange(channel, "direct", { autoDelete: true });
    const names = { exchange, source: exchange, destination: "amq.direct", queue: await declareQueue(channel) };
    const raw = await openRaw(broker);
    for (const [name, fields] of steps) expect((await raw.call(name, { ...names, ...fields })).name).toBe(`${name}-ok`);
    expect(await exists(connection, "exchange", exchange)).toBe(stays);
  });

  test("stays when a binding that leads to it goes", async () => {
    const channel = await openChannel(broker);
    const source = await declareExchange(channel, "direct");
    const exchange = await declareExchange(channel, "direct", { autoDelete: true });
    await channel.bindExchange(exchange, source, "");
    await channel.deleteExchange(source);
    await channel.checkExchange(exchange);
  });

  test("takes an auto-delete exchange upstream of it along", async () => {
    const connection = await connect(broker);
    const channel = await openChannel(connection);
    const upstream = await declareExchange(channel, "fanout", { autoDelete: true });
    const exchange = await declareExchange(channel, "fanout", { autoDelete: true });
    await channel.bindExchange(exchange, upstream, "");
    await channel.deleteQueue(await boundQueue(channel, exchange));
    expect(await exists(connection, "exchange", upstream)).toBe(false);
  });
});
