import { describe, expect, test } from "vitest";
import { leveretTest } from "../support/broker.ts";
import { bodyOf, deathsOf, QUEUE_TYPES, scenario, YEAR_MS } from "./scenario.ts";

describe.each(QUEUE_TYPES)("on a %s queue", (_, type) => {
  test.each([
    ["the queue's TTL", 600, undefined],
    ["its own expiration", undefined, 600],
    ["the queue's TTL, if that is shorter", 600, 60_000],
    ["its own expiration, if that is shorter", 60_000, 600],
  ])("a message expires by %s", async (_, queueTtlMs, expiration) => {
    const s = await scenario();
    const [queue, dead] = await s.queueWithDeadLetters({ ...type, "x-message-ttl": queueTtlMs });
    await s.send(queue, "a", { expiration });
    await s.expectChangeAfter(600, () => s.drain(dead), [], ["a"]);
    expect(await s.drain(queue)).toEqual([]);
  });

  test.each([
    [{ "x-message-ttl": 0 }, {}],
    [{}, { expiration: 0 }],
  ])("with %j and %j, a message reaches only a consumer that can take it at once", async (args, options) => {
    const s = await scenario();
    const [queue, dead] = await s.queueWithDeadLetters({ ...type, ...args });
    expect(await s.send(queue, "no consumer", { ...options, mandatory: true })).toEqual(["ack"]);
    await s.settle();
    const consumer = await s.consume(queue, { prefetch: 1 });
    await s.send(queue, ["taken", "no room"], options);
    expect(await consumer.take()).toEqual(["taken"]);
    expect(await s.drain(dead)).toEqual(["no consumer", "no room"]);
    expect(s.returned).toEqual([]);
  });

  test("an unacknowledged message does not expire until it is returned", async () => {
    const s = await scenario();
    const [queue, dead] = await s.queueWithDeadLetters({ ...type, "x-message-ttl": 200 });
    const consumer = await s.consume(queue);
    await s.send(queue, "a");
    await s.advance(200);
    expect(await s.drain(dead)).toEqual([]);
    await consumer.nack("a");
    expect(await consumer.take()).toEqual(["a"]);
    expect((await s.drainMessages(dead)).map(deathsOf)).toEqual([[[queue, "expired", 1]]]);
  });
});

test("each queue expires its own copy", async () => {
  const s = await scenario();
  const exchange = await s.exchange("fanout");
  const brief = await s.boundQueue(exchange, "", { "x-message-ttl": 100 });
  const lasting = await s.boundQueue(exchange);
  await s.publish(exchange, "", "a");
  await s.advance(100);
  expect([await s.count(brief), await s.count(lasting)]).toEqual([0, 1]);
});

test("the expiration is delivered as it was published", async () => {
  const s = await scenario();
  const queue = await s.queue();
  await s.send(queue, "a", { expiration: "60000" });
  await s.advance(10);
  expect(await s.drainMessages(queue)).toMatchObject([{ properties: { expiration: "60000" } }]);
});

test.each(["", "soon", "-1", "1.5", "10 ", String(10 * YEAR_MS + 1)])("the expiration %j is a 406", async (text) => {
  const s = await scenario();
  const queue = await s.queue();
  await s.expectRefusal(() => s.send(queue, "a", { expiration: text }), 406, `invalid expiration '${text}'`);
});

leveretTest("a requeued message keeps its deadline", async () => {
  const s = await scenario();
  const queue = await s.queue({ "x-message-ttl": 1000 });
  await s.send(queue, "a");
  await s.advance(400);
  await s.rejectNext(queue, { requeue: true });
  await s.expectChangeAfter(600, () => s.count(queue), 1, 0);
});

leveretTest.each([...QUEUE_TYPES, ["priority", { "x-max-priority": 5 }]])(
  "a message expires on time wherever it is in a %s queue",
  async (_, type) => {
    const s = await scenario();
    const [queue, dead] = await s.queueWithDeadLetters(type);
    await s.send(queue, "first");
    for (const expiration of [300, 100, 200]) await s.send(queue, `${expiration}`, { expiration });
    await s.send(queue, "last");
    for (const body of ["100", "200", "300"]) await s.expectChangeAfter(100, () => s.drain(dead), [], [body]);
    expect(await s.count(queue)).toBe(2);
    expect((await s.drainMessages(queue)).map(bodyOf)).toEqual(["first", "last"]);
  },
);

leveretTest.each([2 ** 31, 2 ** 27 * 1000, 10 * YEAR_MS])("a TTL of %d ms is kept exactly", async (ttlMs) => {
  const s = await scenario();
  const queue = await s.queue({ "x-message-ttl": ttlMs });
  await s.send(queue, "a");
  await s.expectChangeAfter(ttlMs, () => s.count(queue), 1, 0);
});
