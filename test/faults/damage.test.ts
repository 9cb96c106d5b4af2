import { createHash } from "node:crypto";
import { mkdtempSync, readdirSync, readFileSync, rmSync, truncateSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import fc from "fast-check";
import { afterAll, describe, expect, test } from "vitest";
import { startBroker } from "../../src/index.ts";
import { openConfirmChannel, ownBroker } from "../support/broker.ts";
import { runCli, serveChild, tempFolder } from "../support/child-broker.ts";
import { bodiesOf, eventually, store } from "../support/durable.ts";
import { numbered, subscribe } from "../support/messaging.ts";
import { recordingLogger } from "../support/recording-logger.ts";
import { runs } from "../unit/arbitraries.ts";
import { check, contentsOf, copyOf, damageText, filesOf, flipBit, overwrite, repair } from "./damage.ts";

const series = (name, count) => numbered(count).map((number) => `<${name} ${number}>`);
const without = (list, ...gone) => list.filter((each) => !gone.includes(each));

/** The first 300 of `orders` and all of `audit` are in a chunk file. The rest is in the journal, a batch each. */
const WHOLE = {
  orders: [...series("chunk", 300), ...series("journal", 3)],
  audit: series("audit", 20),
  young: series("young", 2),
  reborn: [],
  found: [],
};
const QUEUES = ["orders", "audit", "young", "reborn"];
const SPARE_QUEUES = numbered(80).map((number) => `spare-${number}`);

const master = mkdtempSync(join(tmpdir(), "leveret-test-"));
afterAll(() => rmSync(master, { recursive: true }));

/** A copy of the folder of a broker that was killed. */
async function crashedFolder() {
  if (readdirSync(master).length > 0) return copyOf(master);
  const first = await ownBroker({ dataDir: master, vhosts: ["lost+found"] });
  const early = await openConfirmChannel(first);
  for (const queue of ["orders", "audit", "reborn"]) await early.assertQueue(queue);
  // Enough rows for several pages, and one that spills over its page.
  await Promise.all(SPARE_QUEUES.map((queue) => early.assertQueue(queue)));
  await early.assertQueue("wordy", { arguments: { note: "x".repeat(9000) } });
  await store(early, "orders", series("chunk", 300));
  await store(early, "audit", WHOLE.audit);
  await first.close();

  const second = await serveChild("--data-dir", master);
  const late = await openConfirmChannel(second);
  await late.assertQueue("young");
  await late.bindQueue("young", "amq.fanout", "");
  await Promise.all([late.deleteQueue("reborn"), store(late, "spare-1", ["<beside the delete>"])]);
  await late.assertQueue("reborn");
  for (const body of series("journal", 3)) await store(late, "orders", [body]);
  await store(late, "young", WHOLE.young);
  await store(late, "spare-2", ["<last>"]);
  await second.kill();
  return copyOf(master);
}

const digestOf = (folder) =>
  without(readdirSync(folder), "pid").map(
    (name) =>
      `${name} ${createHash("sha1")
        .update(readFileSync(join(folder, name)))
        .digest("hex")}`,
  );

/** Expects the start to be refused for this reason, and returns what a repair leaves. */
async function refusedThenRepaired(dataDir, reason, queues = QUEUES) {
  const refusal = await startBroker({ dataDir }).then(
    (broker) => broker.close(),
    (error) => error.message,
  );
  expect(refusal).toContain(reason);
  expect((await check(dataDir)).damage.join()).toContain(reason);
  const report = await repair(dataDir);
  expect((await check(dataDir)).damage).toEqual([]);
  return { ...report, contents: await contentsOf(dataDir, queues, report) };
}

test("check and repair change nothing in a sound folder", async () => {
  const dataDir = await crashedFolder();
  const before = digestOf(dataDir);
  expect(await check(dataDir)).toMatchObject({ damage: [], consequences: [], messageCount: 327, queueCount: 85 });
  expect((await repair(dataDir)).originalsFolder).toBeUndefined();
  expect(digestOf(dataDir)).toEqual(before);
  expect(await contentsOf(dataDir, QUEUES)).toEqual(WHOLE);
});

describe("the journal", () => {
  test("a damaged batch stops the start, and a repair keeps the batches on both sides and the original", async () => {
    const dataDir = await crashedFolder();
    const { path, pageOffset } = damageText(dataDir, "journal", "<journal 2>");
    const damaged = readFileSync(path);
    const repaired = await refusedThenRepaired(dataDir, `${path} is damaged at offset ${pageOffset}`);
    expect(repaired.contents).toEqual({ ...WHOLE, orders: without(WHOLE.orders, "<journal 2>") });
    expect(readFileSync(join(repaired.originalsFolder, basename(path))).equals(damaged)).toBe(true);
  });

  test("a damaged file header costs nothing", async () => {
    const dataDir = await crashedFolder();
    const path = filesOf(dataDir, "journal").find((each) => readFileSync(each).includes("<journal 2>"));
    overwrite(path, 0, Buffer.alloc(4096));
    expect((await refusedThenRepaired(dataDir, `${path} is damaged at offset 0`)).contents).toEqual(WHOLE);
  });

  test("the messages of a queue whose declare is lost go to lost+found, and its bindings are dropped", async () => {
    const dataDir = await crashedFolder();
    const { path } = damageText(dataDir, "journal", '"name":"young"');
    const { contents, consequences } = await refusedThenRepaired(dataDir, path);
    expect(contents).toEqual({ ...WHOLE, young: undefined, found: WHOLE.young });
    expect(consequences.join()).toMatch(/binding .* to queue 'young' .* is dropped/);
  });

  test("a queue whose delete is lost gives way to its successor", async () => {
    const dataDir = await crashedFolder();
    // Its delete is in the batch before its second declare.
    const path = filesOf(dataDir, "journal").find((each) => readFileSync(each).includes("<journal 2>"));
    const text = readFileSync(path, "latin1");
    const pageOf = (offset) => offset - (offset % 4096);
    const from = pageOf(text.indexOf('"destination":"young"')) + 4096;
    overwrite(path, from, Buffer.alloc(pageOf(text.indexOf('"name":"reborn"')) - from));
    const { contents, consequences } = await refusedThenRepaired(dataDir, `${path} is damaged at offset ${from}`);
    expect(contents).toEqual(WHOLE);
    expect(consequences.join()).toContain("queue 'reborn' in vhost '/' is dropped");
  });

  test("a torn last write is cut off and logged", async () => {
    const dataDir = await crashedFolder();
    const { path, pageOffset } = damageText(dataDir, "journal", "<last>");
    overwrite(path, pageOffset + 4096, Buffer.alloc(4096)); // The seal, if there had been time for one.
    expect(await check(dataDir)).toMatchObject({ damage: [], notes: [expect.stringContaining("cut short")] });
    const logger = recordingLogger();
    await (await startBroker({ dataDir, logger })).close();
    expect(logger.lines).toContainEqual(expect.objectContaining({ level: "warn", file: path, offset: pageOffset }));
    expect(await contentsOf(dataDir, [...QUEUES, "spare-2"])).toEqual({ ...WHOLE, "spare-2": [] });
  });

  test.for([
    { blow: "removed", cutAt: undefined },
    { blow: "cut to its header", cutAt: () => 4096 },
    { blow: "cut between two batches", cutAt: (at) => at - (at % 4096) },
    { blow: "cut inside a batch", cutAt: (at) => at },
  ])("a last file that is $blow stops the start", async ({ cutAt }) => {
    const dataDir = await crashedFolder();
    const path = filesOf(dataDir, "journal").find((each) => readFileSync(each).includes("<journal 2>"));
    const size = cutAt?.(readFileSync(path).indexOf("<journal 2>"));
    // The empty one that was made ready to follow it must not be what gives the loss away.
    for (const later of filesOf(dataDir, "journal").filter((each) => each > path)) rmSync(later);
    if (size === undefined) rmSync(path);
    else truncateSync(path, size);
    const { contents, consequences } = await refusedThenRepaired(dataDir, `${path} is damaged at offset ${size ?? 0}`);
    expect(contents.orders).toEqual([...series("chunk", 300), ...(size > 4096 ? ["<journal 1>"] : [])]);
    expect(consequences.join()).toContain(`missing part of ${path} is lost`);
  });

  test("without its files, the chunks are kept", async () => {
    const dataDir = await crashedFolder();
    for (const path of filesOf(dataDir, "journal")) rmSync(path);
    const { contents, consequences } = await refusedThenRepaired(dataDir, "it is missing");
    expect(contents).toEqual({ ...WHOLE, orders: series("chunk", 300), young: undefined });
    expect(consequences.join()).toContain("is lost");
  });
});

describe("the catalog", () => {
  const everything = [...QUEUES, ...SPARE_QUEUES.slice(2), "wordy"];
  const spares = Object.fromEntries([...SPARE_QUEUES.slice(2), "wordy"].map((queue) => [queue, []]));

  /** With nothing in the write-ahead log, and every message in a chunk. */
  async function stoppedFolder() {
    const dataDir = await crashedFolder();
    await (await startBroker({ dataDir })).close();
    return dataDir;
  }

  test("a damaged definition stops the start, and its messages go to lost+found", async () => {
    const dataDir = await stoppedFolder();
    const { path } = damageText(dataDir, "catalog.db", '"name":"audit"');
    const { contents } = await refusedThenRepaired(dataDir, `${path} is damaged at offset`, everything);
    expect(contents).toEqual({ ...WHOLE, ...spares, audit: undefined, found: WHOLE.audit });
  });

  test("the messages of a damaged chunk row are found in their file", async () => {
    const dataDir = await stoppedFolder();
    const { path } = damageText(dataDir, "catalog.db", "segment/16/0");
    const { contents } = await refusedThenRepaired(dataDir, path);
    expect(contents).toEqual({ ...WHOLE, audit: [], found: WHOLE.audit });
  });

  test("a destroyed first page costs nothing", async () => {
    const dataDir = await stoppedFolder();
    overwrite(join(dataDir, "catalog.db"), 0, Buffer.alloc(4096, 0xaa));
    const { contents } = await refusedThenRepaired(dataDir, "catalog.db is damaged at offset 0", everything);
    expect(contents).toEqual({ ...WHOLE, ...spares });
  });

  test("without it, every message is still found", async () => {
    const dataDir = await stoppedFolder();
    rmSync(join(dataDir, "catalog.db"));
    const { contents } = await refusedThenRepaired(dataDir, "has lost the checkpoint");
    expect(contents.found).toEqual(expect.arrayContaining(Object.values(WHOLE).flat()));
  });

  test("damage in the write-ahead log stops the start, and the commits after it are kept", async () => {
    const dataDir = await crashedFolder();
    const child = await serveChild("--data-dir", dataDir);
    const path = join(dataDir, "catalog.db-wal");
    const oldestJournal = filesOf(master, "journal-0")[0].replace(master, dataDir);
    // The checkpoint that follows a recovery is committed once the journal that it replaces has gone.
    await eventually(() => expect(filesOf(dataDir, "journal-0")).not.toContain(oldestJournal));
    await child.kill();
    const log = readFileSync(path);
    for (const offset of [20, 32 + 4120 + 30]) {
      const copy = copyOf(dataDir);
      flipBit(join(copy, "catalog.db-wal"), offset);
      const reason = `catalog.db-wal is damaged at offset ${offset < 32 ? 0 : 32 + 4120}`;
      const { contents, originalsFolder } = await refusedThenRepaired(copy, reason);
      expect(Object.values(contents).flat()).toEqual(expect.arrayContaining(Object.values(WHOLE).flat()));
      expect(readFileSync(join(originalsFolder, "catalog.db-wal")).length).toBe(log.length);
    }
  });
});

test.for([
  { row: "a virtual host", text: '{"name":"/"', isUserMade: false },
  { row: "the only administrator", text: '"administrator"', isUserMade: true },
])("damage to $row in the directory stops the start, and a repair loses no message", async ({ text, isUserMade }) => {
  const dataDir = await crashedFolder();
  await (await startBroker({ dataDir })).close();
  const { path } = damageText(dataDir, "directory.db", text);
  const { contents, consequences } = await refusedThenRepaired(dataDir, `${path} is damaged at offset`);
  expect(contents).toEqual(WHOLE);
  expect(consequences.join().includes("makes the default user")).toBe(isUserMade);
});

describe("a chunk", () => {
  test("a damaged message is set aside and logged, and every other is delivered", async () => {
    const dataDir = await crashedFolder();
    const { path } = damageText(dataDir, "chunks", "<chunk 150>");
    const damaged = readFileSync(path);
    const logger = recordingLogger();
    const broker = await ownBroker({ dataDir, logger });
    const expected = without(WHOLE.orders, "<chunk 150>");
    const channel = await openConfirmChannel(broker);
    expect(bodiesOf(await (await subscribe(channel, "orders")).take(expected.length))).toEqual(expected);
    expect(logger.lines.filter(({ level }) => level === "error")).toMatchObject([
      { message: expect.stringContaining("corrupt"), queue: "queue 'orders' in vhost '/'", file: path },
    ]);
    await broker.close();
    expect(readFileSync(filesOf(dataDir, "corrupt")[0]).equals(damaged)).toBe(true);
    expect(await check(dataDir)).toMatchObject({ damage: [], notes: [expect.stringContaining("corrupt-chunks")] });
  });

  test("a missing file stops the start, and a repair says what it held", async () => {
    const dataDir = await crashedFolder();
    const [path] = filesOf(dataDir, "chunks");
    rmSync(path);
    const { contents, consequences } = await refusedThenRepaired(dataDir, `${path} is damaged`);
    expect(contents).toEqual({ ...WHOLE, orders: series("journal", 3), audit: [] });
    expect(consequences.join()).toContain("300 messages of queue 'orders' in vhost '/' (numbered 0-299)");
  });

  test("a file that is cut short costs only the chunks that it cuts", async () => {
    const dataDir = await crashedFolder();
    const [path] = filesOf(dataDir, "chunks");
    truncateSync(path, readFileSync(path).indexOf("<audit 3>"));
    expect((await repair(dataDir)).consequences).toEqual([expect.stringContaining("20 messages of queue 'audit'")]);
    expect(await contentsOf(dataDir, QUEUES)).toEqual({ ...WHOLE, audit: [] });
  });
});

test("the commands name the damage and the loss, and exit accordingly", async () => {
  const dataDir = await crashedFolder();
  const { path } = damageText(dataDir, "chunks", "<chunk 150>");
  const loss = `Lost: 1 message of queue 'orders' in vhost '/' (numbered 149) in ${path}`;
  const run = (command, folder = dataDir) => runCli(command, "--data-dir", folder);
  expect(await run("check")).toMatchObject({ code: 1, stdout: expect.stringContaining(loss) });
  expect(await run("repair")).toMatchObject({ code: 0, stdout: expect.stringContaining(loss) });
  expect(await run("check")).toMatchObject({ code: 0, stdout: expect.stringContaining("326 messages") });
  expect(await run("check", tempFolder())).toMatchObject({ code: 1, stderr: expect.stringContaining("holds no data") });
});

test("whatever is overwritten, nothing false is delivered, nothing is lost in silence, and a repair starts", async () => {
  await crashedFolder();
  const everyBody = new Set([...Object.values(WHOLE).flat(), "<beside the delete>", "<last>"]);
  const blow = fc.record({
    kind: fc.constantFrom("journal", "catalog.db", "chunks"),
    file: fc.noBias(fc.nat()),
    at: fc.noBias(fc.nat()),
    bytes: fc.oneof(fc.uint8Array({ minLength: 1 }), fc.constant(new Uint8Array(4096))),
  });
  const holds = async (blows) => {
    const dataDir = copyOf(master);
    for (const { kind, file, at, bytes } of blows) {
      const paths = filesOf(dataDir, kind).filter((path) => readFileSync(path).length > 0);
      const path = paths[file % paths.length];
      // Short of the last batch, where damage cannot be told from a torn write.
      const content = readFileSync(path);
      const end = content.includes("<last>") ? content.indexOf("<last>") - 8192 : content.length;
      overwrite(path, at % end, Buffer.from(bytes));
    }
    const untouched = copyOf(dataDir);
    const report = await repair(dataDir);
    expect((await check(dataDir)).damage).toEqual([]);
    const contents = await contentsOf(dataDir, QUEUES, report);
    expect(
      Object.values(contents)
        .flat()
        .filter((body) => !everyBody.has(body)),
    ).toEqual([]);
    if (report.consequences.length === 0) expect(contents).toEqual(WHOLE);
    if (report.damage.some((line) => !line.includes("chunks-"))) {
      await expect(startBroker({ dataDir: untouched })).rejects.toThrow(/is damaged at offset/);
    }
    for (const folder of [dataDir, untouched]) rmSync(folder, { recursive: true });
  };
  await fc.assert(fc.asyncProperty(fc.array(blow, { minLength: 1, maxLength: 3 }), holds), {
    ...runs(15),
    endOnFailure: true,
  });
});
