import assert from "node:assert/strict";
import { connect } from "amqplib";
import { type BrokerOptions, startBroker } from "leveret";

const options: BrokerOptions = { dataDir: "embedded-data", limits: { messageBytes: "1MiB" } };

const first = await startBroker(options);
const publisher = await connect(first.url);
const channel = await publisher.createConfirmChannel();
await channel.assertQueue("orders");
channel.sendToQueue("orders", Buffer.from("kept"), { persistent: true });
await channel.waitForConfirms();
await publisher.close();
await first.close();

const second = await startBroker(options);
const consumer = await connect(second.url);
const message = await (await consumer.createChannel()).get("orders");
assert.ok(message);
assert.equal(message.content.toString(), "kept");
await consumer.close();
await second.close();

// @ts-expect-error The types are real ones, which refuse what the broker refuses.
await assert.rejects(startBroker({ inMemory: true, port: "any" }));
