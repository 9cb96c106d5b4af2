import assert from "node:assert/strict";
import { startBroker } from "leveret";
import { connect, type Message, NotFoundError } from "leveret/client";

await using broker = await startBroker({ inMemory: true, httpPort: 0 });
for (const url of [broker.url, `ws://127.0.0.1:${broker.httpPort}`]) {
  await using connection = await connect(url);
  const channel = await connection.createChannel();
  await channel.queueDeclare("orders");
  await channel.basicPublish("", "orders", "hello");
  const message: Message | undefined = await channel.basicGet("orders", { autoAck: true });
  assert.equal(message?.text(), "hello");
  await assert.rejects(channel.basicGet("absent"), NotFoundError);
  // @ts-expect-error The types are real ones, which refuse what the client refuses.
  await assert.rejects(channel.queueDeclare("other", { durabel: true }));
}
