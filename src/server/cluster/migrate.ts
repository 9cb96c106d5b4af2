import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { Directory, type DirectoryStore } from "../../broker/access/directory.ts";
import type { Vhost } from "../../broker/access/entries.ts";
import type { ShardView } from "../../cluster/leases.ts";
import { shardOf } from "../../cluster/placement.ts";
import type { Backend } from "../../storage/backend.ts";
import { DEFAULT_BUDGETS } from "../../storage/budgets.ts";
import { openDataFolder } from "../../storage/local/data-folder.ts";
import { DIRECTORY_NAME } from "../../storage/local/local-directory.ts";
import { CATALOG_NAME } from "../../storage/local/sqlite-catalog.ts";
import { type CopyKind, markFinished, markUnfinished, unfinishedCopyIn } from "../../storage/local/unfinished-copy.ts";
import type { Database } from "../../storage/postgres/database.ts";
import { postgresBackend } from "../../storage/postgres/postgres-backend.ts";
import { PostgresDirectory } from "../../storage/postgres/postgres-directory.ts";
import { Tenure } from "../../storage/postgres/tenure.ts";
import { Vacuum } from "../../storage/postgres/vacuum.ts";
import { type Progress, transfer } from "../../storage/transfer.ts";
import type { ServerContext } from "../context.ts";
import { Lifecycle } from "../lifecycle.ts";
import { startShard } from "../start-shard.ts";
import { SYSTEM_CLOCK } from "../system-clock.ts";
import { openDatabase } from "./open-database.ts";

/** A migration's hold on a database. It has no lease, so a node that starts meanwhile fences it off. */
class Visit {
  readonly directory: PostgresDirectory;
  readonly #database: Database;
  readonly #lifecycle: Lifecycle;
  readonly #vacuum: Vacuum;
  readonly #id = randomUUID();

  private constructor(database: Database, { lifecycle, logger }: ServerContext) {
    this.#database = database;
    this.#lifecycle = lifecycle;
    this.#vacuum = new Vacuum(database, logger);
    this.directory = new PostgresDirectory(database);
    lifecycle.onStop(() => this.#vacuum.stop());
  }

  static async open(context: ServerContext, url: string): Promise<Visit> {
    const { database } = await openDatabase(context.lifecycle, url, "leveret migrate");
    const text = "SELECT address FROM leveret.nodes WHERE expires_at > now()";
    const [node] = await database.query<{ address: string }>({ text });
    if (node) throw new Error(`the node ${node.address} is using the database; stop every node first`);
    return new Visit(database, context);
  }

  shards(): Promise<ShardView[]> {
    return this.#database.query({ text: "SELECT * FROM leveret.shards ORDER BY id" });
  }

  async claim(id: number): Promise<Backend> {
    const seen = (await this.shards()).find((shard) => shard.id === id) ?? { id, tenure: null };
    const tenure = await Tenure.claim(this.#database, seen, this.#id);
    if (tenure === undefined) throw new Error("a node has started meanwhile");
    tenure.onOutage = (cause) => cause && tenure.end(cause);
    this.#lifecycle.onStop(() => tenure.release());
    return postgresBackend(tenure, this.#vacuum);
  }
}

/** Recovers a shard and shuts it down, which moves all that its journal holds into its catalog and chunks. */
async function settle(context: ServerContext, backend: Backend, store: DirectoryStore): Promise<Directory> {
  const lifecycle = new Lifecycle();
  const directory = await Directory.open({ store, clock: SYSTEM_CLOCK, logger: context.logger });
  const role = { holds: () => false, isCutOff: () => false };
  await lifecycle.start(() => startShard({ ...context, lifecycle }, backend, directory, role));
  await lifecycle.stop();
  return directory;
}

async function openFolder(
  { lifecycle, logger }: ServerContext,
  path: string,
  resumes?: CopyKind,
): ReturnType<typeof openDataFolder> {
  const folder = await openDataFolder(path, logger, DEFAULT_BUDGETS, resumes);
  lifecycle.onStop(() => folder.close());
  return folder;
}

function usedError(target: string): Error {
  return new Error(`${target} has been used by a broker; migrate into a new one`);
}

/** Not by the directory's rows alone: a folder that has lost those may still hold messages. */
function isUsedFolder(path: string): boolean {
  return !unfinishedCopyIn(path) && [CATALOG_NAME, DIRECTORY_NAME].some((name) => existsSync(join(path, name)));
}

/** Copies a data folder into an unused database. */
export async function migrateToPostgres(
  context: ServerContext,
  path: string,
  url: string,
  onProgress: Progress,
): Promise<void> {
  const visit = await Visit.open(context, url);
  // The directory is written last, so a database that has none holds at most what an interrupted migration left.
  if ((await visit.directory.load()).size > 0) throw usedError("the database");
  const unsettled = await openDataFolder(path, context.logger, DEFAULT_BUDGETS);
  const { records } = await settle(context, unsettled, unsettled.directory).catch(async (error) => {
    await unsettled.close();
    throw error;
  });

  const folder = await openFolder(context, path);
  const targets = new Map<number, Backend>();
  const ids = [...records.list("vhost").map(shardOf), ...(await visit.shards()).map(({ id }) => id)];
  for (const id of new Set(ids)) targets.set(id, await visit.claim(id));
  const targetOf = (name: string): Backend => targets.get(shardOf(records.get("vhost", name) as Vhost)) as Backend;
  await transfer([folder], [...targets.values()], targetOf, onProgress);
  await visit.directory.commit(await folder.directory.load());
}

/** Copies a database into an unused data folder. */
export async function migrateToFolder(
  context: ServerContext,
  path: string,
  url: string,
  onProgress: Progress,
): Promise<void> {
  const visit = await Visit.open(context, url);
  if ((await visit.directory.load()).size === 0) throw new Error("the database holds no broker's data");
  const folder = await openFolder(context, path, "migration");
  if (isUsedFolder(path)) throw usedError("the data folder");
  await markUnfinished(path, "migration");
  const stale = [...(await folder.directory.load()).keys()].map((key) => [key, undefined] as const);

  const sources: Backend[] = [];
  for (const { id } of await visit.shards()) {
    await settle(context, await visit.claim(id), visit.directory);
    sources.push(await visit.claim(id));
  }
  await transfer(sources, [folder], () => folder, onProgress);
  // Only writes are fenced. These show that no node has changed a shard while it was being read.
  for (const { catalog } of sources) await catalog.commit(new Map());
  await folder.directory.commit(new Map([...stale, ...(await visit.directory.load())]));
  await markFinished(path, "migration");
}
