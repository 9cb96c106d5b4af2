import { closeSync, cpSync, openSync, readdirSync, readFileSync, writeSync } from "node:fs";
import { join } from "node:path";
import { SYSTEM_CLOCK } from "../../src/server/system-clock.ts";
import { checkFolder, repairFolder } from "../../src/storage/local/repair/repair.ts";
import { connect, openChannel, ownBroker } from "../support/broker.ts";
import { tempFolder } from "../support/child-broker.ts";
import { bodiesOf, takeAll } from "../support/durable.ts";
import { exists } from "../support/messaging.ts";

export const check = (dataDir) => checkFolder(dataDir, SYSTEM_CLOCK);
export const repair = (dataDir) => repairFolder(dataDir, SYSTEM_CLOCK);

export function copyOf(folder: string): string {
  const copy = tempFolder();
  cpSync(folder, copy, { recursive: true });
  return copy;
}

export const filesOf = (folder, prefix) =>
  readdirSync(folder)
    .filter((name) => name.startsWith(prefix))
    .sort()
    .map((name) => join(folder, name));

export function overwrite(path: string, offset: number, bytes: Buffer): void {
  const fd = openSync(path, "r+");
  writeSync(fd, bytes, 0, bytes.length, offset);
  closeSync(fd);
}

export const flipBit = (path, offset) => overwrite(path, offset, Buffer.of(readFileSync(path)[offset] ^ 1));

/** Damages the last copy of `text` in the first file of a kind that holds it. */
export function damageText(folder: string, prefix: string, text: string) {
  const path = filesOf(folder, prefix).find((each) => readFileSync(each).includes(text));
  const offset = readFileSync(path).lastIndexOf(text);
  flipBit(path, offset);
  return { path, offset, pageOffset: offset - (offset % 4096) };
}

/** Starts a broker on a folder, and empties these queues and the lost and found ones that a repair named. */
export async function contentsOf(dataDir: string, queues: string[], { consequences = [] } = {}) {
  const broker = await ownBroker({ dataDir, vhosts: ["lost+found"] });
  const connection = await connect(broker);
  const channel = await openChannel(connection);
  const contents = { found: [] };
  for (const queue of queues) {
    if (await exists(connection, "queue", queue)) contents[queue] = bodiesOf(await takeAll(channel, queue));
  }
  const lostAndFound = await openChannel(await connect(broker, "/lost%2Bfound"));
  for (const [, queue] of consequences.join().matchAll(/Queue '([^']+)' in vhost 'lost\+found'/g)) {
    contents.found.push(...bodiesOf(await takeAll(lostAndFound, queue)));
  }
  await broker.close();
  return contents;
}
