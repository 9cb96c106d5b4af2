import { createHash } from "node:crypto";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { startBroker } from "../../src/index.ts";
import { RowKey } from "../../src/storage/catalog-rows.ts";
import { nodeFileSystem } from "../../src/storage/local/node-file-system.ts";
import { SqliteCatalog } from "../../src/storage/local/sqlite-catalog.ts";
import { connect, openConfirmChannel } from "../support/broker.ts";
import { runCli, serveChild, tempFolder } from "../support/child-broker.ts";
import { newDatabase } from "./support/databases.ts";
import { holders, startNode } from "./support/nodes.ts";
import { sql } from "./support/postgres-server.ts";

const PATHS = ["", "/b", "/c"];
const COUNT = 300;

const migrate = (to: string, folder: string, url: string) =>
  runCli("migrate", "--to", to, "--data-dir", folder, "--postgres", url);

const bodyOf = (path: string, index: number) =>
  createHash("shake256", { outputLength: 8000 }).update(`${path} ${index}`).digest();

/** Every virtual host gets the same names, and different messages. */
async function publish(broker, from: number, end: number) {
  for (const path of PATHS) {
    const channel = await openConfirmChannel(await connect(broker, path));
    if (from === 0) {
      await channel.assertExchange("events", "fanout");
      await channel.assertQueue("work", { arguments: { "x-max-priority": 2 } });
      await channel.assertQueue("log", { arguments: { "x-queue-type": "stream" } });
      for (const queue of ["work", "log"]) await channel.bindQueue(queue, "events", "");
    }
    for (let i = from; i < end; i++) channel.publish("events", "", bodyOf(path, i), { persistent: true });
    await channel.waitForConfirms();
    await channel.get("work", { noAck: true });
    await channel.close();
  }
}

async function read(broker, path: string, queue: string, count: number, options = {}) {
  const channel = await openConfirmChannel(await connect(broker, path));
  await channel.prefetch(count);
  const messages = [];
  await channel.consume(queue, (message) => messages.push(message), options);
  await expect.poll(() => messages.length).toBe(count);
  return messages;
}

test("a data folder goes into PostgreSQL, even after a crash, and comes back whole", async () => {
  const [first, second, url] = [tempFolder(), join(tempFolder(), "new"), await newDatabase()];
  const alone = await serveChild("--data-dir", first, "--vhost", "b", "--vhost", "c");
  await publish(alone, 0, COUNT);
  // A confirm shows that the gets before it are stored too.
  await (await openConfirmChannel(alone)).assertQueue("last");
  await alone.kill();

  const there = await migrate("postgres", first, url);
  expect(there).toMatchObject({ code: 0, stderr: expect.stringContaining("(100%)") });
  expect(await holders(url)).toHaveLength(PATHS.length);
  const node = await startNode(url);
  await publish(node, COUNT, 2 * COUNT);
  await node.close();
  expect(await migrate("folder", second, url)).toMatchObject({ code: 0 });
  expect(await runCli("check", "--data-dir", second)).toMatchObject({ code: 0 });

  await using back = await startBroker({ dataDir: second });
  for (const path of PATHS) {
    const work = await read(back, path, "work", 2 * COUNT - 2);
    expect(work.findIndex(({ content }, index) => !content.equals(bodyOf(path, index + 2)))).toBe(-1);
    const [{ content }] = await read(back, path, "log", 1, { arguments: { "x-stream-offset": COUNT + 7 } });
    expect(content.equals(bodyOf(path, COUNT + 7))).toBe(true);
  }
});

test("nothing that is in use, or has been, is overwritten", async () => {
  const [folder, url] = [tempFolder(), await newDatabase()];
  expect((await migrate("postgres", folder, url)).stderr).toContain("is not a data folder");
  expect((await migrate("folder", folder, url)).stderr).toContain("holds no broker's data");
  const alone = await startBroker({ dataDir: folder });
  expect((await migrate("postgres", folder, url)).stderr).toContain("in use by another Leveret");
  await alone.close();
  const node = await startNode(url);
  expect((await migrate("postgres", folder, url)).stderr).toContain("stop every node first");
  await node.close();
  expect((await migrate("postgres", folder, url)).stderr).toContain("the database has been used");
  expect((await migrate("folder", folder, url)).stderr).toContain("the data folder has been used");
});

test("an interrupted migration is not served, and can be run again", async () => {
  const [folder, url] = [tempFolder(), await newDatabase()];
  const alone = await startBroker({ dataDir: folder, vhosts: ["b", "c"] });
  await publish(alone, 0, 3);
  await alone.close();
  await migrate("postgres", folder, url);
  await sql(url, "DELETE FROM leveret.directory; UPDATE leveret.cluster SET directory_version = NULL");
  await expect(startNode(url)).rejects.toThrow("has not finished");

  expect(await migrate("postgres", folder, url)).toMatchObject({ code: 0 });
  const [{ content }] = await read(await startNode(url), "/c", "work", 2);
  expect(content.equals(bodyOf("/c", 1))).toBe(true);
});

async function filledDatabase(): Promise<string> {
  const url = await newDatabase();
  const node = await startNode(url, { vhosts: ["b", "c"] });
  await publish(node, 0, 3);
  await node.close();
  return url;
}

test("a folder whose migration broke off is not served, and can be migrated into again", async () => {
  const [folder, url] = [tempFolder(), await filledDatabase()];
  await sql(url, "CREATE TABLE whole AS TABLE leveret.chunks; UPDATE leveret.chunks SET bytes = 'cut'");
  expect((await migrate("folder", folder, url)).stderr).toContain("ends too soon");
  await expect(startBroker({ dataDir: folder })).rejects.toThrow("migration that did not finish");
  expect((await migrate("postgres", folder, await newDatabase())).code).not.toBe(0);

  await sql(url, "DELETE FROM leveret.chunks; INSERT INTO leveret.chunks TABLE whole");
  expect(await migrate("folder", folder, url)).toMatchObject({ code: 0 });
  await using back = await startBroker({ dataDir: folder });
  const [{ content }] = await read(back, "/c", "work", 2);
  expect(content.equals(bodyOf("/c", 1))).toBe(true);
});

test("a folder that has lost its directory keeps its messages", async () => {
  const [folder, url] = [tempFolder(), await filledDatabase()];
  const alone = await startBroker({ dataDir: folder, vhosts: ["b", "c"] });
  await publish(alone, 0, 5);
  await alone.close();
  for (const name of ["directory.db", "directory.db-wal"]) rmSync(join(folder, name), { force: true });
  expect((await migrate("folder", folder, url)).stderr).toContain("the data folder has been used");
  await using again = await startBroker({ dataDir: folder });
  expect(await read(again, "/c", "work", 4)).toHaveLength(4);
});

test("a folder is migrated after a repair has lost the definition of an empty queue", async () => {
  const [folder, url] = [tempFolder(), await newDatabase()];
  const alone = await startBroker({ dataDir: folder });
  const channel = await openConfirmChannel(await connect(alone));
  await channel.assertQueue("lost");
  channel.sendToQueue("lost", Buffer.from("taken"), { persistent: true });
  await channel.waitForConfirms();
  await channel.purgeQueue("lost");
  await alone.close();
  const catalog = new SqliteCatalog(nodeFileSystem(folder));
  expect([...(await catalog.load()).keys()]).toContain(RowKey.definition(1));
  await catalog.commit(new Map([[RowKey.definition(1), undefined]]));
  await catalog.close();
  expect(await migrate("postgres", folder, url)).toMatchObject({ code: 0 });
});
