import { expect, test, vi } from "vitest";
import { ConsumerCancelledError, TimeoutError, UnroutableError } from "../../src/client/index.ts";
import { openChannel } from "../support/broker.ts";
import { eventually } from "../support/durable.ts";
import { numbered } from "../support/messaging.ts";
import { collect, countOf, drain, gate, labels, open, send, withQueue } from "./support.ts";

const fail = () => {
  throw new Error("no luck");
};

test("the prefetch is bounded by default", async () => {
  const { channel } = await withQueue();
  await send(channel, numbered(300));
  await (await collect(channel)).take(256);
  expect(await countOf(channel)).toBe(44);
});

test("a message cannot be settled twice, on another channel, or with a bare flag", async () => {
  const { connection, channel, errors } = await withQueue();
  await send(channel, numbered(3));
  const [first, second, third] = await (await collect(channel)).take(3);
  const other = await connection.createChannel();
  channel.basicAck(second, { multiple: true });
  expect(() => channel.basicAck(first)).toThrow("already settled");
  expect(() => other.basicAck(third)).toThrow("another channel");
  expect(() => channel.basicReject(third, false)).toThrow("options must be an object");
  await channel.close();
  expect([await drain(other), errors]).toEqual([["3*"], []]);
});

test("an ack from before a recover settles nothing", async () => {
  const { connection, channel, errors } = await withQueue();
  await send(channel, ["1"]);
  const { take } = await collect(channel);
  const [stale] = await take(1);
  await channel.basicRecover();
  channel.basicAck(stale);
  await channel.close();
  expect([await drain(await connection.createChannel()), errors]).toEqual([["1*"], []]);
});

test("leaving a for-await loop cancels the consumer, and gives back what it had not reached", async () => {
  const { channel } = await withQueue();
  await send(channel, numbered(4));
  const seen = [];
  for await (const message of await channel.basicConsume("q")) {
    channel.basicAck(message);
    if (seen.push(message.text()) === 2) break;
  }
  expect(await channel.queueDeclare("q")).toEqual({ name: "q", messageCount: 2, consumerCount: 0 });
  expect([seen, await drain(channel)]).toEqual([numbered(2), ["3*", "4*"]]);
});

test("a loop ends when its channel closes, and throws when its queue is deleted", async () => {
  const { connection, channel, errors } = await withQueue();
  const read = async (stream) => {
    for await (const message of stream) channel.basicAck(message);
  };
  const other = await connection.createChannel();
  await Promise.all([read(await other.basicConsume("q")), other.close()]);
  const { consumer } = await collect(channel);
  const failing = expect(read(await channel.basicConsume("q"))).rejects.toThrow(ConsumerCancelledError);
  await Promise.all([failing, channel.queueDelete("q")]);
  expect(errors).toEqual([await consumer.closed]);
});

test("work runs as many handlers as it may, and stop waits for them and their acks", async () => {
  const { connection, channel } = await withQueue();
  await send(channel, numbered(5));
  const { opened, release } = gate();
  const handler = vi.fn(() => opened);
  const worker = await channel.work("q", handler, { concurrency: 3 });
  await eventually(() => expect(handler).toHaveBeenCalledTimes(3));
  const onStopped = vi.fn();
  const stopped = worker.stop().then(onStopped);
  expect([await countOf(channel), onStopped.mock.calls]).toEqual([2, []]);
  release();
  await stopped;
  await channel.close();
  expect([handler.mock.calls.length, await drain(await connection.createChannel())]).toEqual([3, ["4", "5"]]);
});

test.for(["work", "basicConsume"])("a failure in %s is reported, and retried with back-off", async (method) => {
  const { broker, channel, errors } = await withQueue({}, { clock: "manual" });
  const seen = [];
  await channel[method]("q", async (message) => {
    seen.push(`${message.text()} ${message.attempt}`);
    if (message.text() === "bad" && message.attempt < 3) fail();
    channel.basicAck(message);
  });
  const after = async (ms) => {
    await broker.advance(ms);
    for (let trips = 0; trips < 3; trips++) await countOf(channel);
    return seen.splice(0);
  };
  await send(channel, ["bad", "good"]);
  expect(await after(0)).toEqual(["bad 1", "good 1"]);
  expect([await after(199), await after(1), await after(399), await after(1)]).toEqual([[], ["bad 2"], [], ["bad 3"]]);
  expect(await after(100_000)).toEqual([]);
  expect(errors.map(({ name, cause }) => `${name} ${cause.message}`)).toEqual(Array(2).fill("HandlerError no luck"));
});

test.for(["classic", "quorum", "stream"])("work never drops a failing message of a %s queue", async (type) => {
  const { channel } = await withQueue({ type });
  const onError = vi.fn();
  const done = gate();
  await channel.work("q", () => (onError.mock.calls.length < 25 ? fail() : done.release()), {
    backoff: { maxMs: 1 },
    onError,
  });
  await send(channel, ["1"]);
  await done.opened;
  expect(onError).toHaveBeenCalledTimes(25);
});

test("a queue's own retry policy and delivery limit apply to work", async () => {
  const deadLetter = { exchange: "", routingKey: "dead" };
  const { channel, errors } = await withQueue({ retry: { minMs: 1 }, deliveryLimit: 2, deadLetter });
  await channel.queueDeclare("dead");
  await channel.work("q", fail, { backoff: { minMs: 3_600_000 } });
  await send(channel, ["1"]);
  expect([labels(await (await collect(channel, {}, "dead")).take(1)), errors.length]).toEqual([["1"], 3]);
});

test("a channel that the broker closes over a consumer timeout is opened again", async () => {
  const { broker, channel, errors } = await withQueue({ consumerTimeoutMs: 1000 }, { clock: "manual" });
  const { take } = await collect(channel);
  await send(channel, ["1"]);
  await take(1);
  await broker.advance(1001);
  expect([labels(await take(1)), errors.map(({ code }) => code)]).toEqual([["1*"], [406]]);
});

test("each request gets its own reply, in whatever order they come", async () => {
  const { broker, channel } = await withQueue();
  const server = (await open(broker.url)).channel;
  const { take } = await collect(server, { autoAck: true });
  const replies = Promise.all(numbered(20).map((body) => channel.request("", "q", body)));
  for (const request of (await take(20)).reverse()) await server.reply(request, request.body);
  expect(labels(await replies)).toEqual(numbered(20));
});

test("a server that speaks AMQP can reply", async () => {
  const { broker, channel } = await withQueue();
  const amqp = await openChannel(broker);
  await amqp.consume("q", ({ properties: { replyTo, correlationId } }) => {
    amqp.sendToQueue(replyTo, Buffer.from("pong"), { correlationId });
  });
  expect((await channel.request("", "q", "ping")).text()).toBe("pong");
});

test("a request rejects when it times out, is aborted, is unroutable or loses its channel", async () => {
  const { channel } = await withQueue();
  await expect(channel.request("", "q", "", { timeoutMs: 1 })).rejects.toThrow(TimeoutError);
  await expect(channel.request("", "nowhere", "")).rejects.toThrow(UnroutableError);
  await expect(channel.request("", "q", "", { signal: AbortSignal.abort("early") })).rejects.toBe("early");
  const controller = new AbortController();
  const aborted = channel.request("", "q", "", { signal: controller.signal });
  controller.abort("late");
  await expect(aborted).rejects.toBe("late");
  await Promise.all([expect(channel.request("", "q", "")).rejects.toThrow("closed"), channel.close()]);
});
