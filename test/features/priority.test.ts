import { expect, test } from "vitest";
import { bodyOf, numbered, QUORUM, scenario } from "./scenario.ts";

/** Sends each body with the priority that its digits spell, or with none if it has no digits. */
async function sendRanked(s, queue, bodies) {
  for (const body of bodies.split(" ")) {
    const digits = body.match(/\d+/)?.[0];
    await s.send(queue, body, { priority: digits && Number(digits) });
  }
}

test.each([
  ["the highest goes first", 5, "1 5 3 0", "5 3 1 0"],
  ["equals keep their order", 5, "1a 2a 1b 2b", "2a 2b 1a 1b"],
  ["no priority is priority 0", 5, "0a none 0b 1", "1 0a none 0b"],
  ["a priority above the maximum is the maximum", 5, "4 5a 200 5b", "5a 200 5b 4"],
  ["all 256 levels are apart", 255, "127 254 128 255", "255 254 128 127"],
  ["a queue without x-max-priority ignores priorities", undefined, "1 5 3", "1 5 3"],
])("%s", async (_, maxPriority, sent, expected) => {
  const s = await scenario();
  const queue = await s.queue({ "x-max-priority": maxPriority });
  await sendRanked(s, queue, sent);
  expect((await s.drain(queue)).join(" ")).toBe(expected);
});

test("a first delivery is not marked redelivered, and keeps its priority property", async () => {
  const s = await scenario();
  const queue = await s.queue({ "x-max-priority": 5 });
  await sendRanked(s, queue, "1 200");
  expect((await s.consume(queue)).messages).toMatchObject([
    { fields: { redelivered: false }, properties: { priority: 200 } },
    { fields: { redelivered: false }, properties: { priority: 1 } },
  ]);
});

test("an urgent message overtakes the backlog of a busy consumer", async () => {
  const s = await scenario();
  const queue = await s.queue({ "x-max-priority": 5 });
  const consumer = await s.consume(queue, { prefetch: 1 });
  await sendRanked(s, queue, "1a 1b 5");
  await consumer.ack("1a");
  expect(await consumer.take()).toEqual(["1a", "5"]);
});

test("a requeued message returns to the front of its own level", async () => {
  const s = await scenario();
  const queue = await s.queue({ "x-max-priority": 5 });
  await sendRanked(s, queue, "2a 2b 1");
  const held = await s.channel.get(queue);
  await sendRanked(s, queue, "3");
  s.channel.nack(held);
  const messages = await s.drainMessages(queue);
  expect(messages.map(bodyOf)).toEqual(["3", "2a", "2b", "1"]);
  expect(messages.map((message) => message.fields.redelivered)).toEqual([false, true, false, false]);
});

test("a purge counts and clears every level", async () => {
  const s = await scenario();
  const queue = await s.queue({ "x-max-priority": 5 });
  await sendRanked(s, queue, "0 3 5");
  expect(await s.channel.purgeQueue(queue)).toEqual({ messageCount: 3 });
  expect(await s.drain(queue)).toEqual([]);
});

test("a quorum queue favours priorities above 4, without any argument", async () => {
  const s = await scenario();
  const queue = await s.queue(QUORUM);
  await sendRanked(s, queue, "none 4 5");
  expect(await s.drain(queue)).toEqual(["5", "none", "4"]);
});

test("a quorum queue lets at most two later urgent messages overtake a normal one", async () => {
  const s = await scenario();
  const queue = await s.queue(QUORUM);
  await s.send(queue, "normal");
  await s.send(queue, numbered(6), { priority: 9 });
  expect((await s.drain(queue)).slice(0, 3)).toContain("normal");
});
