import { describe, expect, test } from "vitest";
import { connect, openChannel, openRaw, sharedBroker } from "../support/broker.ts";
import { publish } from "../support/frames.ts";
import {
  boundQueue,
  declareExchange,
  declareQueue,
  drain,
  filledQueue,
  labels,
  numbered,
  readyCount,
  subscribe,
} from "../support/messaging.ts";
import { MISSING, NO_QUEUE, QUEUE, testRefusals } from "../support/refusals.ts";

const broker = sharedBroker();
const consume = (fields) => ["basic.consume", { queue: QUEUE, ...fields }];
const IN_EXCLUSIVE_USE = { code: 403, text: `ACCESS_REFUSED - queue '${QUEUE}' in vhost '/' in exclusive use` };

testRefusals(broker, [
  { name: "a missing queue", send: ["basic.get", { queue: MISSING }], code: 404, text: NO_QUEUE },
  { name: "a missing queue", send: consume({ queue: MISSING }), code: 404, text: NO_QUEUE },
  {
    name: "joining an exclusive consumer",
    after: [consume({ exclusive: true })],
    send: consume(),
    ...IN_EXCLUSIVE_USE,
  },
  {
    name: "exclusive use of a queue in use",
    after: [consume()],
    send: consume({ exclusive: true }),
    ...IN_EXCLUSIVE_USE,
  },
  {
    name: "a tag in use",
    after: [consume({ consumerTag: "mine" })],
    send: consume({ consumerTag: "mine" }),
    code: 530,
    text: "NOT_ALLOWED - attempt to reuse consumer tag 'mine'",
  },
]);

describe("get", () => {
  test("gives the oldest message, its address and the number left, then get-empty", async () => {
    const channel = await openChannel(broker);
    const exchange = await declareExchange(channel, "fanout");
    const queue = await boundQueue(channel, exchange);
    for (const key of ["a", "b"]) channel.publish(exchange, key, Buffer.from(key));
    const common = { exchange, redelivered: false };
    expect((await channel.get(queue)).fields).toEqual({ ...common, deliveryTag: 1, routingKey: "a", messageCount: 1 });
    expect((await channel.get(queue)).fields).toEqual({ ...common, deliveryTag: 2, routingKey: "b", messageCount: 0 });
    expect(await channel.get(queue)).toBe(false);
  });

  test("shares its delivery tags with the channel's consumers", async () => {
    const channel = await openChannel(broker);
    const queue = await filledQueue(channel, 3);
    await channel.get(queue, { noAck: true });
    const deliveries = await (await subscribe(channel, queue)).take(2);
    expect(deliveries.map(({ fields }) => fields.deliveryTag)).toEqual([2, 3]);
  });
});

describe("consume", () => {
  test("answers first, then delivers the backlog and what comes later, no-local or not", async () => {
    const queue = await filledQueue(await openChannel(broker), 1);
    const raw = await openRaw(broker);
    const answer = await raw.call("basic.consume", { queue, consumerTag: "mine", noLocal: true });
    expect(answer).toEqual({ name: "basic.consume-ok", channel: 1, consumerTag: "mine" });
    raw.write(publish({ routingKey: queue }, "2"));
    const common = { name: "basic.deliver", consumerTag: "mine", redelivered: false, exchange: "", routingKey: queue };
    expect(await raw.next()).toMatchObject({ ...common, deliveryTag: 1, body: "1" });
    expect(await raw.next()).toMatchObject({ ...common, deliveryTag: 2, body: "2" });
  });

  test("makes up a tag if given none", async () => {
    const channel = await openChannel(broker);
    const queue = await declareQueue(channel);
    const [first, second] = [await subscribe(channel, queue), await subscribe(channel, queue)];
    expect(first.consumerTag).toMatch(/^amq\.ctag-[\w-]{22}$/);
    expect(second.consumerTag).not.toBe(first.consumerTag);
  });

  test("a tag is free on another channel, and after a cancel", async () => {
    const connection = await connect(broker);
    const [first, second] = [await openChannel(connection), await openChannel(connection)];
    const queue = await declareQueue(first);
    for (const channel of [first, second]) await subscribe(channel, queue, { consumerTag: "same" });
    await first.cancel("same");
    await subscribe(first, queue, { consumerTag: "same" });
    expect(await first.checkQueue(queue)).toMatchObject({ consumerCount: 2 });
  });

  test("a repeated tag gets one answer, and costs no message", async () => {
    const channel = await openChannel(broker);
    const [empty, full] = [await declareQueue(channel), await filledQueue(channel, 1)];
    const raw = await openRaw(broker);
    await raw.call("basic.consume", { queue: empty, consumerTag: "same" });
    expect(await raw.call("basic.consume", { queue: full, consumerTag: "same", noAck: true })).toMatchObject({
      code: 530,
    });
    expect(await raw.call("connection.close-ok")).toEqual({ name: "dropped" });
    expect(await drain(channel, full)).toEqual(["1"]);
  });

  test.for([false, true])("consumers take turns (no-ack: %s)", async (noAck) => {
    const channel = await openChannel(broker);
    const queue = await declareQueue(channel);
    const consumers = await Promise.all([1, 2, 3].map(() => subscribe(channel, queue, { noAck })));
    for (const body of numbered(9)) channel.sendToQueue(queue, Buffer.from(body));
    const shares = await Promise.all(consumers.map(async (consumer) => labels(await consumer.take(3)).join()));
    expect(shares.sort()).toEqual(["1,4,7", "2,5,8", "3,6,9"]);
  });

  test("with no-ack, a delivered message is gone for good", async () => {
    const connection = await connect(broker);
    const channel = await openChannel(connection);
    const queue = await filledQueue(channel, 2);
    await (await subscribe(channel, queue, { noAck: true })).take(2);
    await channel.close();
    expect(await drain(await openChannel(connection), queue)).toEqual([]);
  });

  test("exclusive use ends with the consumer", async () => {
    const channel = await openChannel(broker);
    const queue = await declareQueue(channel);
    await channel.cancel((await subscribe(channel, queue, { exclusive: true })).consumerTag);
    await subscribe(channel, queue);
  });

  test("a consumer that stops reading holds up no other connection", async () => {
    const channel = await openChannel(broker);
    const exchange = await declareExchange(channel, "fanout");
    const [slow, fast] = [await boundQueue(channel, exchange), await boundQueue(channel, exchange)];
    const raw = await openRaw(broker);
    await raw.call("basic.consume", { queue: slow, noAck: true });
    raw.socket.pause();
    const consumer = await subscribe(channel, fast, { noAck: true });
    const bodies = numbered(100);
    for (const body of bodies) channel.publish(exchange, body, Buffer.alloc(100_000));
    await consumer.take(bodies.length);
    raw.socket.resume();
    for (const body of bodies) expect((await raw.next()).routingKey).toBe(body);
  });
});

describe("cancel", () => {
  test("stops deliveries and leaves those made to be settled", async () => {
    const channel = await openChannel(broker);
    const queue = await filledQueue(channel, 2);
    const consumer = await subscribe(channel, queue);
    const [first, second] = await consumer.take(2);
    expect(await channel.cancel(consumer.consumerTag)).toEqual({ consumerTag: consumer.consumerTag });
    channel.sendToQueue(queue, Buffer.from("3"));
    await expect.poll(() => channel.checkQueue(queue)).toMatchObject({ messageCount: 1, consumerCount: 0 });
    channel.ack(first);
    channel.nack(second);
    expect(await drain(channel, queue)).toEqual(["2*", "3"]);
  });

  test("of an unknown tag succeeds", async () => {
    expect(await (await openChannel(broker)).cancel("unknown")).toEqual({ consumerTag: "unknown" });
  });

  test.for([false, true])("in mid-flow loses no message, and none follows cancel-ok (no-ack: %s)", async (noAck) => {
    const channel = await openChannel(broker);
    const queue = await filledQueue(channel, 500);
    const raw = await openRaw(broker);
    await raw.call("basic.consume", { queue, consumerTag: "brief", noAck });
    raw.send("basic.cancel", { consumerTag: "brief" });
    let delivered = 0;
    while ((await raw.next()).name === "basic.deliver") delivered++;
    expect(await raw.sync()).toEqual([]);
    expect(delivered + (await readyCount(channel, queue))).toBe(500);
  });

  test("comes from the broker when the queue is deleted, and frees the tag", async () => {
    const channel = await openChannel(broker);
    const [queue, next] = [await declareQueue(channel), await declareQueue(channel)];
    const raw = await openRaw(broker);
    await raw.call("basic.consume", { queue, consumerTag: "mine" });
    await channel.deleteQueue(queue);
    expect(await raw.next()).toEqual({ name: "basic.cancel", channel: 1, consumerTag: "mine", noWait: true });
    expect(await raw.call("basic.consume", { queue: next, consumerTag: "mine" })).toMatchObject({
      name: "basic.consume-ok",
    });
  });

  test("is not sent to a client that lacks consumer_cancel_notify", async () => {
    const channel = await openChannel(broker);
    const queue = await declareQueue(channel);
    const raw = await openRaw(broker, { startOk: { properties: {} } });
    await raw.call("basic.consume", { queue });
    await channel.deleteQueue(queue);
    expect(await raw.sync()).toEqual([]);
  });
});

test("the no-wait forms act without answering", async () => {
  const queue = await filledQueue(await openChannel(broker), 1);
  const raw = await openRaw(broker);
  const fields = { queue, consumerTag: "quiet", noWait: true };
  expect(await raw.call("basic.consume", fields)).toMatchObject({ name: "basic.deliver", consumerTag: "quiet" });
  raw.send("basic.cancel", fields);
  expect(await raw.call("queue.declare", { queue, passive: true })).toMatchObject({ consumerCount: 0 });
  expect(await raw.sync()).toEqual([]);
});
