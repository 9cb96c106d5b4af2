import { expect } from "vitest";
import { leveretTest } from "../support/broker.ts";
import { deadLetterTo, headersOf, scenario } from "./scenario.ts";

const delayedExchange = (s, type = "fanout") => s.exchange("x-delayed-message", { "x-delayed-type": type });
const delayBy = (delay) => ({ headers: { "x-delay": delay } });

leveretTest.each([
  [1000, 1000],
  ["1000", 1000],
  [1000.9, 1000],
  [1, 1],
  [2 ** 32 - 1, 2 ** 32 - 1],
])("an x-delay of %j is confirmed at once and holds the message for %d ms", async (delay, ms) => {
  const s = await scenario();
  const exchange = await delayedExchange(s);
  const consumer = await s.consume(await s.boundQueue(exchange));
  expect(await s.publish(exchange, "key", "a", { ...delayBy(delay), mandatory: true })).toEqual(["ack"]);
  await s.expectChangeAfter(ms, consumer.take, [], ["a"]);
  expect(consumer.messages[0].fields).toMatchObject({ exchange, routingKey: "key", redelivered: false });
  expect(Math.trunc(Math.abs(headersOf(consumer.messages[0])["x-delay"]))).toBe(ms);
  expect(s.returned).toEqual([]);
});

leveretTest.each([undefined, 0, -1000, true])("an x-delay of %j holds nothing", async (delay) => {
  const s = await scenario();
  const exchange = await delayedExchange(s);
  const queue = await s.boundQueue(exchange);
  await s.publish(exchange, "", "a", delayBy(delay));
  expect(await s.drain(queue)).toEqual(["a"]);
});

leveretTest("other exchanges ignore x-delay", async () => {
  const s = await scenario();
  const queue = await s.queue();
  await s.send(queue, "a", delayBy(1000));
  expect(await s.drain(queue)).toEqual(["a"]);
});

leveretTest("messages arrive in the order they fall due", async () => {
  const s = await scenario();
  const exchange = await delayedExchange(s);
  const queue = await s.boundQueue(exchange);
  for (const delay of [300, 100, 200]) await s.publish(exchange, "", [`${delay}a`, `${delay}b`], delayBy(delay));
  await s.advance(300);
  expect(await s.drain(queue)).toEqual(["100a", "100b", "200a", "200b", "300a", "300b"]);
});

leveretTest.each([
  ["direct", "a.b", {}, ["a.b"]],
  ["topic", "a.*", {}, ["a.b", "a.c"]],
  ["fanout", "", {}, ["a.b", "a.c", "d"]],
  ["headers", "", { key: "d" }, ["d"]],
])("routes as a %s exchange", async (type, pattern, match, expected) => {
  const s = await scenario();
  const [exchange, queue] = [await delayedExchange(s, type), await s.queue()];
  await s.channel.bindQueue(queue, exchange, pattern, match);
  for (const key of ["a.b", "a.c", "d"]) await s.publish(exchange, key, key, { headers: { key, "x-delay": 100 } });
  await s.expectChangeAfter(100, () => s.drain(queue), [], expected);
});

leveretTest("delays once through a chain of exchanges", async () => {
  const s = await scenario();
  const chain = [await s.exchange("fanout"), await delayedExchange(s), await delayedExchange(s)];
  for (const index of [0, 1]) await s.channel.bindExchange(chain[index + 1], chain[index], "");
  const [prompt, delayed] = [await s.boundQueue(chain[0]), await s.boundQueue(chain[2])];
  await s.publish(chain[0], "", "a", delayBy(100));
  expect(await s.drain(prompt)).toEqual(["a"]);
  await s.expectChangeAfter(100, () => s.drain(delayed), [], ["a"]);
});

leveretTest("a TTL starts when the delay ends, and the dead letter is not delayed again", async () => {
  const s = await scenario();
  const [exchange, dead] = [await delayedExchange(s), await s.queue()];
  await s.boundQueue(exchange, "", { "x-message-ttl": 100, ...deadLetterTo(dead) });
  await s.publish(exchange, "", "a", delayBy(1000));
  await s.expectChangeAfter(1100, () => s.drain(dead), [], ["a"]);
});

leveretTest.each([
  [undefined, "x-delayed-type"],
  [1, "x-delayed-type"],
  ["x-delayed-message", "x-delayed-type"],
  ["unknown", "type"],
])("an x-delayed-type of %j is a 406", async (type, text) => {
  const s = await scenario();
  await s.expectRefusal(() => s.exchange("x-delayed-message", { "x-delayed-type": type }), 406, text);
});
