import { expect, test } from "vitest";
import { openChannel, sharedBroker } from "../support/broker.ts";
import { declareQueue, filledQueue, labels, numbered, readyCount, subscribe } from "../support/messaging.ts";
import { testRefusals } from "../support/refusals.ts";

const broker = sharedBroker();
const BACKLOG = 10;

testRefusals(broker, [
  {
    name: "a limit in bytes",
    send: ["basic.qos", { prefetchSize: 1 }],
    code: 540,
    text: "NOT_IMPLEMENTED - prefetch_size!=0 (1)",
  },
]);

const perConsumer =
  (count) =>
  ({ channel }) =>
    channel.prefetch(count, false);
const perChannel =
  (count) =>
  ({ channel }) =>
    channel.prefetch(count, true);
const consume = ({ channel, queue, held }) => channel.consume(queue, (message) => message && held.push(message));
const consumeNoAck = ({ channel, queue, held }) =>
  channel.consume(queue, (message) => message && held.push(message), { noAck: true });
const get = async ({ channel, queue, held }) => held.push(await channel.get(queue));
const ack =
  (index, multiple) =>
  ({ channel, held }) =>
    channel.ack(held[index], multiple);
const discard =
  (index) =>
  ({ channel, held }) =>
    channel.reject(held[index], false);
const cancel = ({ channel, held }) => channel.cancel(held[0].fields.consumerTag);

// A number is a checkpoint: exactly that many messages have left the queue so far.
test.for([
  ["there is no limit at first", consume, BACKLOG],
  ["0 lifts the limit", perConsumer(1), perConsumer(0), consume, BACKLOG],
  ["each consumer has its own limit", perConsumer(2), consume, 2, consume, 4],
  ["a consumer keeps the limit it started with", perConsumer(2), consume, 2, perConsumer(5), 2, consume, 7],
  ["settling makes room", perConsumer(3), consume, 3, ack(0), 4, discard(1), 5, ack(3, true), 7],
  [
    "a cancelled consumer's messages do not count against the next",
    perConsumer(2),
    consume,
    2,
    cancel,
    consume,
    4,
    ack(0),
    4,
  ],
  ["no-ack consumers have no limit", perConsumer(1), consumeNoAck, BACKLOG],
  ["get is neither limited nor counted", perConsumer(1), get, get, consume, 3, get, ack(0), 4],
  ["a global limit is shared", perChannel(3), consume, 3, consume, 3, ack(0), 4, discard(1), 5],
  [
    "a global limit can be raised under a consumer",
    perChannel(2),
    consume,
    2,
    perChannel(5),
    5,
    perChannel(0),
    BACKLOG,
  ],
  ["a global limit can be lowered under a consumer", perChannel(3), consume, 3, perChannel(2), ack(0), 3, ack(1), 4],
  ["a global limit counts a cancelled consumer's messages", perChannel(2), consume, 2, cancel, consume, 2, ack(0), 3],
  ["a global limit spares no-ack consumers", perChannel(1), consumeNoAck, BACKLOG],
  ["a global limit neither limits nor counts get", perChannel(2), get, consume, 3, get, ack(0), 4],
  ["a global limit applies on top of the consumers' own", perConsumer(2), perChannel(3), consume, 2, consume, 3],
  ["a per-consumer limit replaces a global one", perChannel(3), perConsumer(2), consume, 2, consume, 4],
])("%s", async ([, ...steps]) => {
  const channel = await openChannel(broker);
  const queue = await filledQueue(channel, BACKLOG);
  const held = [];
  for (const step of steps) {
    if (typeof step === "function") {
      await step({ channel, queue, held });
      continue;
    }
    await expect.poll(() => held.length, { interval: 5 }).toBe(step);
    expect(await readyCount(channel, queue)).toBe(BACKLOG - step);
  }
});

test("room under a global limit goes to whichever queue has messages", async () => {
  const channel = await openChannel(broker);
  const queues = [await filledQueue(channel, 1), await filledQueue(channel, 1)];
  await channel.prefetch(1, true);
  const [held] = await (await subscribe(channel, queues[0])).take(1);
  const second = await subscribe(channel, queues[1]);
  expect(await readyCount(channel, queues[1])).toBe(1);
  channel.ack(held);
  await second.take(1);
});

test("a full consumer is passed over, and no message is lost on it", async () => {
  const [busy, free] = [await openChannel(broker), await openChannel(broker)];
  const queue = await filledQueue(busy, 1);
  await busy.prefetch(1);
  await (await subscribe(busy, queue)).take(1);
  const consumer = await subscribe(free, queue);
  for (const body of numbered(4)) free.sendToQueue(queue, Buffer.from(body));
  expect(labels(await consumer.take(4))).toEqual(numbered(4));
});

test("with a limit of 1, a requeued message comes before the rest", async () => {
  const channel = await openChannel(broker);
  const queue = await declareQueue(channel);
  await channel.prefetch(1);
  const consumer = await subscribe(channel, queue);
  for (const body of numbered(2)) channel.sendToQueue(queue, Buffer.from(body));
  await consumer.take(1);
  channel.nackAll();
  expect(labels(await consumer.take(1))).toEqual(["1*"]);
  await channel.recover();
  expect(labels(await consumer.take(1))).toEqual(["1*"]);
});
