import { describe, expect, test } from "vitest";
import { leveretTest, openRaw, uniqueName } from "../support/broker.ts";
import { bytes, shortString, uint } from "../support/frames.ts";
import { bodyOf, deadLetterTo, deathsOf, headersOf, numbered, QUEUE_TYPES, QUORUM, scenario } from "./scenario.ts";

describe.each(QUEUE_TYPES)("from a %s queue", (_, type) => {
  test.each([
    ["rejected", {}, (s, queue) => s.rejectNext(queue)],
    ["expired", { "x-message-ttl": 50 }, (s) => s.advance(50)],
    ["maxlen", { "x-max-length": 1 }, (s, queue) => s.send(queue, "pushes")],
  ])("a message that dies as %s says where, why and when", async (reason, args, kill) => {
    const s = await scenario();
    const [source, dlx] = [await s.exchange("direct"), await s.exchange("direct")];
    const queue = await s.boundQueue(source, "key", { ...type, ...args, "x-dead-letter-exchange": dlx });
    const dead = await s.boundQueue(dlx, "key");
    await s.publish(source, "key", "a");
    await kill(s, queue);
    const [letter, ...others] = await s.drainMessages(dead);
    const time = { "!": "timestamp", value: expect.closeTo(s.nowMs() / 1000, -1) };
    expect(others).toEqual([]);
    expect(letter.fields).toMatchObject({ exchange: dlx, routingKey: "key", redelivered: false });
    expect(headersOf(letter)).toEqual({
      "x-death": [{ count: 1, reason, queue, time, exchange: source, "routing-keys": ["key"] }],
      "x-first-death-reason": reason,
      "x-first-death-queue": queue,
      "x-first-death-exchange": source,
      "x-last-death-reason": reason,
      "x-last-death-queue": queue,
      "x-last-death-exchange": source,
    });
  });

  test("a nack of several messages dead-letters them all, in order", async () => {
    const s = await scenario();
    const [queue, dead] = await s.queueWithDeadLetters(type);
    await s.send(queue, numbered(5));
    const consumer = await s.consume(queue);
    consumer.channel.nack(consumer.messages[3], true, false);
    expect(await s.drain(dead)).toEqual(numbered(4));
  });

  test("an ack, a requeue, a purge and a delete make no dead letters", async () => {
    const s = await scenario();
    const [queue, dead] = await s.queueWithDeadLetters(type);
    await s.send(queue, ["acked", "purged"]);
    s.channel.ack(await s.channel.get(queue));
    await s.rejectNext(queue, { requeue: true });
    await s.channel.purgeQueue(queue);
    await s.send(queue, "deleted");
    await s.channel.deleteQueue(queue);
    expect(await s.drain(dead)).toEqual([]);
  });
});

describe("the dead letter", () => {
  test("keeps its body of many frames and its properties, in every target", async () => {
    const s = await scenario();
    const dlx = await s.exchange("fanout");
    const targets = [await s.boundQueue(dlx), await s.boundQueue(dlx)];
    const queue = await s.queue({ "x-dead-letter-exchange": dlx });
    const body = numbered(60_000).join();
    const headers = { nested: { list: [1, "two", true] }, bytes: Buffer.from([0, 255]) };
    const properties = { headers, deliveryMode: 2, priority: 3, messageId: "m", replyTo: "r", timestamp: 2 ** 50 };
    await s.send(queue, body, properties);
    await s.rejectNext(queue);
    for (const target of targets) {
      const [letter] = await s.drainMessages(target);
      expect(bodyOf(letter) === body).toBe(true);
      expect(letter.properties).toMatchObject(properties);
    }
  });

  test("leaves the copy in another queue untouched", async () => {
    const s = await scenario();
    const [[queue], other] = [await s.queueWithDeadLetters(), await s.queue()];
    await s.send(queue, "a", { CC: other, expiration: "60000" });
    await s.rejectNext(queue);
    const [copy] = await s.drainMessages(other);
    expect(headersOf(copy)).toEqual({ CC: [other] });
    expect(copy.properties.expiration).toBe("60000");
  });

  test("loses its expiration, which is noted in x-death", async () => {
    const s = await scenario();
    const [queue, dead] = await s.queueWithDeadLetters();
    await s.send(queue, "a", { expiration: "50" });
    await s.advance(200);
    const [letter] = await s.drainMessages(dead);
    expect(letter.properties.expiration).toBeUndefined();
    expect(headersOf(letter)["x-death"]).toMatchObject([{ "original-expiration": "50" }]);
  });

  test("gets the whole TTL of the queue it enters", async () => {
    const s = await scenario();
    const second = await s.queue({ "x-message-ttl": 600 });
    const first = await s.queue(deadLetterTo(second));
    await s.send(first, "a");
    await s.advance(600);
    await s.rejectNext(first);
    await s.expectChangeAfter(600, () => s.count(second), 1, 0);
  });

  test("has a 64-bit count, which typed clients cast it to", async () => {
    const s = await scenario();
    const [queue, dead] = await s.queueWithDeadLetters();
    await s.send(queue, "a");
    await s.rejectNext(queue);
    const { properties } = await (await openRaw(s.broker)).call("basic.get", { queue: dead, noAck: true });
    expect(properties.includes(bytes(shortString("count"), "l", uint(8, 1)))).toBe(true);
  });

  test.each([
    ["all its keys", undefined, [1, 1, 1, 0]],
    ["the dead-letter routing key alone", "set", [0, 0, 0, 1]],
  ])("is routed by %s, and never shows BCC", async (_, key, counts) => {
    const s = await scenario();
    const dlx = await s.exchange("direct");
    const queue = await s.queue({ "x-dead-letter-exchange": dlx, "x-dead-letter-routing-key": key });
    const targets = [];
    for (const bound of [queue, "cc", "bcc", "set"]) targets.push(await s.boundQueue(dlx, bound));
    await s.send(queue, "a", { CC: "cc", BCC: "bcc" });
    await s.rejectNext(queue);
    const letters = [];
    for (const target of targets) letters.push(await s.drainMessages(target));
    expect(letters.map((found) => found.length)).toEqual(counts);
    for (const letter of letters.flat()) {
      expect(letter.fields.routingKey).toBe(key ?? queue);
      expect(headersOf(letter)).not.toHaveProperty("BCC");
      expect(headersOf(letter)["x-death"][0]["routing-keys"]).toEqual([queue, "cc"]);
    }
  });
});

describe("the dead-letter exchange", () => {
  test("may be missing, which drops the message, and be declared later", async () => {
    const s = await scenario();
    const name = uniqueName("exchange");
    const queue = await s.queue({ "x-dead-letter-exchange": name });
    await s.send(queue, ["dropped", "kept"]);
    await s.rejectNext(queue);
    const dead = await s.boundQueue(await s.exchange("fanout", {}, { name }));
    await s.rejectNext(queue);
    expect([await s.drain(queue), await s.drain(dead)]).toEqual([[], ["kept"]]);
  });

  test("may be internal, and falls back on its alternate exchange", async () => {
    const s = await scenario();
    const alternate = await s.exchange("fanout");
    const dead = await s.boundQueue(alternate);
    const dlx = await s.exchange("direct", { "alternate-exchange": alternate }, { internal: true });
    const queue = await s.queue({ "x-dead-letter-exchange": dlx });
    await s.send(queue, "a");
    await s.rejectNext(queue);
    expect(await s.drain(dead)).toEqual(["a"]);
  });
});

test("a reject in a transaction dead-letters at the commit, and only once", async () => {
  const s = await scenario();
  const [queue, dead] = await s.queueWithDeadLetters();
  await s.send(queue, "a");
  const client = await openRaw(s.broker);
  await client.call("tx.select");
  const { deliveryTag } = await client.call("basic.get", { queue });
  client.send("basic.reject", { deliveryTag });
  await client.call("tx.rollback");
  expect(await s.drain(dead)).toEqual([]);
  client.send("basic.reject", { deliveryTag });
  await client.call("tx.commit");
  expect(await s.drain(dead)).toEqual(["a"]);
  expect(await client.call("basic.reject", { deliveryTag })).toMatchObject({ name: "channel.close", code: 406 });
  expect(await s.drain(dead)).toEqual([]);
});

describe("cycles", () => {
  test("a retry loop through a reject goes on, and counts each queue and reason", async () => {
    const s = await scenario();
    const work = uniqueName("queue");
    const wait = await s.queue({ "x-message-ttl": 50, ...deadLetterTo(work) });
    await s.queue(deadLetterTo(wait), { name: work });
    await s.send(work, "a");
    for (const _ of numbered(3)) {
      await s.rejectNext(work);
      await s.advance(50);
    }
    const [message] = await s.drainMessages(work);
    expect(deathsOf(message)).toEqual([
      [wait, "expired", 3],
      [work, "rejected", 3],
    ]);
    expect(headersOf(message)).toMatchObject({
      "x-first-death-queue": work,
      "x-first-death-reason": "rejected",
      "x-last-death-queue": wait,
      "x-last-death-reason": "expired",
    });
  });

  test("a rejected message may return to its own queue", async () => {
    const s = await scenario();
    const queue = await s.queue({ "x-dead-letter-exchange": "" });
    await s.send(queue, "a");
    await s.rejectNext(queue);
    await s.rejectNext(queue);
    expect((await s.drainMessages(queue)).map(deathsOf)).toEqual([[[queue, "rejected", 2]]]);
  });

  test.each([{ "x-message-ttl": 50 }, { "x-message-ttl": 0 }, { "x-max-length": 0 }])(
    "a loop by %j is cut for the queue that closes it, and for no other",
    async (args) => {
      const s = await scenario();
      const dlx = await s.exchange("fanout");
      const second = await s.queue({ ...args, "x-dead-letter-exchange": dlx });
      const first = await s.boundQueue(dlx, "", { ...args, ...deadLetterTo(second) });
      const observer = await s.boundQueue(dlx);
      await s.send(first, "a");
      await s.advance(300);
      expect([await s.drain(first), await s.drain(second), await s.drain(observer)]).toEqual([[], [], ["a"]]);
    },
  );

  test("a reject before the loop does not keep it going", async () => {
    const s = await scenario();
    const dlx = await s.exchange("fanout");
    const looping = await s.boundQueue(dlx, "", { "x-message-ttl": 50, "x-dead-letter-exchange": dlx });
    const observer = await s.boundQueue(dlx);
    const entry = await s.queue(deadLetterTo(looping));
    await s.send(entry, "a");
    await s.rejectNext(entry);
    await s.advance(300);
    expect(await s.drain(observer)).toEqual(["a"]);
  });

  test.each([
    ["a history that names the target", (queue) => [{ queue, reason: "expired", count: 5 }]],
    ["a malformed history", () => [1, { count: "many" }]],
    ["no history at all", () => "text"],
  ])("a client's own x-death with %s is no cycle, and is replaced", async (_, history) => {
    const s = await scenario();
    const [wait, work] = await s.queueWithDeadLetters({ "x-message-ttl": 0 });
    await s.send(wait, "a", { headers: { "x-death": history(work) } });
    expect((await s.drainMessages(work)).map(deathsOf)).toEqual([[[wait, "expired", 1]]]);
  });
});

describe("with a target that cannot take the message", () => {
  const RETRY_MAX_MS = 180_000;
  const AT_LEAST_ONCE = { ...QUORUM, "x-dead-letter-strategy": "at-least-once", "x-overflow": "reject-publish" };
  const ONE_AT_MOST = { "x-max-length": 1, "x-overflow": "reject-publish" };

  test("by default it is lost", async () => {
    const s = await scenario();
    const dead = await s.queue(ONE_AT_MOST);
    const queue = await s.queue({ ...QUORUM, ...deadLetterTo(dead) });
    await s.send(dead, "fills");
    await s.send(queue, "a");
    await s.rejectNext(queue);
    expect([await s.drain(queue), await s.drain(dead)]).toEqual([[], ["fills"]]);
  });

  leveretTest("at-least-once holds it until there is room", async () => {
    const s = await scenario();
    const dead = await s.queue(ONE_AT_MOST);
    const queue = await s.queue({ ...AT_LEAST_ONCE, ...deadLetterTo(dead) });
    await s.send(dead, "fills");
    await s.send(queue, "a");
    await s.rejectNext(queue);
    await s.advance(RETRY_MAX_MS);
    expect(await s.drain(queue)).toEqual([]);
    expect(bodyOf(await s.channel.get(dead, { noAck: true }))).toBe("fills");
    await s.advance(RETRY_MAX_MS);
    expect((await s.drainMessages(dead)).map(deathsOf)).toEqual([[[queue, "rejected", 1]]]);
  });

  leveretTest("at-least-once holds it until there is a route, and then sends it once", async () => {
    const s = await scenario();
    const name = uniqueName("exchange");
    const queue = await s.queue({ ...AT_LEAST_ONCE, "x-dead-letter-exchange": name, "x-message-ttl": 100 });
    await s.send(queue, ["a", "b"]);
    await s.advance(RETRY_MAX_MS);
    await s.exchange("fanout", {}, { name });
    await s.advance(RETRY_MAX_MS);
    expect(await s.count(queue)).toBe(0);
    const dead = await s.boundQueue(name);
    await s.advance(RETRY_MAX_MS);
    expect(await s.drain(dead)).toEqual(["a", "b"]);
    await s.advance(RETRY_MAX_MS);
    expect(await s.drain(dead)).toEqual([]);
  });

  test("what at-least-once holds counts toward the length limit", async () => {
    const s = await scenario();
    const queue = await s.queue({ ...AT_LEAST_ONCE, ...ONE_AT_MOST, ...deadLetterTo(uniqueName("missing")) });
    const confirms = [];
    for (const body of numbered(4)) {
      confirms.push(...(await s.send(queue, body, { expiration: 0 })));
      await s.advance(1);
    }
    expect([confirms[0], confirms[3]]).toEqual(["ack", "nack"]);
  });
});
