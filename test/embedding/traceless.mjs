// Uses brokers on disk and in memory, and prints what the process held before, meanwhile and after.
import { existsSync, readdirSync, readlinkSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { connect } from "amqplib";

const dataDir = process.argv[2];
const DESCRIPTORS = "/proc/self/fd";

function openFiles() {
  if (!existsSync(DESCRIPTORS)) return [];
  const links = readdirSync(DESCRIPTORS).map((fd) => `${DESCRIPTORS}/${fd}`);
  return links.filter((link) => existsSync(link) && readlinkSync(link).startsWith(dataDir));
}

const { fetch, Request, Response } = globalThis;
const snapshot = () => ({
  globals: Object.keys(globalThis),
  hasOwnFetch: fetch === globalThis.fetch && Request === globalThis.Request && Response === globalThis.Response,
  listeners: process.eventNames().map((name) => `${String(name)}: ${process.listenerCount(name)}`),
  handles: process.getActiveResourcesInfo().filter((kind) => /TCP|Timeout/.test(kind)),
  files: openFiles(),
});

const before = snapshot();
const { startBroker } = await import("leveret");
let running;
for (const storage of [{ dataDir }, { dataDir }, { inMemory: true }]) {
  const broker = await startBroker({ ...storage, httpPort: 0 });
  const connection = await connect(`${broker.url}?heartbeat=30`);
  const closed = new Promise((resolve) => connection.on("error", () => {}).on("close", resolve));
  const channel = await connection.createConfirmChannel();
  await channel.assertQueue("timed", { messageTtl: 3_600_000 });
  channel.sendToQueue("timed", Buffer.from("kept"), { persistent: true });
  await channel.waitForConfirms();
  await channel.get("timed");
  running = snapshot();
  await broker.close();
  await closed;
}
// A closed socket leaves the list of handles a moment later.
for (let i = 0; i < 500 && snapshot().handles.some((kind) => kind.startsWith("TCP")); i++) await sleep(1);
await new Promise(setImmediate);
console.log(JSON.stringify({ before, running, after: snapshot() }));
