import { expect, test } from "vitest";
import { openConfirmChannel } from "../support/broker.ts";
import { bodyOf, scenario } from "./scenario.ts";

const REPLY_TO = "amq.rabbitmq.reply-to";

/** Sends a request from a new connection, and gives the address that the server is told to answer to. */
async function request(s) {
  const requests = await s.queue();
  const channel = await openConfirmChannel(s.broker);
  const replies = [];
  const { consumerTag } = await channel.consume(REPLY_TO, (reply) => replies.push(reply), { noAck: true });
  channel.sendToQueue(requests, Buffer.from("request"), { replyTo: REPLY_TO, correlationId: "7" });
  await channel.waitForConfirms();
  const [{ properties }] = await s.drainMessages(requests);
  expect(properties.correlationId).toBe("7");
  return { channel, consumerTag, replies, address: properties.replyTo };
}

test("replies reach the requester alone, in order, confirmed and not returned", async () => {
  const s = await scenario();
  const [first, second] = [await request(s), await request(s)];
  expect(first.address).toMatch(/^amq\.rabbitmq\.reply-to\..+/);
  expect(await s.send(first.address, ["a", "b"], { correlationId: "7", mandatory: true })).toEqual(["ack", "ack"]);
  await s.send(second.address, "c");
  await expect.poll(() => [first.replies.map(bodyOf), second.replies.map(bodyOf)]).toEqual([["a", "b"], ["c"]]);
  expect(first.replies[0]).toMatchObject({
    fields: { consumerTag: first.consumerTag, exchange: "", routingKey: first.address, redelivered: false },
    properties: { correlationId: "7" },
  });
  expect(s.returned).toEqual([]);
});

test.each([
  ["cancels", ({ channel, consumerTag }) => channel.cancel(consumerTag)],
  ["closes its channel", ({ channel }) => channel.close()],
])("an address can be declared passively until the requester %s, and then drops replies", async (_, leave) => {
  const s = await scenario();
  const requester = await request(s);
  const { address } = requester;
  expect(await s.channel.checkQueue(address)).toEqual({ queue: address, messageCount: 0, consumerCount: 1 });
  await leave(requester);
  expect(await s.send(address, "late")).toEqual(["ack"]);
  await s.expectRefusal(() => s.channel.checkQueue(address), 404, "no queue");
  expect(requester.replies).toEqual([]);
});

test("the pseudo-queue always has no messages and one consumer", async () => {
  const s = await scenario();
  expect(await s.channel.checkQueue(REPLY_TO)).toEqual({ queue: REPLY_TO, messageCount: 0, consumerCount: 1 });
});

test("a mandatory reply to a made-up address is returned", async () => {
  const s = await scenario();
  await s.send(`${REPLY_TO}.made.up`, "a", { mandatory: true });
  expect(s.returned).toEqual(["a"]);
});

test("any other reply-to is left alone", async () => {
  const s = await scenario();
  const queue = await s.queue();
  await s.send(queue, "a", { replyTo: `${REPLY_TO}.forwarded` });
  expect(await s.drainMessages(queue)).toMatchObject([{ properties: { replyTo: `${REPLY_TO}.forwarded` } }]);
});

test("a request needs a reply consumer on its own channel", async () => {
  const s = await scenario();
  const queue = await s.queue();
  await s.consume(REPLY_TO, { noAck: true });
  await s.expectRefusal(() => s.send(queue, "a", { replyTo: REPLY_TO }), 406, "fast reply consumer does not exist");
});

test("the reply consumer cannot acknowledge", async () => {
  const s = await scenario();
  await s.expectRefusal(() => s.consume(REPLY_TO), 406, "reply consumer cannot acknowledge");
});

test("a channel has one reply consumer at a time", async () => {
  const s = await scenario();
  const consume = () => s.channel.consume(REPLY_TO, () => {}, { noAck: true });
  await s.channel.cancel((await consume()).consumerTag);
  await consume();
  await s.expectRefusal(consume, 406, "reply consumer already set");
});
