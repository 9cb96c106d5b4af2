import { cpSync, readdirSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Readable } from "node:stream";
import { expect, test } from "vitest";
import { startBroker } from "../../src/index.ts";
import { writeBackupFolder } from "../../src/storage/local/backup-folder.ts";
import { managedBroker } from "../cli/command.ts";
import { connect, openChannel, openConfirmChannel, ownBroker } from "../support/broker.ts";
import { runCli, tempFolder } from "../support/child-broker.ts";
import { bodiesOf, eventually, store, takeAll } from "../support/durable.ts";
import { readyCount } from "../support/messaging.ts";

const numbered = (from, count, bytes = 0) => Array.from({ length: count }, (_, i) => `${from + i}`.padEnd(bytes));
const numbersIn = async (channel, queue) => bodiesOf(await takeAll(channel, queue)).map(Number);
const chunksIn = (folder) => readdirSync(folder).filter((name) => name.startsWith("chunks-"));

async function brokerHolding(bodies) {
  const dataDir = tempFolder();
  const managed = await managedBroker({ dataDir });
  const channel = await openConfirmChannel(managed.broker);
  await channel.assertQueue("q");
  await store(channel, "q", bodies);
  const ask = (login = "guest:guest", signal = undefined) =>
    fetch(`${managed.env.LEVERET_URL}/api/backup`, {
      method: "POST",
      headers: { authorization: `Basic ${btoa(login)}` },
      signal,
    });
  // Taken hold of at once: fetch cancels the body of a response that is garbage collected.
  const begin = async () => Readable.fromWeb((await ask()).body);
  return { ...managed, dataDir, channel, ask, begin };
}

const unpack = (folder, source) =>
  writeBackupFolder(
    folder,
    async () => Readable.from(source, { objectMode: false }),
    () => {},
  );

test("a copy has users, definitions and persistent messages, and is its owner's alone", async () => {
  const { ok, channel, dataDir } = await brokerHolding(["acked", "unacked", "ready"]);
  await ok("users add app secret");
  await ok("users grant app");
  await channel.bindQueue("q", "amq.topic", "#");
  await store(channel, "q", ["transient"], { persistent: false });
  channel.ack(await channel.get("q"));
  await channel.get("q");

  const copy = join(tempFolder(), "new", "copy");
  await ok(["backup", copy]);
  await ok(["check", "--data-dir", copy]);
  const files = [dataDir, copy].flatMap((folder) => readdirSync(folder).map((name) => join(folder, name)));
  if (process.platform !== "win32") expect([copy, ...files].filter((path) => statSync(path).mode & 0o077)).toEqual([]);

  const { port } = await ownBroker({ dataDir: copy });
  const restored = await openConfirmChannel({ url: `amqp://app:secret@127.0.0.1:${port}` });
  restored.publish("amq.topic", "key", Buffer.from("routed"));
  await restored.waitForConfirms();
  expect(bodiesOf(await takeAll(restored, "q"))).toEqual(["unacked", "ready", "routed"]);
});

test("copies taken under load hold each confirmed message once, though messages are moving between queues", async () => {
  const { broker, channel, begin } = await brokerHolding([]);
  await channel.assertQueue("from", { deadLetterExchange: "", deadLetterRoutingKey: "q" });
  const mover = await (await connect(broker)).createChannel();
  await mover.prefetch(20);
  await mover.consume("from", (message) => mover.reject(message, false));
  let confirmed = 0;
  let isPublishing = true;
  const publishing = (async () => {
    for (; isPublishing; confirmed += 50) await store(channel, "from", numbered(confirmed, 50, 200));
  })();
  await eventually(() => expect(confirmed).toBeGreaterThan(1000));

  const copies = [];
  for (let round = 0; round < 3; round++) {
    const pair = [0, 1].map(() => ({ folder: tempFolder(), owed: confirmed }));
    await Promise.all(pair.map(async ({ folder }) => unpack(folder, await begin())));
    copies.push(...pair);
  }
  isPublishing = false;
  await publishing;
  await mover.close();

  for (const { folder, owed } of copies) {
    const restored = await openChannel(await ownBroker({ dataDir: folder }));
    const waiting = await numbersIn(restored, "from");
    const count = Math.max(owed - waiting.length, await readyCount(restored, "q"));
    // Those that were rejected but not yet moved are moved after the start.
    const moved = [];
    await restored.consume("q", ({ content }) => moved.push(Number(content)), { noAck: true });
    await eventually(() => {
      expect(moved.length).toBeGreaterThanOrEqual(count);
      expect([...moved, ...waiting].findIndex((number, index) => number !== index)).toBe(-1);
    });
  }
});

// Larger than the sockets' buffers, so that the broker is still reading its files when they are purged.
const BACKLOG = numbered(0, 300, 100_000);

test("files that are purged meanwhile last until they are sent", async () => {
  const { channel, ask, begin, dataDir } = await brokerHolding(BACKLOG);
  const slow = await begin();
  await channel.purgeQueue("q");
  // A second backup begins with a checkpoint, which is when files are removed.
  await (await ask()).arrayBuffer();
  expect(chunksIn(dataDir)).not.toEqual([]);

  const copy = tempFolder();
  await unpack(copy, slow);
  expect(await numbersIn(await openChannel(await ownBroker({ dataDir: copy })), "q")).toEqual(BACKLOG.map(Number));
  await eventually(() => expect(chunksIn(dataDir)).toEqual([]));
});

test("a reader that goes away holds nothing, and one that stalls does not hold up a stop", async () => {
  const { broker, channel, ask, begin, dataDir } = await brokerHolding(BACKLOG);
  const leaving = new AbortController();
  await ask(undefined, leaving.signal);
  await channel.purgeQueue("q");
  leaving.abort();
  await eventually(() => expect(chunksIn(dataDir)).toEqual([]));

  await store(channel, "q", BACKLOG);
  const stalled = (await begin()).on("error", () => {});
  await broker.close();
  await expect(unpack(tempFolder(), stalled)).rejects.toThrow();
  expect(await readyCount(await openChannel(await ownBroker({ dataDir })), "q")).toBe(BACKLOG.length);
});

test.each([
  ["cut short", (bytes) => bytes.subarray(0, -1), "broke off"],
  ["damaged", (bytes) => bytes.fill("x", bytes.indexOf("needle"), bytes.indexOf("needle") + 1), "damaged"],
])("a stream that is %s leaves no copy", async (_, spoil, message) => {
  const { ask } = await brokerHolding(["needle"]);
  const copy = tempFolder();
  await expect(unpack(copy, [spoil(Buffer.from(await (await ask()).arrayBuffer()))])).rejects.toThrow(message);
  expect(readdirSync(copy)).toEqual([]);
});

test("no broker starts on a copy that was killed half way", async () => {
  const { ask } = await brokerHolding(["one"]);
  const [copy, killed] = [tempFolder(), tempFolder()];
  const bytes = Buffer.from(await (await ask()).arrayBuffer());
  await writeBackupFolder(
    copy,
    async () => Readable.from([bytes]),
    () => cpSync(copy, killed, { recursive: true }),
  );
  await expect(startBroker({ dataDir: killed })).rejects.toThrow("did not finish");
  for (const command of ["check", "repair"]) {
    const outcome = await runCli(command, "--data-dir", killed);
    expect(outcome).toMatchObject({ code: 1, stderr: expect.stringContaining("did not finish") });
  }
});

test("only an administrator may ask, a broker in memory has nothing to give, and nothing is overwritten", async () => {
  const { ok, run, ask } = await brokerHolding([]);
  await ok("users add watcher secret --tags monitoring,policymaker");
  expect([(await ask("watcher:secret")).status, (await ask("nobody:none")).status]).toEqual([401, 401]);

  const folder = tempFolder();
  const inMemory = await managedBroker();
  expect(await inMemory.run(["backup", folder])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("data folder"),
  });
  writeFileSync(join(folder, "precious"), "");
  expect(await run(["backup", folder])).toMatchObject({ code: 1, stderr: expect.stringContaining("is not empty") });
  expect(readdirSync(folder)).toEqual(["precious"]);
});
