import { once } from "node:events";
import { statSync } from "node:fs";
import { getHeapStatistics } from "node:v8";
import { expect, onTestFinished, test, vi } from "vitest";
import { connect as connectNatively } from "../../src/client/index.ts";
import { defaultAlarmLimits } from "../../src/server/alarms.ts";
import { NoSpaceError } from "../../src/storage/backend.ts";
import { SqliteCatalog } from "../../src/storage/local/sqlite-catalog.ts";
import { connect, openChannel, openConfirmChannel, openRaw, ownBroker } from "../support/broker.ts";
import { tempFolder } from "../support/child-broker.ts";
import { eventually, store, takeAll } from "../support/durable.ts";
import { body, header, method, publish } from "../support/frames.ts";
import { drain, exists, numbered, readyCount, subscribe } from "../support/messaging.ts";
import { recordingLogger } from "../support/recording-logger.ts";
import { check, contentsOf, filesOf } from "./damage.ts";
import { MIB, smallDisk } from "./small-disk.ts";

/** A broker whose alarm the test raises and clears. */
async function withAlarm(resource) {
  const logger = recordingLogger();
  const { used_heap_size, external_memory } = getHeapStatistics();
  const memoryBytes = used_heap_size + external_memory + 256 * MIB;
  const disk = await smallDisk(400 * MIB);
  const broker = await ownBroker({ dataDir: disk.dataDir, logger, limits: { memoryBytes } });
  const hog = [];
  const set = async (isLow) => {
    logger.lines.length = 0;
    if (resource === "disk") disk.otherBytes = isLow ? 380 * MIB : 0;
    else if (isLow) hog.push(Buffer.allocUnsafeSlow(memoryBytes));
    else hog.pop();
    const message = isLow ? "publishers are blocked" : "publishers are no longer blocked";
    await eventually(() => expect(logger.lines).toContainEqual(expect.objectContaining({ message })));
  };
  return { broker, raise: () => set(true), clear: () => set(false) };
}

test.for(["disk", "memory"])("low %s blocks publishers but not consumers, and clears by itself", async (resource) => {
  const { broker, raise, clear } = await withAlarm(resource);
  const connection = await connect(broker);
  const [publisher, consumer] = [await openConfirmChannel(connection), await openChannel(connection)];
  await publisher.assertQueue("work");
  await store(publisher, "work", numbered(3));
  const bystander = await connect(broker);
  const toldBystander = vi.fn();
  bystander.on("blocked", toldBystander);

  const [[reason]] = await Promise.all([once(connection, "blocked"), raise()]);
  expect(reason).toBe(`low on ${resource}`);
  const onConfirmed = vi.fn();
  const held = store(publisher, "work", ["held 1", "held 2"]).then(onConfirmed);
  // With a prefetch of one, each delivery shows that the blocked connection's ack was read.
  await consumer.prefetch(1);
  const deliveries = await subscribe(consumer, "work");
  for (let i = 0; i < 3; i++) consumer.ack((await deliveries.take(1))[0]);
  await consumer.close();
  const watcher = await openChannel(bystander);
  expect([await readyCount(watcher, "work"), onConfirmed.mock.calls, toldBystander.mock.calls]).toEqual([0, [], []]);

  await Promise.all([once(connection, "unblocked"), clear(), held]);
  expect(await drain(watcher, "work")).toEqual(["held 1", "held 2"]);
});

test("a client that did not ask for notices is held without them, and what follows a publish waits with it", async () => {
  const { broker, raise, clear } = await withAlarm("disk");
  const raw = await openRaw(broker);
  await raw.call("queue.declare", { queue: "work" });
  await raise();
  raw.write(publish({ routingKey: "work" }, "held"), method("basic.get", { queue: "work" }));
  expect(await raw.call("channel.open", {}, 2)).toMatchObject({ name: "channel.open-ok" });
  await clear();
  expect(await raw.next()).toMatchObject({ name: "basic.get-ok", body: "held" });
});

test("large messages that an alarm interrupts are finished one at a time, and a silent sender loses its turn", async () => {
  const { broker, raise } = await withAlarm("disk");
  const watcher = await openChannel(broker);
  await watcher.assertQueue("work");
  const half = Array(16).fill(body(Buffer.alloc(100_000)));
  const begin = async () => {
    const raw = await openRaw(broker);
    raw.write(method("basic.publish", { routingKey: "work" }), header(3_200_000), ...half);
    await raw.call("channel.open", {}, 2);
    return raw;
  };
  const [silent, ...others] = [await begin(), await begin(), await begin()];
  // The turnstile's watch is the only interval that starts from here on.
  const intervals = vi.spyOn(globalThis, "setInterval");
  onTestFinished(() => intervals.mockRestore());
  await raise();
  for (const raw of others) raw.write(...half);
  for (let i = 0; i < 50; i++) expect(await readyCount(watcher, "work")).toBe(0);

  intervals.mock.calls[0][0]();
  await once(silent.socket, "close");
  await eventually(async () => expect(await readyCount(watcher, "work")).toBe(2));
});

const TWO_SYNCS = ["queue.declare", "queue.delete"].map((name) => method(name, { queue: "brief", durable: true }));

test.for([
  { when: "a publish is held", ahead: [] },
  { when: "a publish waits behind syncs", ahead: Array(20).fill(TWO_SYNCS).flat() },
])("a client that goes away while $when leaves nothing behind", async ({ ahead }) => {
  const { broker, raise } = await withAlarm("disk");
  const connection = await connect(broker);
  const channel = await openConfirmChannel(connection);
  await channel.assertQueue("work");
  await store(channel, "work", ["unacked"]);
  const raw = await openRaw(broker);
  await raw.call("queue.declare", { queue: "private", exclusive: true });
  await raw.call("basic.get", { queue: "work" });
  await raise();
  raw.write(...ahead, publish({ routingKey: "work" }, "never taken"));
  raw.socket.end();
  await eventually(async () => expect(await exists(connection, "queue", "private")).toBe(false));
  expect(await drain(await openChannel(connection), "work")).toEqual(["unacked*"]);
});

test("the default memory limit is a share of the container's", () => {
  const constrained = vi.spyOn(process, "constrainedMemory").mockReturnValue(500 * MIB);
  onTestFinished(() => constrained.mockRestore());
  expect(defaultAlarmLimits().memoryBytes).toBe(300 * MIB);
});

/** Publishes numbered messages as fast as they are confirmed, until it is stopped. */
async function flood(broker) {
  const connection = await connect(broker);
  const channel = await openConfirmChannel(connection);
  await channel.assertQueue("deep");
  const progress = { confirmed: 0, isStopped: false };
  const running = (async () => {
    while (!progress.isStopped) {
      const bodies = numbered(4).map((step) => Buffer.alloc(MIB / 2, `${progress.confirmed + Number(step)};`));
      await store(channel, "deep", bodies);
      progress.confirmed += bodies.length;
    }
  })();
  const stop = () => {
    progress.isStopped = true;
    return running;
  };
  return { connection, progress, stop };
}

/** Consumes what `flood` published, and checks that all of it comes, in order. */
async function drainFlood(broker, { progress, stop }) {
  const stopped = stop();
  const channel = await openChannel(broker);
  const seen = [];
  await channel.prefetch(8);
  await channel.consume("deep", (message) => {
    seen.push(message.content.toString("latin1", 0, message.content.indexOf(";")));
    channel.ack(message);
  });
  await stopped;
  await eventually(() => expect(seen).toEqual(numbered(progress.confirmed)));
}

test("a broker that fills its disk blocks publishers, and consuming gives the room back", async () => {
  const disk = await smallDisk(200 * MIB);
  const broker = await ownBroker({ dataDir: disk.dataDir });
  const publisher = await flood(broker);
  await once(publisher.connection, "blocked");
  await Promise.all([once(publisher.connection, "unblocked"), drainFlood(broker, publisher)]);
});

test("a disk that another program fills to the last byte needs no restart", async () => {
  const disk = await smallDisk(200 * MIB);
  const broker = await ownBroker({ dataDir: disk.dataDir, limits: { diskFreeBytes: 0 } });
  const publisher = await flood(broker);
  await eventually(() => expect(publisher.progress.confirmed).toBeGreaterThan(20));
  // Or the broker's next look at the disk could block the publisher before any write has failed.
  disk.showsOnlyAfterRefusal = true;
  disk.otherBytes = 200 * MIB;
  await once(publisher.connection, "blocked");
  expect(disk.refusals).toBeGreaterThan(0);
  disk.otherBytes = 0;
  await Promise.all([once(publisher.connection, "unblocked"), drainFlood(broker, publisher)]);
});

test("drained files give their room back even when the catalog has none to record that", async () => {
  const dataDir = tempFolder();
  const first = await ownBroker({ dataDir });
  const publisher = await openConfirmChannel(first);
  await publisher.assertQueue("work");
  await store(publisher, "work", numbered(100));
  await first.close();

  const [path] = filesOf(dataDir, "chunks");
  const commit = vi.spyOn(SqliteCatalog.prototype, "commit").mockRejectedValue(new NoSpaceError());
  onTestFinished(() => commit.mockRestore());
  const second = await ownBroker({ dataDir });
  expect(await takeAll(await openChannel(second), "work")).toHaveLength(100);
  await eventually(() => expect(statSync(path).size).toBe(0));
  await second.close();
  commit.mockRestore();
  expect(await check(dataDir)).toMatchObject({ damage: [], messageCount: 0 });
  expect(await contentsOf(dataDir, ["work"])).toMatchObject({ work: [] });
});

test("large native messages take turns, and one that is begun during an alarm waits for it to pass", async () => {
  const disk = await smallDisk(400 * MIB);
  const broker = await ownBroker({ dataDir: disk.dataDir, limits: { unfinishedBytes: MIB } });
  const connection = await connect(broker);
  const watcher = await openConfirmChannel(connection);
  await watcher.assertQueue("work");
  await store(watcher, "work", ["so that it hears of alarms"]);
  const send = async () => {
    const native = await connectNatively(broker.url);
    await (await native.createChannel()).basicPublish("", "work", Buffer.alloc(10 * MIB));
    await native.close();
  };
  await Promise.all([send(), send(), send()]);
  disk.otherBytes = 380 * MIB;
  await once(connection, "blocked");
  const held = send();
  for (let i = 0; i < 100; i++) expect(await readyCount(watcher, "work")).toBe(4);
  disk.otherBytes = 0;
  await held;
  expect(await readyCount(watcher, "work")).toBe(5);
});
