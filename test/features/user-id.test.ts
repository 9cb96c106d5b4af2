import { expect, test } from "vitest";
import { scenario } from "./scenario.ts";

test.each(["guest", undefined])("the user-id %j is delivered as published", async (userId) => {
  const s = await scenario();
  const queue = await s.queue();
  await s.send(queue, "a", { userId });
  expect(await s.drainMessages(queue)).toMatchObject([{ properties: { userId } }]);
});

test.each(["other", "Guest", "guest2"])("the user-id %j is a 406, and nothing is enqueued", async (userId) => {
  const s = await scenario();
  const queue = await s.queue();
  const consumer = await s.consume(queue);
  await s.send(queue, "honest", { userId: "guest" });
  const text = `user_id property set to '${userId}' but authenticated user was 'guest'`;
  await s.expectRefusal(() => s.send(queue, "forged", { userId }), 406, text);
  expect(await consumer.take()).toEqual(["honest"]);
});
