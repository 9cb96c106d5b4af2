import { expect } from "vitest";
import { leveretTest } from "../support/broker.ts";
import { bodyOf, numbered, QUEUE_TYPES, scenario } from "./scenario.ts";

const GROUPED = { "x-group-header": "tenant" };

/** Sends each body in the group that its first letter names. */
const sendGrouped = (s, queue, bodies, options = {}) =>
  Promise.all(bodies.map((body) => s.send(queue, body, { headers: { tenant: body[0] }, ...options })));

leveretTest.each(QUEUE_TYPES)("a %s queue gives out one message of each group at a time, in order", async (_, type) => {
  const s = await scenario();
  const queue = await s.queue({ ...type, ...GROUPED });
  const consumer = await s.consume(queue);
  await sendGrouped(s, queue, ["a1", "a2", "b1", "a3", "b2"]);
  expect(await consumer.take()).toEqual(["a1", "b1"]);
  for (const [done, next] of Object.entries({ b1: ["b2"], a1: ["a2"], b2: [], a2: ["a3"] })) {
    await consumer.ack(done);
    expect(await consumer.take()).toEqual(next);
  }
});

leveretTest("different groups go to all consumers at once", async () => {
  const s = await scenario();
  const queue = await s.queue(GROUPED);
  await sendGrouped(s, queue, ["a1", "a2", "b1", "b2"]);
  const taken = [];
  for (const _ of numbered(3)) taken.push(await (await s.consume(queue, { prefetch: 1 })).take());
  expect(taken).toEqual([["a1"], ["b1"], []]);
});

leveretTest("groups take turns, so a long backlog does not hold up another group", async () => {
  const s = await scenario();
  const queue = await s.queue(GROUPED);
  await sendGrouped(s, queue, [...numbered(500, "a"), "b0", "b1"]);
  const consumer = await s.consume(queue, { prefetch: 1 });
  for (const _ of numbered(4)) await consumer.ack(bodyOf(consumer.messages.at(-1)));
  expect(await consumer.take()).toEqual(["a0", "b0", "a1", "b1", "a2"]);
});

leveretTest("messages without the header wait for nothing", async () => {
  const s = await scenario();
  const queue = await s.queue(GROUPED);
  await sendGrouped(s, queue, ["a1", "a2"]);
  await s.send(queue, ["x", "y"], { headers: { other: "a" } });
  expect((await (await s.consume(queue)).take()).sort()).toEqual(["a1", "x", "y"]);
});

leveretTest("an integer names the same group at any width", async () => {
  const s = await scenario();
  const queue = await s.queue(GROUPED);
  await s.send(queue, "narrow", { headers: { tenant: { "!": "int8", value: 7 } } });
  await s.send(queue, "wide", { headers: { tenant: { "!": "int64", value: 7 } } });
  await s.send(queue, "other", { headers: { tenant: 8 } });
  expect(await (await s.consume(queue)).take()).toEqual(["narrow", "other"]);
});

leveretTest.each(["nack", "reject", "close"])("after a %s the same message is next", async (giveBack) => {
  const s = await scenario();
  const queue = await s.queue(GROUPED);
  await sendGrouped(s, queue, ["a1", "a2"]);
  const [first, second] = [await s.consume(queue), await s.consume(queue)];
  await first.cancel();
  expect(await second.take()).toEqual([]);
  await first[giveBack]("a1");
  expect(await second.take()).toEqual(["a1"]);
});

leveretTest("a group waits for its retry while others flow", async () => {
  const s = await scenario();
  const queue = await s.queue({ ...GROUPED, "x-delayed-retry-type": "all", "x-delayed-retry-min": 100 });
  const consumer = await s.consume(queue);
  await sendGrouped(s, queue, ["a1", "a2"]);
  await consumer.nack("a1");
  await sendGrouped(s, queue, ["a3", "b1"]);
  expect(await consumer.take()).toEqual(["a1", "b1"]);
  await s.expectChangeAfter(100, consumer.take, [], ["a1"]);
  await consumer.ack("a1");
  expect(await consumer.take()).toEqual(["a2"]);
});

leveretTest.each([
  ["is rejected", {}, "discard"],
  ["passes the delivery limit", { "x-delivery-limit": 0 }, "nack"],
])("a group moves on when its message %s", async (_, args, giveUp) => {
  const s = await scenario();
  const [queue, dead] = await s.queueWithDeadLetters({ ...GROUPED, ...args });
  await sendGrouped(s, queue, ["a1", "a2", "a3"]);
  const consumer = await s.consume(queue);
  await consumer[giveUp]("a1");
  expect([await consumer.take(), await s.drain(dead)]).toEqual([["a1", "a2"], ["a1"]]);
});

leveretTest("messages expire at the front and in the middle of a group", async () => {
  const s = await scenario();
  const queue = await s.queue(GROUPED);
  for (const [body, expiration] of [["a1", 100], ["a2"], ["a3", 100], ["a4"]]) {
    await sendGrouped(s, queue, [body], { expiration });
  }
  await s.expectChangeAfter(100, () => s.count(queue), 4, 2);
  expect(await s.drain(queue)).toEqual(["a2", "a4"]);
});

leveretTest("a get respects a busy group", async () => {
  const s = await scenario();
  const queue = await s.queue(GROUPED);
  await sendGrouped(s, queue, ["a1", "a2", "b1"]);
  const held = await s.channel.get(queue);
  expect(await s.drain(queue)).toEqual(["b1"]);
  s.channel.ack(held);
  expect(await s.drain(queue)).toEqual(["a2"]);
});

leveretTest("a consumer without acknowledgements gets the whole group in order", async () => {
  const s = await scenario();
  const queue = await s.queue(GROUPED);
  await sendGrouped(s, queue, numbered(20, "a"));
  expect(await (await s.consume(queue, { noAck: true })).take()).toEqual(numbered(20, "a"));
});

leveretTest("a purge removes those that wait, and leaves a busy group busy", async () => {
  const s = await scenario();
  const queue = await s.queue(GROUPED);
  await sendGrouped(s, queue, ["a1", "a2", "a3"]);
  const consumer = await s.consume(queue);
  expect(await s.channel.purgeQueue(queue)).toEqual({ messageCount: 2 });
  await sendGrouped(s, queue, ["a4"]);
  expect(await consumer.take()).toEqual(["a1"]);
  await consumer.ack("a1");
  expect(await consumer.take()).toEqual(["a4"]);
});
