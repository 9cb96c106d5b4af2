// Every subscriber gets its own copy of each message.
// Start a broker with `npx leveret serve`, then: node examples/publish-subscribe.mjs [URL]
import { connect } from "leveret/client";

const connection = await connect(process.argv[2]);
const channel = await connection.createChannel();
await channel.exchangeDeclare("announcements", "fanout");

const subscribers = new Map();
for (const subscriber of ["billing", "shipping"]) {
  // A queue without a name is private, and goes with the connection. Name it to keep messages while you are away.
  const { name } = await channel.queueDeclare();
  await channel.queueBind(name, "announcements");
  subscribers.set(subscriber, await channel.basicConsume(name));
}

// It is fine if nobody is listening.
await channel.basicPublish("announcements", "", "closed on Monday", { mandatory: false });

for (const [subscriber, messages] of subscribers) {
  for await (const message of messages) {
    console.log(`${subscriber} heard: ${message.text()}`);
    channel.basicAck(message);
    break;
  }
}
await connection.close();
