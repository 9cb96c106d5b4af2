import { describe, expect, test } from "vitest";
import { leveretTest, openChannel, openRaw, sharedBroker } from "../support/broker.ts";
import { method, publish } from "../support/frames.ts";
import { boundQueue, declareExchange, declareQueue, drain } from "../support/messaging.ts";
import { EXCHANGE, QUEUE, testRefusals } from "../support/refusals.ts";

const broker = sharedBroker();

async function exchangeOf(type) {
  const channel = await openChannel(broker);
  const exchange = await declareExchange(channel, type);
  const publishKeys = (keys) => {
    for (const key of keys) channel.publish(exchange, key, Buffer.from(key));
  };
  return { channel, exchange, publishKeys };
}

test("the default exchange routes to the queue that the key names", async () => {
  const channel = await openChannel(broker);
  const [named, other] = [await declareQueue(channel), await declareQueue(channel)];
  channel.publish("", named, Buffer.from("hello"));
  expect([await drain(channel, named), await drain(channel, other)]).toEqual([["hello"], []]);
});

test.for([
  { type: "direct", key: "a", hits: ["a"], misses: ["A", "a.b", "aa", ""] },
  { type: "direct", key: "", hits: [""], misses: ["a"] },
  { type: "direct", key: "#", hits: ["#"], misses: ["a", ""] },
  { type: "direct", key: "__proto__", hits: ["__proto__"], misses: ["constructor"] },
  { type: "direct", key: "k".repeat(255), hits: ["k".repeat(255)], misses: ["k".repeat(254)] },
  { type: "fanout", key: "ignored", hits: ["a", ""], misses: [] },
  { type: "topic", key: "a.b", hits: ["a.b"], misses: ["a", "a.b.c", "a.B", "a.b.", "a.*", "#"] },
  { type: "topic", key: "", hits: [""], misses: ["a", "."] },
  { type: "topic", key: "*", hits: ["a", "*", "#"], misses: ["", "a.b", "."] },
  { type: "topic", key: "#", hits: ["", "a", "a.b.c", "."], misses: [] },
  { type: "topic", key: "a.#", hits: ["a", "a.", "a.b", "a.b.c"], misses: ["", "ab", "b.a"] },
  { type: "topic", key: "#.a", hits: ["a", "b.a", "a.a.a"], misses: ["", "a.b"] },
  { type: "topic", key: "a.#.b", hits: ["a.b", "a.x.b", "a.b.x.b"], misses: ["a", "a.b.x"] },
  { type: "topic", key: "a.*.b", hits: ["a.x.b", "a..b"], misses: ["a.b", "a.x.y.b"] },
  { type: "topic", key: "*.*", hits: ["a.b", ".", "a."], misses: ["", "a", "a.b.c"] },
  { type: "topic", key: "#.*", hits: ["a", "a.b"], misses: [""] },
  { type: "topic", key: "#.#", hits: ["", "a", "a.b.c"], misses: [] },
  { type: "topic", key: "*.#.*", hits: ["a.b", "a.b.c.d"], misses: ["", "a"] },
  { type: "topic", key: "a*.b#", hits: ["a*.b#"], misses: ["ax.b", "a.b"] },
  { type: "topic", key: "größe.*", hits: ["größe.兔"], misses: ["grösse.兔"] },
])("a $type binding $key takes $hits", async ({ type, key, hits, misses }) => {
  const { channel, exchange, publishKeys } = await exchangeOf(type);
  const queue = await boundQueue(channel, exchange, key);
  publishKeys([...misses, ...hits]);
  expect(await drain(channel, queue)).toEqual(hits);
});

leveretTest.for([
  { name: "a run of #", key: `${"#.".repeat(60)}end` },
  { name: "# between words", key: `${"#.a.".repeat(30)}end` },
])("$name does not take exponential time", async ({ key }) => {
  const { channel, exchange, publishKeys } = await exchangeOf("topic");
  const queue = await boundQueue(channel, exchange, key);
  const words = "a.".repeat(120);
  publishKeys([`${words}other`, `${words}end`]);
  expect(await drain(channel, queue)).toEqual([`${words}end`]);
});

leveretTest.for(["direct", "topic"])("%s keys are bytes, not text", async (type) => {
  const { channel, exchange } = await exchangeOf(type);
  const queue = await declareQueue(channel);
  const raw = await openRaw(broker);
  raw.write(method("queue.bind", { queue, exchange, routingKey: "\xff\0", noWait: true }));
  raw.write(publish({ exchange, routingKey: "\xfe\0" }), publish({ exchange, routingKey: "\xff\0" }));
  expect(await raw.call("basic.get", { queue })).toMatchObject({ routingKey: "\xff\0", messageCount: 0 });
});

describe.for(["direct", "fanout", "topic", "headers"])("on a %s exchange", (type) => {
  test("each bound queue gets one copy, until its last binding goes", async () => {
    const { channel, exchange, publishKeys } = await exchangeOf(type);
    const [twice, once] = [await boundQueue(channel, exchange, "k"), await boundQueue(channel, exchange, "k")];
    const bindingArgs = { "x-note": "a second binding" };
    const routed = async () => {
      publishKeys(["k"]);
      return [await drain(channel, twice), await drain(channel, once)];
    };
    await channel.bindQueue(twice, exchange, "k", bindingArgs);
    expect(await routed()).toEqual([["k"], ["k"]]);
    await channel.unbindQueue(twice, exchange, "k");
    expect(await routed()).toEqual([["k"], ["k"]]);
    await channel.unbindQueue(twice, exchange, "k", bindingArgs);
    expect(await routed()).toEqual([[], ["k"]]);
    await channel.bindQueue(twice, exchange, "k");
    expect(await routed()).toEqual([["k"], ["k"]]);
  });
});

test("overlapping topic bindings give one copy, and are removed one by one", async () => {
  const { channel, exchange, publishKeys } = await exchangeOf("topic");
  const queue = await declareQueue(channel);
  for (const key of ["a", "a.b", "a.b.c", "a.#"]) await channel.bindQueue(queue, exchange, key);
  publishKeys(["a.b"]);
  expect(await drain(channel, queue)).toEqual(["a.b"]);
  for (const key of ["a.b", "a.#"]) await channel.unbindQueue(queue, exchange, key);
  publishKeys(["a", "a.b", "a.b.c"]);
  expect(await drain(channel, queue)).toEqual(["a", "a.b.c"]);
});

describe("a headers exchange", () => {
  const typed = (type, value) => ({ "!": type, value });
  test.for([
    { name: "needs all by default", args: { a: 1, b: 2 }, hits: [{ a: 1, b: 2, c: 3 }], misses: [{ a: 1 }, {}] },
    { name: "needs all", match: "all", args: { a: 1, b: 2 }, hits: [{ b: 2, a: 1 }], misses: [{ a: 1, b: 3 }] },
    { name: "needs any", match: "any", args: { a: 1, b: 2 }, hits: [{ a: 1 }, { a: 0, b: 2 }], misses: [{ a: 2 }, {}] },
    { name: "finds all of nothing", match: "all", args: {}, hits: [{}, { a: 1 }], misses: [] },
    { name: "never finds any of nothing", match: "any", args: {}, hits: [], misses: [{}, { a: 1 }] },
    { name: "skips x- keys for all", match: "all", args: { "x-a": 1 }, hits: [{ "x-a": 2 }, {}], misses: [] },
    { name: "skips x- keys for any", match: "any", args: { "x-a": 1 }, hits: [], misses: [{ "x-a": 1 }] },
    {
      name: "reads x- keys for all-with-x",
      match: "all-with-x",
      args: { "x-a": 1, b: 2 },
      hits: [{ "x-a": 1, b: 2 }],
      misses: [{ b: 2 }],
    },
    {
      name: "reads x- keys for any-with-x",
      match: "any-with-x",
      args: { "x-a": 1, b: 2 },
      hits: [{ "x-a": 1 }],
      misses: [{ "x-a": 2 }],
    },
    { name: "takes void to mean present", args: { a: null }, hits: [{ a: 1 }, { a: null }], misses: [{ b: 1 }] },
    {
      name: "ignores an integer's width",
      args: { a: 1 },
      hits: ["int16", "uint32", "int64"].map((type) => ({ a: typed(type, 1) })),
      misses: [],
    },
    {
      name: "tells other types apart",
      args: { a: 1 },
      hits: [],
      misses: [{ a: "1" }, { a: true }, { a: typed("double", 1) }],
    },
    {
      name: "compares nested values",
      args: { a: { b: ["c"] } },
      hits: [{ a: { b: ["c"] } }],
      misses: [{ a: { b: ["d"] } }],
    },
  ])("$name", async ({ match, args, hits, misses }) => {
    const { channel, exchange } = await exchangeOf("headers");
    const queue = await boundQueue(channel, exchange, "ignored", { "x-match": match, ...args });
    const show = (headers) => JSON.stringify(headers);
    for (const headers of [...misses, ...hits]) channel.publish(exchange, "", Buffer.from(show(headers)), { headers });
    expect(await drain(channel, queue)).toEqual(hits.map(show));
  });

  test("routes a message that has no headers property", async () => {
    const { channel, exchange } = await exchangeOf("headers");
    const [open, picky] = [await boundQueue(channel, exchange), await boundQueue(channel, exchange, "", { a: 1 })];
    const raw = await openRaw(broker);
    raw.write(publish({ exchange }, "bare"));
    expect(await raw.call("basic.get", { queue: open })).toMatchObject({ body: "bare" });
    expect(await drain(channel, picky)).toEqual([]);
  });

  test("unbinds whatever the order of the arguments", async () => {
    const { channel, exchange } = await exchangeOf("headers");
    const queue = await boundQueue(channel, exchange, "", { a: 1, b: 2 });
    await channel.unbindQueue(queue, exchange, "", { b: 2, a: 1 });
    channel.publish(exchange, "", Buffer.from("unbound"), { headers: { a: 1, b: 2 } });
    expect(await drain(channel, queue)).toEqual([]);
  });

  testRefusals(
    broker,
    [
      ["value", "queue.bind", { queue: QUEUE, exchange: "amq.headers", arguments: { "x-match": "most" } }],
      ["type", "queue.bind", { queue: QUEUE, exchange: "amq.headers", arguments: { "x-match": 1 } }],
      ["value", "exchange.bind", { destination: EXCHANGE, source: "amq.headers", arguments: { "x-match": "most" } }],
    ].map(([fault, ...send]) => ({
      name: `a wrong x-match ${fault}`,
      send,
      code: 406,
      text: `PRECONDITION_FAILED - Invalid x-match field ${fault}`,
    })),
  );
});

describe("bindings between exchanges", () => {
  test("apply each exchange's rule, may lead to an internal one, and keep the original address", async () => {
    const { channel, exchange, publishKeys } = await exchangeOf("topic");
    const inner = await declareExchange(channel, "topic", { internal: true });
    await channel.bindExchange(inner, exchange, "a.*");
    const queue = await boundQueue(channel, inner, "*.b");
    publishKeys(["a.x", "x.b", "a.b"]);
    expect((await channel.get(queue)).fields).toMatchObject({ exchange, routingKey: "a.b", messageCount: 0 });
    await channel.unbindExchange(inner, exchange, "a.*");
    publishKeys(["a.b"]);
    expect(await drain(channel, queue)).toEqual([]);
  });

  test.for([
    { name: "a loop", links: ["00", "01"] },
    { name: "a cycle", links: ["01", "12", "20"] },
    { name: "a diamond", links: ["01", "02", "13", "23"] },
  ])("give one copy through $name", async ({ links }) => {
    const channel = await openChannel(broker);
    const exchanges = await Promise.all([0, 1, 2, 3].map(() => declareExchange(channel, "fanout")));
    const queue = await declareQueue(channel);
    for (const [from, to] of links) await channel.bindExchange(exchanges[to], exchanges[from], "");
    for (const exchange of exchanges.slice(1)) await channel.bindQueue(queue, exchange, "");
    channel.publish(exchanges[0], "", Buffer.from("once"));
    expect(await drain(channel, queue)).toEqual(["once"]);
  });

  test("take effect at once, however far downstream they change", async () => {
    const { channel, exchange, publishKeys } = await exchangeOf("topic");
    let last = exchange;
    for (let depth = 0; depth < 28; depth++) {
      const next = await declareExchange(channel, "topic");
      await channel.bindExchange(next, last, "#");
      last = next;
    }
    publishKeys(["k"]);
    const queue = await boundQueue(channel, last, "k");
    publishKeys(["k"]);
    await channel.unbindQueue(queue, last, "k");
    publishKeys(["k"]);
    expect(await drain(channel, queue)).toEqual(["k"]);
  });
});
