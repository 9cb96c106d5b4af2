import { expect } from "vitest";
import { leveretTest } from "../support/broker.ts";
import { QUEUE_TYPES, scenario, YEAR_MS } from "./scenario.ts";

// None of this runs on a peer: RabbitMQ looks for overdue acknowledgements only once a minute.

const TIMEOUT_MS = 60_000;
const TIMED = { "x-consumer-timeout": TIMEOUT_MS };

async function expectTimeoutAfter(s, ms) {
  await s.advance(ms - 1);
  expect(s.closures).toEqual([]);
  await s.expectRefusal(() => s.advance(2), 406, "timed out");
}

leveretTest.each(QUEUE_TYPES)(
  "an overdue ack closes the channel and returns the message to a %s queue",
  async (_, type) => {
    const s = await scenario();
    const queue = await s.queue({ ...type, ...TIMED });
    await s.send(queue, "a");
    await s.advance(TIMEOUT_MS * 2);
    await s.consume(queue);
    await expectTimeoutAfter(s, TIMEOUT_MS);
    expect(await s.drainMessages(queue)).toMatchObject([{ fields: { redelivered: true } }]);
  },
);

leveretTest("each delivery has its own deadline", async () => {
  const s = await scenario();
  const queue = await s.queue(TIMED);
  const consumer = await s.consume(queue);
  await s.send(queue, "a");
  await s.advance(1000);
  await s.send(queue, "b");
  await s.advance(1000);
  await consumer.ack("a");
  await expectTimeoutAfter(s, TIMEOUT_MS - 1000);
});

leveretTest("a get has a deadline too, even behind a delivery that has none", async () => {
  const s = await scenario();
  for (const queue of [await s.queue(), await s.queue(TIMED)]) {
    await s.send(queue, "a");
    await s.channel.get(queue);
  }
  await expectTimeoutAfter(s, TIMEOUT_MS);
});

leveretTest.each([
  ["by default", {}, {}],
  ["without acknowledgements", TIMED, { noAck: true }],
])("there is no deadline %s", async (_, args, options) => {
  const s = await scenario();
  const queue = await s.queue(args);
  const consumer = await s.consume(queue, options);
  await s.send(queue, "a");
  await s.advance(YEAR_MS);
  expect([await consumer.take(), s.closures]).toEqual([["a"], []]);
});
