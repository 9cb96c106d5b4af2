import { describe, expect, test } from "vitest";
import { numbered, QUEUE_TYPES, scenario } from "./scenario.ts";

describe.each(QUEUE_TYPES)("on a %s queue", (_, type) => {
  test.each([
    [1, 2],
    [undefined, 1],
    [-1, undefined],
  ])("a consumer of priority %j gets only what one of %j has no room for", async (lower, higher) => {
    const s = await scenario();
    const queue = await s.queue(type);
    const low = await s.consume(queue, { priority: lower });
    const high = await s.consume(queue, { priority: higher, prefetch: 2 });
    await s.send(queue, ["a", "b", "c"]);
    await high.ack("a");
    await s.send(queue, ["d", "e"]);
    expect(await high.take()).toEqual(["a", "b", "d"]);
    expect(await low.take()).toEqual(["c", "e"]);
  });

  test("equals share the work, and a lower one takes over when they leave", async () => {
    const s = await scenario();
    const queue = await s.queue(type);
    const low = await s.consume(queue);
    const equals = [await s.consume(queue, { priority: 5 }), await s.consume(queue, { priority: 5 })];
    await s.send(queue, numbered(4));
    for (const consumer of equals) {
      expect(await consumer.take()).toHaveLength(2);
      await consumer.cancel();
    }
    await s.send(queue, "last");
    expect(await low.take()).toEqual(["last"]);
  });
});
