import { expect, test } from "vitest";
import { leveretTest } from "../support/broker.ts";
import { QUORUM, scenario } from "./scenario.ts";

const EXPIRES_MS = 1000;
const EXPIRING = { "x-expires": EXPIRES_MS };

/** Asks by publishing, because a passive declare would renew the queue. */
async function exists(s, queue) {
  const returnedBefore = s.returned.length;
  await s.send(queue, "probe", { mandatory: true });
  return s.returned.length === returnedBefore;
}

const expectExpiryAfter = (s, queue, ms) => s.expectChangeAfter(ms, () => exists(s, queue), true, false);

test("an unused queue is deleted, though it is published to, and its messages are not dead-lettered", async () => {
  const s = await scenario();
  const [queue, dead] = await s.queueWithDeadLetters(EXPIRING);
  await expectExpiryAfter(s, queue, EXPIRES_MS);
  expect(await s.drain(dead)).toEqual([]);
  await s.expectRefusal(() => s.channel.checkQueue(queue), 404, `no queue '${queue}'`);
});

test.each([
  ["a redeclare", (s, name) => s.queue(EXPIRING, { name })],
  ["a passive declare", (s, name) => s.channel.checkQueue(name)],
  ["a get that finds nothing", (s, name) => s.channel.get(name)],
])("%s starts the wait again", async (_, use) => {
  const s = await scenario();
  const queue = await s.queue(EXPIRING);
  await s.advance(400);
  await use(s, queue);
  await expectExpiryAfter(s, queue, EXPIRES_MS);
});

test.each(["cancel", "close"])("the wait starts when the last consumer leaves by %s", async (leave) => {
  const s = await scenario();
  const queue = await s.queue(EXPIRING);
  const [first, last] = [await s.consume(queue), await s.consume(queue)];
  await first[leave]();
  await s.advance(EXPIRES_MS);
  await last[leave]();
  await expectExpiryAfter(s, queue, EXPIRES_MS);
});

test("a deleted queue's timer does not take a new queue of the same name", async () => {
  const s = await scenario();
  const name = await s.queue({ "x-expires": 300 });
  await s.channel.deleteQueue(name);
  await s.queue({}, { name });
  await s.advance(300);
  expect(await exists(s, name)).toBe(true);
});

leveretTest("a quorum queue expires on time too", async () => {
  const s = await scenario();
  await expectExpiryAfter(s, await s.queue({ ...QUORUM, ...EXPIRING }), EXPIRES_MS);
});
