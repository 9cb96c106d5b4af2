import { describe, expect, test } from "vitest";
import { QUEUE_TYPES, QUORUM, scenario } from "./scenario.ts";

const SINGLE = { "x-single-active-consumer": true };

describe.each(QUEUE_TYPES)("on a %s queue", (_, type) => {
  test("only the first consumer is served, even while it has no room", async () => {
    const s = await scenario();
    const queue = await s.queue({ ...type, ...SINGLE });
    const [active, waiting] = [await s.consume(queue, { prefetch: 1 }), await s.consume(queue)];
    await s.send(queue, ["a", "b", "c"]);
    await active.ack("a");
    expect([await active.take(), await waiting.take()]).toEqual([["a", "b"], []]);
  });

  test("when its channel closes, the next takes over from the unacknowledged message", async () => {
    const s = await scenario();
    const queue = await s.queue({ ...type, ...SINGLE });
    const active = await s.consume(queue, { prefetch: 1 });
    const [second, third] = [await s.consume(queue), await s.consume(queue)];
    await s.send(queue, ["a", "b"]);
    await active.close();
    expect([await second.take(), await third.take()]).toEqual([["a", "b"], []]);
    expect(second.messages.map((message) => message.fields.redelivered)).toEqual([true, false]);
  });

  test("a cancel hands over to the next that is still there", async () => {
    const s = await scenario();
    const queue = await s.queue({ ...type, ...SINGLE });
    const [active, gone, third] = [await s.consume(queue), await s.consume(queue), await s.consume(queue)];
    await gone.cancel();
    await s.send(queue, "a");
    await active.ack("a");
    await active.cancel();
    await s.send(queue, "b");
    expect([await active.take(), await gone.take(), await third.take()]).toEqual([["a"], [], ["b"]]);
  });

  test("messages wait while there is no consumer", async () => {
    const s = await scenario();
    const queue = await s.queue({ ...type, ...SINGLE });
    await (await s.consume(queue)).cancel();
    await s.send(queue, "a");
    expect(await (await s.consume(queue)).take()).toEqual(["a"]);
  });

  test("false leaves all consumers active", async () => {
    const s = await scenario();
    const queue = await s.queue({ ...type, "x-single-active-consumer": false });
    const consumers = [await s.consume(queue), await s.consume(queue)];
    await s.send(queue, ["a", "b"]);
    for (const consumer of consumers) expect(await consumer.take()).toHaveLength(1);
  });
});

test("waiting consumers are counted", async () => {
  const s = await scenario();
  const queue = await s.queue(SINGLE);
  await s.consume(queue);
  await s.consume(queue);
  expect(await s.channel.checkQueue(queue)).toMatchObject({ consumerCount: 2 });
});

test("an exclusive consumer is refused", async () => {
  const s = await scenario();
  const queue = await s.queue(SINGLE);
  await s.expectRefusal(() => s.consume(queue, { exclusive: true }), 403, "in exclusive use");
});

test("on a quorum queue a higher priority takes over, once the active consumer has settled everything", async () => {
  const s = await scenario();
  const queue = await s.queue({ ...QUORUM, ...SINGLE });
  const low = await s.consume(queue);
  await s.send(queue, "a");
  const high = await s.consume(queue, { priority: 1 });
  await s.send(queue, "b");
  expect([await low.take(), await high.take()]).toEqual([["a"], []]);
  await low.ack("a");
  expect([await low.take(), await high.take()]).toEqual([[], ["b"]]);
});
