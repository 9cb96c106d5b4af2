import { randomBytes, randomUUID } from "node:crypto";
import { inject, onTestFinished } from "vitest";
import { SILENT_LOGGER } from "../../../src/broker/logger.ts";
import { Database } from "../../../src/storage/postgres/database.ts";
import { postgresBackend } from "../../../src/storage/postgres/postgres-backend.ts";
import { migrateSchema } from "../../../src/storage/postgres/schema.ts";
import { Tenure } from "../../../src/storage/postgres/tenure.ts";
import { Vacuum } from "../../../src/storage/postgres/vacuum.ts";
import { PostgresServer, sql } from "./postgres-server.ts";

/** The URL of an empty database on the shared server. */
export async function newDatabase(): Promise<string> {
  const serverUrl = inject("postgresUrl");
  const name = `test_${randomBytes(6).toString("hex")}`;
  await sql(serverUrl, `CREATE DATABASE ${name}`);
  return new URL(name, serverUrl).href;
}

/** A server for the running test alone. */
export async function ownServer(...settings: string[]): Promise<PostgresServer> {
  const server = await PostgresServer.create(...settings);
  onTestFinished(() => server.destroy());
  return server;
}

export function openDatabase(url: string): Database {
  const database = new Database({ url, applicationName: "test", connectionsMax: 4, isDurable: true });
  onTestFinished(() => database.close());
  return database;
}

/** Takes a shard as a node without a lease would, so the next call takes it away again. */
export async function takeShard(url: string, id = 0) {
  const database = openDatabase(url);
  await migrateSchema(database);
  const [seen] = await sql(url, "SELECT tenure FROM leveret.shards WHERE id = $1", [id]);
  const tenure = (await Tenure.claim(database, { id, tenure: seen?.tenure ?? null }, randomUUID())) as Tenure;
  const vacuum = new Vacuum(database, SILENT_LOGGER);
  const backend = postgresBackend(tenure, vacuum);
  onTestFinished(() => {
    vacuum.stop();
    return backend.close();
  });
  return { tenure, backend };
}
