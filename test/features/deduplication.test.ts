import { describe, expect } from "vitest";
import { leveretTest, openRaw } from "../support/broker.ts";
import { bytes, publish, table, uint } from "../support/frames.ts";
import { numbered, QUORUM, scenario, YEAR_MS } from "./scenario.ts";

const DEDUPLICATED = { "x-message-deduplication": true };
const keyed = (key) => ({ headers: { "x-deduplication-header": key }, mandatory: true });

/** Each way to ask for deduplication, as `[exchange type, exchange arguments, queue arguments]` for a cache. */
const PLACES = [
  ["a classic queue", (cache) => ["fanout", {}, { ...DEDUPLICATED, ...cache }]],
  ["a quorum queue", (cache) => ["fanout", {}, { ...QUORUM, ...DEDUPLICATED, ...cache }]],
  ["an exchange with the argument", (cache) => ["fanout", { ...DEDUPLICATED, ...cache }, {}]],
  ["an exchange of the type", (cache) => ["x-message-deduplication", cache, {}]],
];

describe.each(PLACES)("on %s", (_, place) => {
  async function setUp(cache = {}, moreQueueArgs = {}) {
    const s = await scenario();
    const [type, exchangeArgs, queueArgs] = place(cache);
    const exchange = await s.exchange(type, exchangeArgs);
    const queue = await s.boundQueue(exchange, "", { ...queueArgs, ...moreQueueArgs });
    /** Publishes each key as its own body, and gives those that got through. */
    async function offer(...keys) {
      await Promise.all(keys.map((key) => s.publish(exchange, "", key, keyed(key))));
      return s.drain(queue);
    }
    return { s, exchange, queue, offer };
  }

  leveretTest("a duplicate is confirmed and dropped, not returned or dead-lettered", async () => {
    const { s, exchange, queue } = await setUp({}, { "x-dead-letter-exchange": "amq.fanout" });
    const dead = await s.boundQueue("amq.fanout");
    const options = { ...keyed("key"), persistent: true };
    expect(await s.publish(exchange, "", ["original", "duplicate"], options)).toEqual(["ack", "ack"]);
    expect([await s.drain(queue), await s.drain(dead), s.returned]).toEqual([["original"], [], []]);
  });

  leveretTest("a key outlives its message, by default for ever", async () => {
    const { s, offer } = await setUp();
    expect(await offer("a", "b", "a", "A")).toEqual(["a", "b", "A"]);
    await s.advance(YEAR_MS);
    expect(await offer("b", "c")).toEqual(["c"]);
  });

  leveretTest("messages without the header all pass", async () => {
    const { s, exchange, queue } = await setUp();
    await s.publish(exchange, "", ["a", "a"], { messageId: "same" });
    expect(await s.drain(queue)).toEqual(["a", "a"]);
  });

  leveretTest("a key is forgotten x-cache-ttl after the original, whatever came since", async () => {
    const { s, offer } = await setUp({ "x-cache-ttl": 1000 });
    await offer("a");
    await s.expectChangeAfter(1000, () => offer("a"), [], ["a"]);
    expect(await offer("a")).toEqual([]);
  });

  leveretTest("x-cache-size keys are kept, and the oldest goes first", async () => {
    const { offer } = await setUp({ "x-cache-size": 3 });
    await offer(...numbered(3));
    expect(await offer(...numbered(3))).toEqual([]);
    expect(await offer("3", "1", "2", "3", "0")).toEqual(["3", "0"]);
  });

  leveretTest("the resend of a nacked message gets through", async () => {
    const { s, exchange, queue, offer } = await setUp({}, { "x-max-length": 1, "x-overflow": "reject-publish" });
    await s.send(queue, "fills");
    expect(await s.publish(exchange, "", "a", keyed("a"))).toEqual(["nack"]);
    await s.drain(queue);
    expect(await offer("a")).toEqual(["a"]);
  });

  leveretTest("a duplicate is confirmed by a full queue", async () => {
    const { s, exchange } = await setUp({}, { "x-max-length": 1, "x-overflow": "reject-publish" });
    expect(await s.publish(exchange, "", ["a", "a"], keyed("a"))).toEqual(["ack", "ack"]);
  });

  leveretTest("the resend of an unroutable message gets through", async () => {
    const { s, exchange, queue, offer } = await setUp();
    await s.channel.unbindQueue(queue, exchange, "");
    expect([await offer("a"), s.returned]).toEqual([[], ["a"]]);
    await s.channel.bindQueue(queue, exchange, "");
    expect(await offer("a")).toEqual(["a"]);
  });

  leveretTest("a requeued message is not its own duplicate", async () => {
    const { s, exchange, queue } = await setUp();
    await s.publish(exchange, "", "a", keyed("a"));
    await s.rejectNext(queue, { requeue: true });
    expect(await s.drain(queue)).toEqual(["a"]);
  });

  leveretTest("a transaction records a key when it commits, and drops its own duplicates", async () => {
    const { s, exchange, queue } = await setUp();
    const HAS_HEADERS = 0x2000;
    const properties = bytes(uint(2, HAS_HEADERS), table(keyed("key").headers));
    const client = await openRaw(s.broker);
    await client.call("tx.select");
    for (const end of ["tx.rollback", "tx.commit"]) {
      client.write(publish({ exchange }, end, properties), publish({ exchange }, "duplicate", properties));
      expect(await client.call(end)).toMatchObject({ name: `${end}-ok` });
    }
    expect(await s.drain(queue)).toEqual(["tx.commit"]);
  });

  leveretTest("the keys go when their owner is deleted", async () => {
    const { s, exchange, queue, offer } = await setUp();
    const [type, exchangeArgs, queueArgs] = place({});
    await offer("a");
    await s.channel.deleteQueue(queue);
    await s.channel.deleteExchange(exchange);
    await s.exchange(type, exchangeArgs, { name: exchange });
    await s.channel.bindQueue(await s.queue(queueArgs, { name: queue }), exchange, "");
    expect(await offer("a")).toEqual(["a"]);
  });
});

leveretTest("each queue has its own keys, and a plain queue gets every copy", async () => {
  const s = await scenario();
  const exchange = await s.exchange("fanout");
  const [early, plain] = [await s.boundQueue(exchange, "", DEDUPLICATED), await s.boundQueue(exchange)];
  await s.publish(exchange, "", "first", keyed("key"));
  const late = await s.boundQueue(exchange, "", DEDUPLICATED);
  await s.publish(exchange, "", "second", keyed("key"));
  expect([await s.drain(early), await s.drain(late)]).toEqual([["first"], ["second"]]);
  expect(await s.drain(plain)).toEqual(["first", "second"]);
});

leveretTest("an exchange's duplicate does not go to its alternate exchange", async () => {
  const s = await scenario();
  const exchange = await s.exchange("direct", { ...DEDUPLICATED, "alternate-exchange": "amq.fanout" });
  const [queue, rest] = [await s.boundQueue(exchange, "key"), await s.boundQueue("amq.fanout")];
  await s.publish(exchange, "key", ["original", "duplicate"], keyed("key"));
  expect([await s.drain(queue), await s.drain(rest)]).toEqual([["original"], []]);
});

leveretTest("a message's x-cache-ttl header overrides the exchange's", async () => {
  const s = await scenario();
  const exchange = await s.exchange("x-message-deduplication", { "x-cache-size": 10, "x-cache-ttl": 1000 });
  const queue = await s.boundQueue(exchange);
  const offer = async () => {
    await s.publish(exchange, "", "a", { headers: { ...keyed("key").headers, "x-cache-ttl": 100 } });
    return s.drain(queue);
  };
  await offer();
  await s.expectChangeAfter(100, offer, [], ["a"]);
});

leveretTest.each(["x-cache-size", "x-cache-ttl"])("an exchange's %s of 0 is a 406 that names it", async (name) => {
  const s = await scenario();
  await s.expectRefusal(() => s.exchange("x-message-deduplication", { [name]: 0 }), 406, name);
});
