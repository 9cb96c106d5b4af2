import { beforeAll, describe, expect, test } from "vitest";
import { loadSimulator } from "./load.mjs";
import type { Report } from "./report.ts";

const SEEDS = 300;
const SABOTAGE_SEEDS_MAX = 2000;

/** Things that must happen in these runs, or passing them would prove little. */
const MUST_REACH = [
  "browsed",
  "change",
  "clean stop",
  "congested",
  "crash at remove chunks",
  "crash at rename journal",
  "crash at sync catalog",
  "crash at write chunks",
  "crash at write journal",
  "crash at write journal-next",
  "dead-lettered",
  "delay over",
  "delivery_limit",
  "duplicate",
  "error at sync journal",
  "expired",
  "holding dead letters until a target takes them",
  "maxlen",
  "no space",
  "redriven",
  "refused",
  "removed",
  "retry",
  "set aside",
  "stream read",
  "stream trimmed",
  "torn write",
];

const SABOTAGES = [
  {
    name: "the journal's sync",
    file: "storage/local/journal-file.ts",
    remove: 'UNFINISHED_NAME, "synced"',
    insert: 'UNFINISHED_NAME, "write"',
  },
  { name: "a chunk file's sync", file: "storage/local/local-chunks.ts", remove: "file.sync()", insert: "undefined" },
  {
    name: "the directory's sync after a chunk file is made",
    file: "storage/local/local-chunks.ts",
    remove: "files.syncDirectory()",
    insert: "undefined",
  },
  {
    name: "a confirm's wait for the sync",
    file: "broker/channel/confirms.ts",
    remove: "Outcome.mustSync",
    insert: "0",
  },
  {
    name: "a checkpoint's wait for the journal",
    file: "storage/checkpointer.ts",
    remove: "journal.synced()",
    insert: "undefined",
  },
  {
    name: "the writing of delivered messages when their batch closes",
    file: "storage/journal.ts",
    remove: "this.#deferred.endBatch(batch)",
    insert: "this.#deferred.endBatch(new RecordWriter())",
  },
  {
    name: "a journal batch's checksum",
    file: "storage/local/journal-format.ts",
    remove: "checksumAfter(salt, records)",
    insert: "salt",
  },
  {
    name: "a stored message's checksum",
    file: "storage/chunk-reader.ts",
    remove: "recordChecksum(read, at, length, seed) === checksum",
    insert: "true",
  },
];

let simulate: (seed: number) => Promise<Report>;
beforeAll(async () => {
  simulate = await loadSimulator();
});

test(`${SEEDS} seeds keep every promise`, async () => {
  const reached = new Set();
  for (let seed = 1; seed <= SEEDS; seed++) {
    const { violation, counts } = await simulate(seed);
    const howToSee = `npm run simulate -- --trace --seeds 1 --from ${seed}`;
    if (violation) throw new Error(`seed ${seed} failed: ${violation.message}\n${howToSee}`, { cause: violation });
    for (const kind of Object.keys(counts)) reached.add(kind);
  }
  expect(MUST_REACH.filter((kind) => !reached.has(kind))).toEqual([]);
}, 180_000);

test("a seed repeats exactly", async () => {
  for (const seed of [1, 2, 3]) expect((await simulate(seed)).trace).toEqual((await simulate(seed)).trace);
});

describe("the simulator notices a broker built without", () => {
  test.for(SABOTAGES)("$name", { timeout: 180_000 }, async (sabotage) => {
    const simulateSabotaged = await loadSimulator(sabotage);
    let seed = 1;
    while ((await simulateSabotaged(seed)).violation === undefined) expect(++seed).toBeLessThan(SABOTAGE_SEEDS_MAX);
    // The same seed passes with the real source, so the failure is the sabotage's doing.
    expect((await simulate(seed)).violation).toBeUndefined();
  });
});
