import { describe, expect, test } from "vitest";
import { connect, openChannel, openRaw, sharedBroker } from "../support/broker.ts";
import { body, header, method, publish } from "../support/frames.ts";
import { declareQueue, drain, filledQueue, getMany, labels, subscribe } from "../support/messaging.ts";
import { MISSING, testRefusals } from "../support/refusals.ts";

const broker = sharedBroker();
const FAILING = method("queue.declare", { queue: MISSING, passive: true });

testRefusals(broker, [
  { name: "an open channel", send: ["channel.open"], code: 504, text: "CHANNEL_ERROR - second 'channel.open' seen" },
  { name: "a pause", send: ["channel.flow", { active: false }], code: 540, text: "NOT_IMPLEMENTED - active=false" },
]);

test("channel.flow confirms that the channel is active", async () => {
  const raw = await openRaw(broker);
  expect(await raw.call("channel.flow", { active: true })).toEqual({
    name: "channel.flow-ok",
    channel: 1,
    active: true,
  });
});

test("channels may be opened in any order, up to channel-max", async () => {
  const raw = await openRaw(broker);
  for (const channel of [2047, 256, 2]) {
    expect(await raw.call("channel.open", {}, channel)).toEqual({ name: "channel.open-ok", channel });
  }
});

test("a reopened channel remembers nothing", async () => {
  const queue = await filledQueue(await openChannel(broker), 2);
  const raw = await openRaw(broker);
  await raw.call("basic.get", { queue, noAck: true });
  await raw.call("tx.select");
  expect(await raw.call("channel.close")).toEqual({ name: "channel.close-ok", channel: 1 });
  await raw.call("channel.open");
  expect(await raw.call("confirm.select")).toMatchObject({ name: "confirm.select-ok" });
  expect(await raw.call("basic.get", { queue })).toMatchObject({ deliveryTag: 1, body: "2" });
});

test("the messages of several channels may interleave frame by frame", async () => {
  const channel = await openChannel(broker);
  const queues = [await declareQueue(channel), await declareQueue(channel)];
  const raw = await openRaw(broker);
  await raw.call("channel.open", {}, 2);
  raw.write(
    method("basic.publish", { routingKey: queues[0] }, 1),
    method("basic.publish", { routingKey: queues[1] }, 2),
  );
  raw.write(header(3, undefined, 2), header(3, undefined, 1), body("o", 1), body("tw", 2), body("ne", 1), body("o", 2));
  expect(await raw.call("basic.get", { queue: queues[0] }, 1)).toMatchObject({ channel: 1, body: "one" });
  expect(await raw.call("basic.get", { queue: queues[1] }, 2)).toMatchObject({ channel: 2, body: "two" });
});

test("pipelined methods are answered in order", async () => {
  const queue = await declareQueue(await openChannel(broker), { durable: true });
  const raw = await openRaw(broker);
  const names = [
    "queue.declare",
    "queue.bind",
    "basic.qos",
    "queue.purge",
    "queue.unbind",
    "queue.delete",
    "channel.close",
  ];
  raw.write(...names.map((name) => method(name, { queue, durable: true, exchange: "amq.direct", routingKey: queue })));
  for (const name of names) await raw.expect(`${name}-ok`);
});

describe("a channel error", () => {
  test("does not disturb the other channels", async () => {
    const connection = await connect(broker);
    const [healthy, failing] = [await openChannel(connection), await openChannel(connection)];
    const queue = await filledQueue(healthy, 1);
    const consumer = await subscribe(healthy, queue);
    const [held] = await consumer.take(1);
    await expect(failing.checkQueue(MISSING)).rejects.toMatchObject({ code: 404 });
    healthy.ack(held);
    healthy.sendToQueue(queue, Buffer.from("2"));
    expect(labels(await consumer.take(1))).toEqual(["2"]);
  });

  test("makes the broker ignore the channel until close-ok", async () => {
    const queue = await declareQueue(await openChannel(broker));
    const raw = await openRaw(broker);
    raw.write(FAILING, publish({ routingKey: queue }, "ignored"), method("queue.delete", { queue }));
    await raw.expect("channel.close");
    raw.write(method("channel.close-ok"), method("channel.open"));
    await raw.expect("channel.open-ok");
    expect(await raw.call("basic.get", { queue })).toMatchObject({ name: "basic.get-empty" });
  });

  test("may cross the client's own close", async () => {
    const raw = await openRaw(broker);
    raw.write(FAILING, method("channel.close"));
    await raw.expect("channel.close");
    await raw.expect("channel.close-ok");
    raw.send("channel.close-ok");
    expect(await raw.call("channel.open")).toMatchObject({ name: "channel.open-ok" });
  });

  test("cuts a reply text that would not fit", async () => {
    const raw = await openRaw(broker);
    const { code, text } = await raw.call("queue.declare", { queue: "n".repeat(255), passive: true });
    expect({ code, text }).toEqual({ code: 404, text: expect.stringMatching(/^NOT_FOUND - no queue 'n{200}/) });
  });
});

describe("consumers are removed, and unacked messages requeued in their order, when", () => {
  test.for([
    { name: "the client closes the channel", end: (raw) => raw.send("channel.close") },
    { name: "the broker closes the channel", end: (raw) => raw.write(FAILING) },
    { name: "the client closes the connection", end: (raw) => raw.send("connection.close") },
    { name: "the broker closes the connection", end: (raw) => raw.send("channel.open") },
    { name: "the socket ends", end: (raw) => raw.socket.end() },
    { name: "the socket is reset", end: (raw) => raw.socket.resetAndDestroy() },
  ])("$name", async ({ end }) => {
    const channel = await openChannel(broker);
    const queue = await filledQueue(channel, 6);
    const raw = await openRaw(broker);
    await raw.call("basic.get", { queue, noAck: true });
    await raw.call("basic.get", { queue });
    await raw.call("basic.qos", { prefetchCount: 3 });
    await raw.call("basic.consume", { queue });
    for (let count = 0; count < 3; count++) await raw.expect("basic.deliver");
    end(raw);
    await expect.poll(() => channel.checkQueue(queue)).toMatchObject({ messageCount: 5, consumerCount: 0 });
    expect(await drain(channel, queue)).toEqual(["2*", "3*", "4*", "5*", "6"]);
  });

  test("channels that took turns close one after the other", async () => {
    const connection = await connect(broker);
    const [observer, odd, even] = await Promise.all([1, 2, 3].map(() => openChannel(connection)));
    const queue = await filledQueue(observer, 5);
    for (const channel of [odd, even, odd, even]) await getMany(channel, queue, 1);
    await odd.close();
    await even.close();
    await expect.poll(() => observer.checkQueue(queue)).toMatchObject({ messageCount: 5 });
    expect(await drain(observer, queue)).toEqual(["1*", "2*", "3*", "4*", "5"]);
  });
});
