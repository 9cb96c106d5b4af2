import { describe, expect, test } from "vitest";
import { LogKind, State } from "../../src/broker/store.ts";
import { type Budgets, DEFAULT_BUDGETS } from "../../src/storage/budgets.ts";
import { localBackend } from "../../src/storage/local/local-backend.ts";
import { CHUNK_NAMES } from "../../src/storage/local/local-chunks.ts";
import { Shard } from "../../src/storage/shard.ts";
import { encodeLetter, idOf, isIntact } from "../simulator/letters.ts";
import { Catalog } from "../simulator/machine/catalog.ts";
import { Disk } from "../simulator/machine/disk.ts";
import { EventLoop } from "../simulator/machine/event-loop.ts";
import { Random } from "../simulator/random.ts";
import { Report } from "../simulator/report.ts";

const KIB = 1024;
const OWNER = { label: "a queue", marksOf: () => undefined, onLost: () => expect.unreachable() };

/** A store on the simulator's disk and clock, where seconds of upkeep take no time. */
async function simulatedStore(changed: Partial<Budgets> = {}) {
  const [random, report] = [new Random(1), new Report()];
  const clock = new EventLoop(random, report);
  const files = new Disk(clock, random, report);
  const catalog = new Catalog(files, random);
  const budgets = { ...DEFAULT_BUDGETS, ...changed };
  const logger = { info() {}, warn() {}, error: (_, message) => report.fail(message) };
  const onFailure = (error) => report.fail(error.message, error);
  const letters = [];
  const complete = async (work) => {
    let isSettled = false;
    const outcome = work.finally(() => {
      isSettled = true;
    });
    await clock.runUntil("the store", () => isSettled);
    return outcome;
  };
  const open = () => {
    const backend = localBackend({ files, catalog, logger, budgets });
    return complete(Shard.open({ backend, clock, logger, budgets, onFailure }));
  };
  let shard = await open();
  shard.start();
  const logOf = (definitionId, kind = LogKind.messages) => shard.openLog({ definitionId, kind, owner: OWNER });

  return {
    logOf,
    define: (count) => Array.from({ length: count }, () => shard.define("{}")),
    journalBytes: () => shard.journal.openBytes,
    /** Syncs, and returns how much that added to the journal. */
    async sync() {
      const before = shard.journal.unmarkedBytes;
      await complete(shard.journal.synced());
      return shard.journal.unmarkedBytes - before;
    },
    chunkSizes: () => CHUNK_NAMES.among([...files.names.keys()]).map((id) => files.names.get(CHUNK_NAMES.of(id)).size),
    pass: (durationMs) => clock.runFor(durationMs),
    message(bodyBytes) {
      letters.push({ id: letters.length, exchange: "", routingKey: "", bodyBytes, isPersistent: true, priority: 0 });
      return encodeLetter(letters.at(-1), clock.nowMs());
    },
    async checkpoint() {
      shard.requestCheckpoint();
      await clock.runUntil("a checkpoint", () => !shard.isBusy);
    },
    async cutPower() {
      await complete(shard.journal.synced());
      clock.reboot(0);
      files.cutPower();
      catalog.cutPower();
      shard = await open();
    },
    /** The ids of a log's messages, each of which must be intact. */
    async read(log) {
      const ids = [];
      for (let seq = log.nextLive(0); seq < log.nextSeq; seq = log.nextLive(seq + 1)) {
        if (!log.peek(seq)) await complete(log.load((want) => want(seq)));
        ids.push(idOf(log.peek(seq)));
        expect(isIntact(log.peek(seq), letters[ids.at(-1)])).toBe(true);
      }
      return ids;
    },
  };
}

const sum = (numbers) => numbers.reduce((total, each) => total + each, 0);
const upTo = (count) => Array.from({ length: count }, (_, index) => index);

describe("a message of many queues is still stored once after", () => {
  test.for([
    { name: "small files are merged", bodyBytes: 40 * KIB, rounds: 20 },
    { name: "small chunks are merged", bodyBytes: 20 * KIB, rounds: 9 },
  ])("$name", async ({ bodyBytes, rounds }) => {
    const store = await simulatedStore();
    const queues = store.define(50);
    for (const _ of upTo(rounds)) {
      const message = store.message(bodyBytes);
      for (const id of queues) store.logOf(id).append(message, State.ready);
      await store.checkpoint();
    }
    await store.pass(5000);
    expect(store.chunkSizes().length).toBeLessThan(rounds);
    expect(sum(store.chunkSizes())).toBeLessThan(1.1 * rounds * bodyBytes);
    await store.cutPower();
    for (const id of queues) expect(await store.read(store.logOf(id))).toEqual(upTo(rounds));
  });
});

describe("messages that go straight to a consumer", () => {
  const OUT = State.out | State.delivered;

  test("are not written if they are settled in their own batch, and the others survive in order", async () => {
    const store = await simulatedStore();
    const [first, second] = store.define(2);
    for (const _ of upTo(10)) {
      const message = store.message(100 * KIB);
      for (const id of [first, second]) store.logOf(id).append(message, OUT);
    }
    for (const seq of [9, 0, 2, 3, 4, 6, 7, 8]) store.logOf(first).settle(seq);
    for (const seq of [0, 1, 2, 3, 4, 6, 8, 9]) store.logOf(second).settle(seq);
    expect(await store.sync()).toBeLessThan(310 * KIB);
    await store.cutPower();
    expect(await store.read(store.logOf(first))).toEqual([1, 5]);
    expect(await store.read(store.logOf(second))).toEqual([5, 7]);

    // The settles of those that were left out are still in the journal, so their numbers are not used again.
    expect(store.logOf(first).append(store.message(KIB), OUT)).toBe(10);
    await store.cutPower();
    expect(await store.read(store.logOf(first))).toEqual([1, 5, 10]);
  });

  test("come before later messages and their own delivery counts", async () => {
    const store = await simulatedStore();
    const [id] = store.define(1);
    store.logOf(id).append(store.message(KIB), OUT);
    store.logOf(id).append(store.message(KIB), State.ready);
    store.logOf(id).append(store.message(KIB), OUT);
    store.logOf(id).recordAttempts(2, { count: 3, dueMs: 0 });
    await store.cutPower();
    expect(await store.read(store.logOf(id))).toEqual([0, 1, 2]);
    expect(store.logOf(id).attemptsOf(2)).toEqual({ count: 3, dueMs: 0 });
  });
});

test("a message of many deduplicating queues is journaled once", async () => {
  const store = await simulatedStore();
  const queues = store.define(20);
  const message = store.message(100 * KIB);
  for (const id of queues) {
    store.logOf(id).append(message, State.ready);
    store.logOf(id, LogKind.keys).append(store.message(10), State.ready);
  }
  expect(store.journalBytes()).toBeLessThan(110 * KIB);
  await store.cutPower();
  for (const [index, id] of queues.entries()) {
    expect(await store.read(store.logOf(id))).toEqual([0]);
    expect(await store.read(store.logOf(id, LogKind.keys))).toEqual([index + 1]);
  }
});

test("small messages that stay do not pin the large ones between them", async () => {
  const store = await simulatedStore();
  const log = store.logOf(store.define(1)[0]);
  const isLarge = (seq) => seq % 4 === 3;
  for (const seq of upTo(80)) log.append(store.message(isLarge(seq) ? 200 * KIB : 10), State.ready);
  await store.checkpoint();
  for (const seq of upTo(80).filter(isLarge)) log.settle(seq);
  await store.pass(6000);
  expect(sum(store.chunkSizes())).toBeLessThan(10 * KIB);
  expect(await store.read(log)).toEqual(upTo(80).filter((seq) => !isLarge(seq)));
});

test("large messages that stay are not copied for the sake of the small ones between them", async () => {
  const store = await simulatedStore();
  const log = store.logOf(store.define(1)[0]);
  for (const seq of upTo(20)) log.append(store.message(seq % 4 === 3 ? 10 : 200 * KIB), State.ready);
  await store.checkpoint();
  const before = store.chunkSizes();
  for (const seq of upTo(20)) if (seq % 4 === 3) log.settle(seq);
  await store.pass(6000);
  expect(store.chunkSizes()).toEqual(before);
});

test("a checkpoint too large for one file's offsets is written to several", async () => {
  const store = await simulatedStore({ chunkFileBytes: 300 * KIB, segmentSlots: 2 });
  const [id] = store.define(1);
  for (const _ of upTo(20)) store.logOf(id).append(store.message(100 * KIB), State.ready);
  await store.checkpoint();
  expect(Math.max(...store.chunkSizes())).toBeLessThan(500 * KIB);
  await store.cutPower();
  expect(await store.read(store.logOf(id))).toEqual(upTo(20));
});
