import { expect } from "vitest";
import { leveretTest, openChannel, openRaw, ownBroker } from "../support/broker.ts";
import { deadLetterTo, HOUR_MS, headersOf, scenario, YEAR_MS } from "./scenario.ts";

leveretTest("the clock starts at the real time and moves only when told, for one broker alone", async () => {
  const beforeMs = Date.now();
  const [moved, still] = [await scenario(), await scenario()];
  const [movedMs, stillMs] = [moved.nowMs(), still.nowMs()];
  expect(movedMs).toBeGreaterThanOrEqual(beforeMs);
  expect(movedMs).toBeLessThanOrEqual(Date.now());
  await moved.advance(HOUR_MS);
  expect([moved.nowMs(), still.nowMs()]).toEqual([movedMs + HOUR_MS, stillMs]);
});

leveretTest("one advance fires a chain of timers, each at its own time", async () => {
  const s = await scenario();
  const [second, dead] = await s.queueWithDeadLetters({ "x-message-ttl": 2 * HOUR_MS });
  const first = await s.queue({ "x-message-ttl": HOUR_MS, ...deadLetterTo(second) });
  const startSeconds = Math.floor(s.nowMs() / 1000);
  await s.send(first, "a");
  await s.advance(YEAR_MS);
  const [letter] = await s.drainMessages(dead);
  expect(headersOf(letter)["x-death"].map((death) => death.time.value - startSeconds)).toEqual([3 * 3600, 3600]);
});

leveretTest("heartbeats stay on real time", async () => {
  const broker = await ownBroker({ clock: "manual" });
  const client = await openRaw(broker, { tuneOk: { heartbeat: 60 } });
  await broker.advance(YEAR_MS);
  expect(await client.call("basic.qos")).toMatchObject({ name: "basic.qos-ok" });
});

leveretTest("without a manual clock, advance is refused", async () => {
  const broker = await ownBroker();
  await expect(async () => broker.advance(1)).rejects.toThrow();
});

leveretTest("without a manual clock, timers fire by themselves", async () => {
  const channel = await openChannel(await ownBroker());
  const { queue } = await channel.assertQueue("scheduled");
  const dueMs = Date.now() + 20;
  channel.sendToQueue(queue, Buffer.from("a"), { headers: { "x-deliver-at": dueMs } });
  await new Promise((resolve) => channel.consume(queue, resolve));
  // The broker's clock and Date.now() may round apart.
  expect(Date.now()).toBeGreaterThanOrEqual(dueMs - 1);
});
