// Tests messaging code against a real broker in the same process, with time under the test's control.
// Run it with: npx vitest run examples/embedded.test.ts
import { startBroker } from "leveret";
import { type Channel, connect } from "leveret/client";
import { expect, test } from "vitest";

const DAY_MS = 86_400_000;

/** The code under test. */
async function remindTomorrow(channel: Channel, order: number): Promise<void> {
  await channel.queueDeclare("reminders");
  await channel.basicPublish("", "reminders", JSON.stringify({ order }), { delayMs: DAY_MS });
}

test("a reminder comes after a day, and no sooner", async () => {
  await using broker = await startBroker({ inMemory: true, clock: "manual" });
  await using connection = await connect(broker.url);
  const channel = await connection.createChannel();
  await remindTomorrow(channel, 1042);

  await broker.advance(DAY_MS - 1);
  expect(await channel.basicGet("reminders")).toBeUndefined();
  await broker.advance(1);
  expect((await channel.basicGet("reminders"))?.json()).toEqual({ order: 1042 });
});
