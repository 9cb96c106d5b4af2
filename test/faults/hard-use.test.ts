import { once } from "node:events";
import { expect, test } from "vitest";
import { connect, dialRaw, openChannel, openConfirmChannel, openRaw, ownBroker } from "../support/broker.ts";
import { eventually, store } from "../support/durable.ts";
import { body, bytes, header, method, PROTOCOL_HEADER, publish } from "../support/frames.ts";
import { drain, exists, filledQueue, labels, numbered, readyCount, subscribe } from "../support/messaging.ts";
import { recordingLogger } from "../support/recording-logger.ts";

const BULKY = Buffer.alloc(120_000);
/** Several times what the kernel's socket buffers hold. */
const BULKY_COUNT = 400;

/** A queue's length once it has stopped changing. */
async function steadyCount(channel, queue) {
  let count = -1;
  for (let same = 0; same < 30; ) {
    const now = await readyCount(channel, queue);
    same = now === count ? same + 1 : 0;
    count = now;
  }
  return count;
}

test.for([
  { name: "a consumer", request: method("basic.consume", { queue: "deep", noAck: true }) },
  {
    name: "a run of gets",
    request: bytes(...Array(BULKY_COUNT).fill(method("basic.get", { queue: "deep", noAck: true }))),
  },
])("$name that is not read leaves the backlog in the queue, and gets it all later", async ({ request }) => {
  const broker = await ownBroker();
  const channel = await openConfirmChannel(broker);
  await channel.assertQueue("deep");
  await store(channel, "deep", Array(BULKY_COUNT).fill(BULKY));
  const raw = await openRaw(broker);
  raw.socket.pause();
  raw.write(request);
  await eventually(async () => expect(await readyCount(channel, "deep")).toBeLessThan(BULKY_COUNT));
  expect(await steadyCount(channel, "deep")).toBeGreaterThan(BULKY_COUNT / 2);
  raw.socket.resume();
  for (let taken = 0; taken < BULKY_COUNT; ) if ((await raw.next()).body) taken++;
});

test("a client that is dropped in the middle of a run of gets it does not read loses none of the rest", async () => {
  const broker = await ownBroker();
  const connection = await connect(broker);
  const channel = await openConfirmChannel(connection);
  await channel.assertQueue("deep");
  await store(channel, "deep", Array(BULKY_COUNT).fill(BULKY));
  const raw = await openRaw(broker);
  await raw.call("queue.declare", { queue: "private", exclusive: true });
  raw.socket.pause();
  raw.write(...Array(BULKY_COUNT).fill(method("basic.get", { queue: "deep", noAck: true })));
  await eventually(async () => expect(await readyCount(channel, "deep")).toBeLessThan(BULKY_COUNT));
  raw.socket.destroy();
  await eventually(async () => expect(await exists(connection, "queue", "private")).toBe(false));
  expect(await readyCount(channel, "deep")).toBeGreaterThan(BULKY_COUNT / 2);
});

test("unlimited prefetch stops at the channel's limit, and goes on with each ack", async () => {
  const channel = await openChannel(await ownBroker({ limits: { unackedPerChannel: 100 } }));
  const queue = await filledQueue(channel, 1000);
  const consumer = await subscribe(channel, queue);
  const [first] = await consumer.take(100);
  expect(await readyCount(channel, queue)).toBe(900);
  channel.ack(first);
  expect(labels(await consumer.take(1))).toEqual(["101"]);
  expect(await readyCount(channel, queue)).toBe(899);
});

test("a transaction that outgrows its limit is dropped whole, its acks too", async () => {
  const broker = await ownBroker({ limits: { transactionBytes: 1_000_000 } });
  const channel = await openChannel(broker);
  const queue = await filledQueue(channel, 1);
  const raw = await openRaw(broker);
  raw.write(method("tx.select"), method("basic.get", { queue }), method("basic.ack", { deliveryTag: 1 }));
  raw.write(...Array(10_000).fill(publish({ routingKey: queue })), method("tx.commit"));
  expect(await raw.closure()).toMatchObject({ name: "channel.close", code: 406 });
  expect(await drain(channel, queue)).toEqual(["1*"]);
});

test("a publisher that never reads its confirms and returns is not read from either, until it does", async () => {
  const broker = await ownBroker();
  const channel = await openChannel(broker);
  await channel.assertQueue("progress");
  const raw = await openRaw(broker);
  await raw.call("confirm.select");
  raw.socket.pause();
  const step = bytes(publish({ routingKey: "progress" }), publish({ routingKey: "nowhere", mandatory: true }, BULKY));
  raw.write(...Array(BULKY_COUNT).fill(step));
  expect(await steadyCount(channel, "progress")).toBeLessThan(BULKY_COUNT / 2);
  raw.socket.resume();
  while ((await raw.next()).deliveryTag !== 2 * BULKY_COUNT);
  expect(await readyCount(channel, "progress")).toBe(BULKY_COUNT);
});

test("messages that are begun on many channels and never finished are refused past a limit", async () => {
  const raw = await openRaw(await ownBroker({ limits: { unfinishedBytes: 300_000, messageBytes: 200_000 } }));
  const begin = (id) =>
    bytes(method("basic.publish", {}, id), header(BULKY.length + 1, undefined, id), body(BULKY, id));
  for (const id of [2, 3, 4]) await raw.call("channel.open", {}, id);
  // What is finished, or ends with its channel, no longer counts.
  for (let i = 0; i < 5; i++) raw.write(begin(2), begin(3), body("x", 2), body("x", 3));
  raw.write(begin(2), begin(3));
  await raw.sync();
  raw.write(begin(4));
  expect(await raw.closure()).toMatchObject({ channel: 4, code: 406, text: expect.stringContaining("300000") });
  raw.write(body("x", 2), begin(2));
  await raw.sync();
});

test("large messages on many connections that pass the limit together wait their turn, and all arrive", async () => {
  const broker = await ownBroker({ limits: { unfinishedBytes: 1_000_000 } });
  const watcher = await openChannel(broker);
  await watcher.assertQueue("work");
  const half = Array(16).fill(body(Buffer.alloc(100_000)));
  const start = [method("basic.publish", { routingKey: "work" }), header(3_200_000), ...half];
  const [slow, ...others] = await Promise.all(numbered(4).map(() => openRaw(broker)));
  slow.write(...start);
  await slow.call("channel.open", {}, 2);
  for (const raw of others) raw.write(...start, ...half);
  await store(await openConfirmChannel(broker), "work", ["small"]);
  expect(await steadyCount(watcher, "work")).toBe(1);
  slow.write(...half);
  await eventually(async () => expect(await readyCount(watcher, "work")).toBe(5));
});

test("connections that are half open or dropped at any point leave no queue, consumer, timer or socket", async () => {
  const broker = await ownBroker();
  const connection = await connect(broker);
  const channel = await openChannel(connection);
  const queue = await filledQueue(channel, 50, { arguments: { "x-consumer-timeout": 600_000 } });
  const countOf = (kind) => process.getActiveResourcesInfo().filter((each) => each === kind).length;
  const [sockets, timers] = [countOf("TCPSocketWrap"), countOf("Timeout")];
  const stages = [
    (raw) => once(raw.socket, "connect"),
    (raw) => new Promise((sent) => raw.socket.write(PROTOCOL_HEADER.subarray(0, 5), sent)),
    (raw) => raw.login(),
    async (raw, id) => {
      await raw.open({ tuneOk: { heartbeat: 60 } });
      raw.write(method("queue.declare", { queue: `own-${id}`, exclusive: true }));
      raw.write(method("queue.declare", { queue: `auto-${id}`, autoDelete: true }), method("basic.consume"));
      raw.write(method("basic.consume", { queue }), method("tx.select"), publish({ routingKey: queue }, "uncommitted"));
      await raw.sync();
      raw.write(method("basic.publish", { routingKey: queue }), header(1_000_000), body("unfinished"));
    },
  ];
  const endings = ["end", "destroy", "resetAndDestroy"];
  for (let wave = 0; wave < 10; wave++) {
    const visit = async (_, index) => {
      const raw = dialRaw(broker);
      await stages[index % 4](raw, `${wave}-${index}`);
      raw.socket[endings[index % 3]]();
    };
    await Promise.all(Array.from({ length: 48 }, visit));
  }

  await eventually(() => expect(countOf("TCPSocketWrap")).toBeLessThanOrEqual(sockets));
  // The test runner's own timers come and go.
  await eventually(() => expect(countOf("Timeout")).toBeLessThanOrEqual(timers + 3));
  await eventually(async () => expect(await channel.checkQueue(queue)).toMatchObject({ consumerCount: 0 }));
  expect(await drain(channel, queue)).toEqual(numbered(50).map((label) => `${label}*`));
  for (const name of ["own", "auto"].flatMap((kind) => [3, 7, 11].map((index) => `${kind}-9-${index}`))) {
    expect(await exists(connection, "queue", name), name).toBe(false);
  }
});

test.for([
  { when: "routing a publish", frames: publish({ exchange: "buggy" }, "x") },
  {
    when: "routing a publish in pieces",
    frames: bytes(method("basic.publish", { exchange: "buggy" }), header(2), body("x"), body("y")),
  },
  { when: "binding", frames: method("queue.bind", { queue: "work", exchange: "buggy", routingKey: "bug" }) },
])("a bug while $when closes that connection with 541, is logged, and loses nothing", async ({ frames }) => {
  const logger = recordingLogger();
  const bug = new TypeError("a detail that is for the log alone");
  const fail = () => {
    throw bug;
  };
  const exchangeTypes = { "x-buggy": () => ({ bind: ({ key }) => key && fail(), unbind() {}, route: fail }) };
  const broker = await ownBroker({ logger, exchangeTypes });
  const channel = await openConfirmChannel(broker);
  await channel.assertExchange("buggy", "x-buggy");
  await channel.assertQueue("work");
  await channel.bindQueue("work", "buggy", "");
  await store(channel, "work", ["unacked"]);
  const raw = await openRaw(broker);
  raw.write(method("basic.get", { queue: "work" }), frames);
  const closure = await raw.closure();
  expect(closure).toMatchObject({ name: "connection.close", code: 541 });
  expect(closure.text).not.toContain(bug.message);
  expect(logger.lines.filter(({ level }) => level === "error")).toMatchObject([{ err: bug }]);
  await store(channel, "work", ["later"]);
  expect(await drain(channel, "work")).toEqual(["unacked*", "later"]);
});
