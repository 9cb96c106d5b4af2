import { describe, expect, test } from "vitest";
import { leveretTest } from "../support/broker.ts";
import { bodyOf, CLASSIC, deadLetterTo, deathsOf, headersOf, numbered, QUORUM, scenario } from "./scenario.ts";

const deliveryCountOf = (message) => headersOf(message)["x-delivery-count"];

/** Returns every message of `queue` as it arrives, until none is left or `attemptsMax` deliveries were made. */
async function failRepeatedly(s, queue, attemptsMax) {
  const consumer = await s.consume(queue, { prefetch: 1 });
  for (let done = 0; done < consumer.messages.length && consumer.messages.length < attemptsMax; done++) {
    consumer.channel.nack(consumer.messages[done]);
    await s.settle();
  }
  return consumer.messages;
}

describe.each([
  ["quorum", QUORUM, test],
  ["classic", CLASSIC, leveretTest],
])("x-delivery-limit on a %s queue", (_, type, test) => {
  test.each([0, 1, 3])("of %d allows that many redeliveries, then dead-letters", async (limit) => {
    const s = await scenario();
    const [queue, dead] = await s.queueWithDeadLetters({ ...type, "x-delivery-limit": limit });
    await s.send(queue, "a");
    const deliveries = await failRepeatedly(s, queue, 10);
    expect(deliveries.map((message) => deliveryCountOf(message) ?? 0)).toEqual(numbered(limit + 1).map(Number));
    expect((await s.drainMessages(dead)).map(deathsOf)).toEqual([[[queue, "delivery_limit", 1]]]);
  });

  test.each([
    ["a nack", (consumer) => consumer.nack("a")],
    ["a reject", (consumer) => consumer.reject("a")],
    ["a recover", (consumer) => consumer.channel.recover()],
    ["a closed channel", (consumer) => consumer.close()],
  ])("counts %s", async (_, giveBack) => {
    const s = await scenario();
    const [queue, dead] = await s.queueWithDeadLetters({ ...type, "x-delivery-limit": 0 });
    await s.send(queue, "a");
    await giveBack(await s.consume(queue));
    expect([await s.drain(queue), await s.drain(dead)]).toEqual([[], ["a"]]);
  });

  test("counts each message apart, retries it first, and drops it if there is no dead-letter exchange", async () => {
    const s = await scenario();
    const queue = await s.queue({ ...type, "x-delivery-limit": 1 });
    await s.send(queue, ["a", "b"]);
    expect((await failRepeatedly(s, queue, 10)).map(bodyOf)).toEqual(["a", "a", "b", "b"]);
  });

  test("starts from zero in the queue that takes the dead letter", async () => {
    const s = await scenario();
    const second = await s.queue({ ...type, "x-delivery-limit": 1 });
    const first = await s.queue({ ...type, "x-delivery-limit": 1, ...deadLetterTo(second) });
    await s.send(first, "a");
    await failRepeatedly(s, first, 10);
    expect(await failRepeatedly(s, second, 10)).toHaveLength(2);
  });

  test("ignores an x-delivery-count that the publisher set", async () => {
    const s = await scenario();
    const queue = await s.queue({ ...type, "x-delivery-limit": 1 });
    await s.send(queue, "a", { headers: { "x-delivery-count": 7 } });
    expect((await failRepeatedly(s, queue, 10)).slice(1).map(deliveryCountOf)).toEqual([1]);
  });
});

test.each([
  [QUORUM, 21],
  [{ ...QUORUM, "x-delivery-limit": -1 }, 25],
  [CLASSIC, 25],
])("with %j, %d of 25 attempts are made", async (args, attempts) => {
  const s = await scenario();
  const queue = await s.queue(args);
  await s.send(queue, "a");
  expect(await failRepeatedly(s, queue, 25)).toHaveLength(attempts);
});

test.each([
  [QUORUM, 1],
  [CLASSIC, undefined],
])("with %j, x-delivery-count is absent at first and %j on a redelivery", async (type, count) => {
  const s = await scenario();
  const queue = await s.queue(type);
  await s.send(queue, "a", { headers: { kept: true } });
  const first = await s.rejectNext(queue, { requeue: true });
  const [second] = await s.drainMessages(queue);
  expect([first.fields.redelivered, headersOf(first)]).toEqual([false, { kept: true }]);
  expect([second.fields.redelivered, headersOf(second)]).toEqual([true, { kept: true, "x-delivery-count": count }]);
});

test("a quorum queue refuses a consumer under a global prefetch", async () => {
  const s = await scenario();
  const queue = await s.queue(QUORUM);
  await s.channel.prefetch(1, true);
  await s.expectRefusal(() => s.channel.consume(queue, () => {}), 540, "does not support global qos", "connection");
});
