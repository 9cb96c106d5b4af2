// Each queue picks messages by their routing key: * stands for one word, and # for any number.
// Start a broker with `npx leveret serve`, then: node examples/topics.mjs [URL]
import { connect } from "leveret/client";

const connection = await connect(process.argv[2]);
const channel = await connection.createChannel();
await channel.exchangeDeclare("shop", "topic");

const patterns = { "shop.orders": "order.#", "shop.failures": "*.failed" };
for (const [queue, pattern] of Object.entries(patterns)) {
  await channel.queueDeclare(queue);
  await channel.queueBind(queue, "shop", pattern);
}

for (const key of ["order.placed", "order.failed", "payment.failed"]) {
  await channel.basicPublish("shop", key, JSON.stringify({ order: 1042 }));
}

for (const queue of Object.keys(patterns)) {
  for (let message = await channel.basicGet(queue); message; message = await channel.basicGet(queue)) {
    console.log(`${queue} got ${message.routingKey}`);
    channel.basicAck(message);
  }
}
await connection.close();
