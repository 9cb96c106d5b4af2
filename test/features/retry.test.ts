import { describe, expect } from "vitest";
import { leveretTest } from "../support/broker.ts";
import { deathsOf, headersOf, QUEUE_TYPES, scenario } from "./scenario.ts";

const RETRY = { "x-delayed-retry-type": "all", "x-delayed-retry-min": 100 };

describe.each(QUEUE_TYPES)("on a %s queue", (_, type) => {
  leveretTest.each([
    [{}, [100, 200, 300, 400]],
    [{ "x-delayed-retry-max": 250 }, [100, 200, 250, 250]],
    [{ "x-delayed-retry-multiplier": 3 }, [100, 300, 900, 2700]],
    [{ "x-delayed-retry-multiplier": 2, "x-delayed-retry-max": 500 }, [100, 200, 400, 500]],
    [{ "x-delayed-retry-multiplier": 1 }, [100, 100, 100]],
    [{ "x-delayed-retry-multiplier": 1.5 }, [100, 150, 225]],
  ])("with %j the delays after each return are %j", async (args, delaysMs) => {
    const s = await scenario();
    const queue = await s.queue({ ...type, ...RETRY, ...args });
    await s.send(queue, "a");
    const consumer = await s.consume(queue);
    await consumer.take();
    for (const delayMs of delaysMs) {
      await s.advance(30);
      await consumer.nack("a");
      await s.expectChangeAfter(delayMs, consumer.take, [], ["a"]);
      expect(consumer.messages.at(-1).fields.redelivered).toBe(true);
    }
  });

  leveretTest("a delivery limit and a dead-letter exchange complete the policy", async () => {
    const s = await scenario();
    const [queue, dead] = await s.queueWithDeadLetters({ ...type, ...RETRY, "x-delivery-limit": 2 });
    await s.send(queue, "a");
    const consumer = await s.consume(queue);
    for (const delayMs of [100, 200]) {
      await consumer.nack("a");
      await s.advance(delayMs);
    }
    expect(consumer.messages.map((message) => headersOf(message)["x-delivery-count"])).toEqual([undefined, 1, 2]);
    await consumer.nack("a");
    expect((await s.drainMessages(dead)).map(deathsOf)).toEqual([[[queue, "delivery_limit", 1]]]);
    await s.advance(1000);
    expect(consumer.messages).toHaveLength(3);
  });
});

describe.each([
  ["disabled", []],
  ["all", ["nack", "reject", "close"]],
  ["failed", ["reject", "close"]],
  ["returned", ["nack"]],
])("the type %s delays after %j only", (retryType, delayed) => {
  leveretTest.each(["nack", "reject", "close"])("%s", async (giveBack) => {
    const s = await scenario();
    const queue = await s.queue({ ...RETRY, "x-delayed-retry-type": retryType });
    await s.send(queue, "a");
    const consumer = await s.consume(queue);
    await consumer.cancel();
    await consumer[giveBack]("a");
    await s.expectChangeAfter(100, () => s.count(queue), delayed.includes(giveBack) ? 0 : 1, 1);
  });
});

leveretTest("a return that is not delayed is still an attempt", async () => {
  const s = await scenario();
  const queue = await s.queue({ ...RETRY, "x-delayed-retry-type": "failed" });
  await s.send(queue, "a");
  const consumer = await s.consume(queue);
  await consumer.nack("a");
  expect(await consumer.take()).toEqual(["a", "a"]);
  await consumer.reject("a");
  await s.expectChangeAfter(200, consumer.take, [], ["a"]);
});

leveretTest("other messages flow meanwhile, and each has its own attempts", async () => {
  const s = await scenario();
  const queue = await s.queue(RETRY);
  await s.send(queue, ["a", "b"]);
  const consumer = await s.consume(queue, { prefetch: 1 });
  await consumer.nack("a");
  expect(await consumer.take()).toEqual(["a", "b"]);
  await s.advance(50);
  await consumer.nack("b");
  await s.expectChangeAfter(50, consumer.take, [], ["a"]);
  await consumer.ack("a");
  await s.expectChangeAfter(50, consumer.take, [], ["b"]);
});

leveretTest("a reject without requeue is dead-lettered at once", async () => {
  const s = await scenario();
  const [queue, dead] = await s.queueWithDeadLetters(RETRY);
  await s.send(queue, "a");
  await s.rejectNext(queue);
  expect(await s.drain(dead)).toEqual(["a"]);
  await s.advance(100);
  expect(await s.drain(queue)).toEqual([]);
});

leveretTest("a message whose TTL ends while it waits is not retried", async () => {
  const s = await scenario();
  const [queue, dead] = await s.queueWithDeadLetters({ ...RETRY, "x-message-ttl": 50 });
  await s.send(queue, "a");
  const consumer = await s.consume(queue);
  await consumer.nack("a");
  await s.advance(100);
  expect([await consumer.take(), await s.drain(dead)]).toEqual([["a"], ["a"]]);
});

leveretTest("a purge removes messages that wait for a retry", async () => {
  const s = await scenario();
  const queue = await s.queue(RETRY);
  await s.send(queue, "a");
  await s.rejectNext(queue, { requeue: true });
  await s.channel.purgeQueue(queue);
  await s.advance(100);
  expect(await s.drain(queue)).toEqual([]);
});
