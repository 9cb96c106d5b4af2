import { expect } from "vitest";
import { leveretTest, openRaw } from "../support/broker.ts";
import { bytes, publish, table, uint } from "../support/frames.ts";
import { HOUR_MS, headersOf, numbered, QUEUE_TYPES, scenario, YEAR_MS } from "./scenario.ts";

const dueIn = (s, ms) => ({ headers: { "x-deliver-at": s.nowMs() + ms } });

leveretTest.each(QUEUE_TYPES)("a %s queue confirms at once and delivers when due, as others flow", async (_, type) => {
  const s = await scenario();
  const queue = await s.queue(type);
  const consumer = await s.consume(queue);
  const options = dueIn(s, 1000);
  expect(await s.send(queue, "later", options)).toEqual(["ack"]);
  await s.send(queue, "now");
  expect(await consumer.take()).toEqual(["now"]);
  await s.expectChangeAfter(1000, consumer.take, [], ["later"]);
  expect(consumer.messages[1].fields.redelivered).toBe(false);
  expect(headersOf(consumer.messages[1])).toEqual(options.headers);
});

leveretTest.each([1, 2 ** 31, 5 * YEAR_MS])("a message due in %d ms is not counted or got until then", async (ms) => {
  const s = await scenario();
  const queue = await s.queue();
  await s.send(queue, "a", dueIn(s, ms));
  await s.expectChangeAfter(ms, async () => [await s.count(queue), await s.drain(queue)], [0, []], [1, ["a"]]);
});

leveretTest.each([0, -1, -YEAR_MS])("a message due in %d ms is ready at once", async (ms) => {
  const s = await scenario();
  const queue = await s.queue();
  await s.send(queue, "a", dueIn(s, ms));
  expect(await s.drain(queue)).toEqual(["a"]);
});

leveretTest("messages arrive by due time, and equals in the order they were published", async () => {
  const s = await scenario();
  const queue = await s.queue();
  const consumer = await s.consume(queue);
  for (const ms of [300, 100, 200]) await s.send(queue, numbered(20, `${ms}-`), dueIn(s, ms));
  await s.advance(300);
  expect(await consumer.take()).toEqual([100, 200, 300].flatMap((ms) => numbered(20, `${ms}-`)));
});

leveretTest.each(["direct", "fanout", "topic", "headers"])("a %s exchange routes at the publish", async (type) => {
  const s = await scenario();
  const exchange = await s.exchange(type);
  await s.publish(exchange, "key", "unroutable", { ...dueIn(s, 100), mandatory: true });
  const early = await s.boundQueue(exchange, "key");
  await s.publish(exchange, "key", "a", { ...dueIn(s, 100), mandatory: true });
  await s.channel.unbindQueue(early, exchange, "key");
  const late = await s.boundQueue(exchange, "key");
  await s.expectChangeAfter(100, () => s.drain(early), [], ["a"]);
  expect([await s.drain(late), s.returned]).toEqual([[], ["unroutable"]]);
});

leveretTest("a message that falls due takes its place by priority", async () => {
  const s = await scenario();
  const queue = await s.queue({ "x-max-priority": 5 });
  await s.send(queue, "low", { priority: 1 });
  await s.send(queue, "high", { ...dueIn(s, 100), priority: 5 });
  await s.advance(100);
  expect(await s.drain(queue)).toEqual(["high", "low"]);
});

leveretTest("a message is not held again after a requeue or dead-lettering", async () => {
  const s = await scenario();
  const [queue, dead] = await s.queueWithDeadLetters();
  await s.send(queue, "a", dueIn(s, 100));
  await s.advance(100);
  await s.rejectNext(queue, { requeue: true });
  await s.rejectNext(queue);
  expect(await s.drain(dead)).toEqual(["a"]);
});

leveretTest.each(["purgeQueue", "deleteQueue"])("%s removes scheduled messages", async (remove) => {
  const s = await scenario();
  const name = await s.queue();
  await s.send(name, "a", dueIn(s, 100));
  await s.channel[remove](name);
  await s.queue({}, { name });
  await s.advance(100);
  expect(await s.drain(name)).toEqual([]);
});

leveretTest("a transaction schedules what it commits and nothing that it rolls back", async () => {
  const s = await scenario();
  const queue = await s.queue();
  const HAS_HEADERS = 0x2000;
  const properties = bytes(uint(2, HAS_HEADERS), table({ "x-deliver-at": bytes("l", uint(8, s.nowMs() + 100)) }));
  const client = await openRaw(s.broker);
  await client.call("tx.select");
  for (const end of ["tx.rollback", "tx.commit"]) {
    client.write(publish({ routingKey: queue }, end, properties));
    await client.call(end);
  }
  await s.expectChangeAfter(100, () => s.drain(queue), [], ["tx.commit"]);
});

leveretTest("many neighbours that are due over days each arrive once, in order", async () => {
  const s = await scenario();
  const queue = await s.queue();
  const consumer = await s.consume(queue);
  const hours = Array.from({ length: 900 }, (_, index) => 1 + ((index * 7) % 300));
  await Promise.all(hours.map((hour) => s.send(queue, `${hour}`, dueIn(s, hour * HOUR_MS))));
  const inOrder = hours.toSorted((a, b) => a - b).map(String);
  await s.advance(100 * HOUR_MS);
  expect(await consumer.take()).toEqual(inOrder.slice(0, 300));
  await s.advance(200 * HOUR_MS);
  expect(await consumer.take()).toEqual(inOrder.slice(300));
});
