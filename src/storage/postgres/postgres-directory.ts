import { randomUUID } from "node:crypto";
import { type DirectoryStore, StaleDirectoryError } from "../../broker/access/directory.ts";
import type { Database } from "./database.ts";

const DEADLINE_MS = 20_000;

// One statement, so that the version and the rows are of one moment.
const LOAD = "SELECT directory_version AS version, key, value FROM leveret.cluster LEFT JOIN leveret.directory ON true";

const COMMIT = `
  WITH guard AS (
    UPDATE leveret.cluster SET directory_version = $2 WHERE directory_version IS NOT DISTINCT FROM $1 RETURNING 1),
  change AS (SELECT key, value FROM guard, unnest($3::bytea[], $4::bytea[]) AS change (key, value)),
  removed AS (DELETE FROM leveret.directory WHERE key IN (SELECT key FROM change WHERE value IS NULL)),
  stored AS (INSERT INTO leveret.directory SELECT * FROM change WHERE value IS NOT NULL
    ON CONFLICT (key) DO UPDATE SET value = excluded.value)
  SELECT FROM guard`;

/** The directory that all nodes share. A commit counts only if it was made from the latest version. */
export class PostgresDirectory implements DirectoryStore {
  /** As last loaded or committed here. Null until the first commit anywhere. */
  version: string | null = null;
  readonly #database: Database;

  constructor(database: Database) {
    this.#database = database;
  }

  async load(): Promise<Map<string, Buffer>> {
    type Row = { version: string | null; key: Buffer | null; value: Buffer };
    const rows = await this.#database.query<Row>({ text: LOAD, deadlineMs: DEADLINE_MS });
    this.version = rows[0]?.version ?? null;
    return new Map(rows.flatMap(({ key, value }) => (key ? [[key.toString(), value]] : [])));
  }

  /** If it fails with the outcome unknown, the next load shows what became of it. */
  commit(changes: ReadonlyMap<string, Buffer | undefined>): Promise<void> {
    return this.#commitAs(randomUUID(), changes);
  }

  /** A commit whose wait for the standby was cancelled can be read though the standby lacks it. A later one waits again. */
  confirm(): Promise<void> {
    return this.#commitAs(this.version, new Map());
  }

  async #commitAs(next: string | null, changes: ReadonlyMap<string, Buffer | undefined>): Promise<void> {
    const values = [this.version, next, [...changes.keys()].map((key) => Buffer.from(key)), [...changes.values()]];
    const guards = await this.#database.query({ text: COMMIT, values, deadlineMs: DEADLINE_MS });
    if (guards.length === 0) throw new StaleDirectoryError("another node has changed the directory");
    this.version = next;
  }
}
