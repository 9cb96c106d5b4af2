import { expect, test } from "vitest";
import { ClosedError, ConnectionLostError } from "../../src/client/index.ts";
import { serveChild, tempFolder } from "../support/child-broker.ts";
import { eventually } from "../support/durable.ts";
import { collect, countOf, drain, embedded, labels, open, relayTo, send, withQueue } from "./support.ts";

/** A client behind a relay, and `direct`, a channel that no fault touches. */
async function behindRelay(queueOptions = {}, options = {}) {
  const { broker, channel: direct } = await withQueue(queueOptions);
  const relay = await relayTo(broker);
  const client = await open(relay.url, options);
  const reconnect = () => Promise.all([client.next("reconnect"), relay.cut()]);
  return { ...client, relay, direct, reconnect };
}

test("nothing confirmed is lost when the broker is killed under a publisher and a worker", async () => {
  const dataDir = tempFolder();
  let broker = await serveChild("--data-dir", dataDir);
  // Any other socket may be given the port of a killed broker, so the next one takes a new port.
  const relay = await relayTo(broker);
  const { channel, errors } = await open(relay.url, { offlineTimeoutMs: 60_000 });
  await channel.queueDeclare("q");
  await channel.queueDeclare("once", { deduplication: true });
  const handled = new Set();
  await channel.work("q", (message) => handled.add(message.json()), { concurrency: 8 });
  let [published, confirmed, isRunning] = [0, 0, true];
  const loops = Array.from({ length: 50 }, async () => {
    while (isRunning) {
      const body = String(published++);
      await Promise.all([send(channel, [body]), send(channel, [body], { deduplicationId: body }, "once")]);
      confirmed++;
    }
  });
  const progress = (goal) => eventually(() => expect(confirmed).toBeGreaterThan(goal));
  for (let kills = 0; kills < 2; kills++) {
    await progress(confirmed + 500);
    relay.isDown = true;
    await broker.kill();
    broker = await serveChild("--data-dir", dataDir);
    Object.assign(relay, { target: broker, isDown: false });
  }
  await progress(confirmed + 500);
  isRunning = false;
  await Promise.all(loops);
  await eventually(() => expect(handled.size).toBe(confirmed));
  expect([await countOf(channel, "once"), errors]).toEqual([confirmed, []]);
});

test("it moves to the next host, and makes its topology and consumers there", async () => {
  const [first, second] = [await embedded(), await embedded()];
  const { channel, next, errors } = await open([first.url, second.url]);
  await channel.exchangeDeclare("events", "topic");
  const { name } = await channel.queueDeclare();
  await channel.queueBind(name, "events", "kept");
  await channel.queueBind(name, "events", "unbound");
  await channel.queueUnbind(name, "events", "unbound");
  await channel.queueDeclare("deleted");
  await channel.queueDelete("deleted");
  await channel.basicQos(1, { global: true });
  const { take } = await collect(channel, {}, name);
  await Promise.all([next("reconnect"), first.close()]);

  await Promise.all(["1", "2"].map((body) => channel.basicPublish("events", "kept", body)));
  await expect(channel.basicPublish("events", "unbound", "")).rejects.toThrow("NO_ROUTE");
  await expect(countOf(channel, "deleted")).rejects.toThrow("NOT_FOUND");
  expect([labels(await take(1)), await countOf(channel, name), errors]).toEqual([["1"], 1, []]);
});

test.for([
  { deduplication: false, held: ["1", "1", "2", "3"] },
  { deduplication: true, held: ["1", "2", "3"] },
])("unconfirmed publishes are resent in order (deduplication: $deduplication)", async ({ deduplication, held }) => {
  const { channel, relay, direct, next } = await behindRelay({ deduplication });
  const publish = (body) => send(channel, [body], { deduplicationId: body });
  relay.losesReplies = true;
  const confirms = [publish("1")];
  await eventually(async () => expect(await countOf(direct)).toBe(1));
  relay.losesRequests = true;
  confirms.push(publish("2"));
  await Promise.all([next("disconnect"), relay.cut()]);
  await Promise.all([...confirms, publish("3")]);
  expect(await drain(direct)).toEqual(held);
});

test("an ack from before a reconnect does not settle the message that has its tag now", async () => {
  const { channel, direct, reconnect, errors } = await behindRelay({ maxPriority: 1 });
  await send(direct, ["old"]);
  const stale = await channel.basicGet("q");
  await reconnect();
  await send(direct, ["new"], { priority: 1 });
  expect((await channel.basicGet("q")).text()).toBe("new");
  channel.basicAck(stale);
  await channel.close();
  await eventually(async () => expect(await countOf(direct)).toBe(2));
  expect([await drain(direct), errors]).toEqual([["new*", "old*"], []]);
});

test("a call that must not be repeated rejects, and so does a request", async () => {
  const { channel, relay, reconnect } = await behindRelay();
  relay.losesRequests = true;
  relay.reads.length = 0;
  const calls = [channel.queuePurge("q"), channel.basicGet("q"), channel.request("", "q", ""), countOf(channel)];
  const outcomes = Promise.allSettled(calls);
  await eventually(() => expect(relay.reads).not.toEqual([]));
  await reconnect();
  const lost = "ConnectionLostError";
  expect((await outcomes).map(({ reason }) => reason?.name)).toEqual([lost, lost, lost, undefined]);
});

test("half of a transaction is never committed", async () => {
  const { channel, direct, reconnect } = await behindRelay();
  await channel.txSelect();
  await send(channel, ["first half"]);
  await reconnect();
  await send(channel, ["second half"]);
  await expect(channel.txCommit()).rejects.toThrow(ConnectionLostError);
  await send(channel, ["whole"]);
  expect(await countOf(direct)).toBe(0);
  await channel.txCommit();
  expect(await drain(direct)).toEqual(["whole"]);
});

test("a stream's consumer misses nothing and repeats nothing", async () => {
  const { channel, relay, direct, reconnect } = await behindRelay({ type: "stream" });
  await send(direct, ["before"]);
  const { take } = await collect(channel);
  for (const body of ["1", "2"]) {
    relay.losesReplies = true;
    await send(direct, [body]);
    await reconnect();
    expect(labels(await take(1))).toEqual([body]);
  }
});

test("a silent connection is found by heartbeats, and its exclusive queue is made again", async () => {
  const { channel, relay, next, errors } = await behindRelay({}, { heartbeatSeconds: 1 });
  const { name } = await channel.queueDeclare();
  const { take } = await collect(channel, { exclusive: true }, name);
  Object.assign(relay, { losesReplies: true, losesRequests: true });
  await next("disconnect");
  Object.assign(relay, { losesReplies: false, losesRequests: false });
  await send(channel, ["1"], {}, name);
  expect([labels(await take(1)), errors]).toEqual([["1"], []]);
});

test("calls give up after a long outage, and the connection still comes back", async () => {
  const { channel, relay, next } = await behindRelay({}, { offlineTimeoutMs: 100 });
  relay.isDown = true;
  await Promise.all([next("disconnect"), relay.cut()]);
  await expect(send(channel, ["given up"])).rejects.toThrow("out of reach for too long");
  relay.isDown = false;
  await next("reconnect");
  await send(channel, ["1"]);
  expect(await drain(channel)).toEqual(["1"]);
});

test("closing during an outage leaves no promise hanging", async () => {
  const { connection, channel, relay, next } = await behindRelay({}, { closeTimeoutMs: 50 });
  const worker = await channel.work("q", () => {});
  const reading = (await channel.basicConsume("q"))[Symbol.asyncIterator]().next();
  relay.isDown = true;
  await Promise.all([next("disconnect"), relay.cut()]);
  const calls = [send(channel, ["1"]), channel.request("", "q", ""), connection.createChannel(), collect(channel)];
  const [outcomes] = await Promise.all([Promise.allSettled(calls), connection.close()]);
  expect(outcomes.map(({ reason }) => reason?.name)).toEqual(Array(4).fill("ClosedError"));
  expect([(await reading).done, await worker.closed]).toEqual([true, undefined]);
});

test("without reconnect, a lost connection is closed", async () => {
  const { connection, channel, relay } = await behindRelay({}, { reconnect: false });
  const { consumer } = await collect(channel);
  relay.cut();
  expect(await connection.closed).toBeInstanceOf(ConnectionLostError);
  expect(await consumer.closed).toBeInstanceOf(ClosedError);
  await expect(send(channel, ["1"])).rejects.toThrow(ClosedError);
});
