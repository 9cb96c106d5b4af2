import { randomBytes } from "node:crypto";
import { FORMAT_VERSION } from "../backend.ts";
import type { Database } from "./database.ts";

/** Any number that other programs are unlikely to lock: "LVRT". */
const MIGRATION_LOCK = 0x4c565254;
const MIGRATION_DEADLINE_MS = 60_000;
const LINK_KEY_BYTES = 32;

/** Each runs once, in order. Add to the end, and never edit one that has been released. */
const MIGRATIONS = [
  `CREATE TABLE leveret.cluster (
     format integer NOT NULL, link_key bytea NOT NULL, directory_version uuid);
   CREATE TABLE leveret.directory (key bytea PRIMARY KEY, value bytea NOT NULL);
   CREATE TABLE leveret.nodes (
     id uuid PRIMARY KEY, address text NOT NULL, is_leaving boolean NOT NULL, expires_at timestamptz NOT NULL);
   CREATE TABLE leveret.shards (id integer PRIMARY KEY, holder uuid, tenure uuid);
   CREATE TABLE leveret.fences (
     shard integer, lane text, tenure uuid NOT NULL, seq bigint NOT NULL DEFAULT 0, PRIMARY KEY (shard, lane));
   CREATE TABLE leveret.journal (
     shard integer, seq bigint, checksum bigint NOT NULL, records bytea NOT NULL, PRIMARY KEY (shard, seq));
   CREATE TABLE leveret.catalog (shard integer, key text COLLATE "C", value bytea NOT NULL, PRIMARY KEY (shard, key));
   CREATE TABLE leveret.chunks (
     shard integer, file bigint, start bigint, bytes bytea NOT NULL, PRIMARY KEY (shard, file, start));
   CREATE TABLE leveret.corrupt_chunks (LIKE leveret.chunks INCLUDING ALL);
   -- Without compression, writing is several times faster and a slice can be read without the rest.
   ALTER TABLE leveret.journal ALTER records SET STORAGE EXTERNAL;
   ALTER TABLE leveret.chunks ALTER bytes SET STORAGE EXTERNAL`,
];

/** Creates the tables or brings them up to date, one node at a time. Resolves to the secret that the nodes share. */
export function migrateSchema(database: Database): Promise<Buffer> {
  return database.transaction(async (query) => {
    const deadlineMs = MIGRATION_DEADLINE_MS;
    await query({ text: `SET LOCAL lock_timeout = 0; SELECT pg_advisory_xact_lock(${MIGRATION_LOCK})`, deadlineMs });
    // `IF NOT EXISTS` would need the right to create schemas even when an administrator has made this one.
    const schemas = await query({ text: "SELECT FROM pg_namespace WHERE nspname = 'leveret'" });
    if (schemas.length === 0) await query({ text: "CREATE SCHEMA leveret" });
    await query({ text: "CREATE TABLE IF NOT EXISTS leveret.migrations (version integer PRIMARY KEY)" });

    const { length: applied } = await query({ text: "SELECT FROM leveret.migrations" });
    if (applied > MIGRATIONS.length) throw new Error(`its tables have version ${applied}, which needs a newer Leveret`);
    for (const [index, text] of MIGRATIONS.entries()) {
      if (index < applied) continue;
      await query({ text: `${text}; INSERT INTO leveret.migrations VALUES (${index + 1})`, deadlineMs });
    }

    if (applied === 0) {
      const values = [FORMAT_VERSION, randomBytes(LINK_KEY_BYTES)];
      await query({ text: "INSERT INTO leveret.cluster (format, link_key) VALUES ($1, $2)", values });
    }
    const [cluster] = await query<{ format: number; link_key: Buffer }>({ text: "TABLE leveret.cluster" });
    if (cluster?.format === FORMAT_VERSION) return cluster.link_key;
    throw new Error(`its messages have format ${cluster?.format}, which needs a newer Leveret`);
  });
}
