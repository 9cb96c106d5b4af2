import { readFileSync } from "node:fs";
import { setImmediate as nextTurn } from "node:timers/promises";
import { crc32 } from "node:zlib";
import { type CatalogBackend, type CatalogChanges, DamageError, FORMAT_VERSION, NoSpaceError } from "../backend.ts";
import { checksumAfter } from "./checksum.ts";
import type { File, FileSystem } from "./file-system.ts";
import { blobLiteral, Database, SqliteCode, sqliteCodeOf, textLiteral } from "./sqlite.ts";
import { DATABASE_PAGE_BYTES, logDamage, readWriteAheadLog } from "./write-ahead-log.ts";

export const CATALOG_NAME = "catalog.db";

const ROWS_PER_TURN = 500;

// SQLite has no checksums of its own. Each row has one, and their sum shows a row that has gone missing.
const SCHEMA = `
  CREATE TABLE catalog (key TEXT PRIMARY KEY, value BLOB NOT NULL, checksum INTEGER NOT NULL) WITHOUT ROWID;
  CREATE TABLE summary (checksums INTEGER NOT NULL);
  INSERT INTO summary VALUES (0);
  PRAGMA user_version = ${FORMAT_VERSION};`;

/** 24 bits, so that the sum over any catalog is exact in a double. */
function summand(checksum: number): number {
  return checksum % 2 ** 24;
}

export function rowChecksum(key: string, value: Uint8Array): number {
  return checksumAfter(crc32(key), value);
}

/**
 * The catalog in SQLite. Commits are as durable as with `synchronous=FULL`, which adds only a sync of the
 * write-ahead log after each: that sync is made here instead, off the event loop.
 */
export class SqliteCatalog implements CatalogBackend {
  readonly #files: FileSystem;
  readonly #name: string;
  readonly #logName: string;
  readonly #path: string;
  #database: Database | undefined;
  #writeAheadLog: File | undefined;

  constructor(files: FileSystem, name = CATALOG_NAME) {
    this.#files = files;
    this.#name = name;
    this.#logName = `${name}-wal`;
    this.#path = files.pathOf(name);
  }

  /** The first call opens the database. A backup calls it again, between commits. */
  async load(): Promise<Map<string, Buffer>> {
    const database = this.#database;
    if (database) return this.#reportingDamage(() => this.#readRows(database));
    // Made here so that it, and the log that SQLite models on it, is readable by its owner only.
    await (await this.#files.open(this.#name, "write")).close();
    await this.#assertLogIntact();
    const rows = this.#reportingDamage(() => this.#readRows(this.#openDatabase()));
    this.#writeAheadLog = await this.#files.open(this.#logName, "write");
    // After a crash of the process alone, the last commit may not be on the disk yet.
    await this.#writeAheadLog.sync();
    await this.#files.syncDirectory();
    return rows;
  }

  async commit(changes: CatalogChanges): Promise<void> {
    const database = this.#database as Database;
    const entries = [...changes];
    try {
      database.exec("BEGIN");
      for (let i = 0; i < entries.length; i += ROWS_PER_TURN) {
        if (i > 0) await nextTurn();
        database.exec(changeSql(entries.slice(i, i + ROWS_PER_TURN)));
      }
      database.exec("COMMIT");
    } catch (cause) {
      if (database.isInTransaction) database.exec("ROLLBACK");
      throw sqliteCodeOf(cause) === SqliteCode.full ? new NoSpaceError(`no room in ${this.#path}`, { cause }) : cause;
    }
    await this.#writeAheadLog?.sync();
    await this.#seal(database);
  }

  async close(): Promise<void> {
    await this.#writeAheadLog?.close();
    this.#database?.close();
  }

  /** Vouches for the commits before it: see write-ahead-log.ts. Without room for it, the next one will. */
  async #seal(database: Database): Promise<void> {
    try {
      database.exec(`PRAGMA user_version = ${FORMAT_VERSION}`);
    } catch (error) {
      if (sqliteCodeOf(error) !== SqliteCode.full) throw error;
    }
    await this.#writeAheadLog?.sync();
  }

  /** Before SQLite sees the log, which it would cut off at the damage. */
  async #assertLogIntact(): Promise<void> {
    if (!(await this.#files.list()).includes(this.#logName)) return;
    const path = this.#files.pathOf(this.#logName);
    const { damageAt } = readWriteAheadLog(readFileSync(path));
    if (damageAt !== undefined) throw logDamage(path, damageAt);
  }

  #openDatabase(): Database {
    const database = new Database(this.#path);
    this.#database = database;
    database.exec("PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL");
    database.exec("PRAGMA wal_autocheckpoint = 256; PRAGMA journal_size_limit = 2000000");
    const [[version]] = database.select<[number]>("user_version", "pragma_user_version") as [[number]];
    if (version === 0) database.exec(`BEGIN; ${SCHEMA} COMMIT`);
    else if (version !== FORMAT_VERSION)
      throw new Error(`${this.#path} has format ${version}, which needs a newer Leveret`);
    return database;
  }

  #readRows(database: Database): Map<string, Buffer> {
    const rows = new Map<string, Buffer>();
    let sum = 0;
    const columns = "CAST(key AS TEXT), CAST(value AS BLOB), CAST(checksum AS REAL)";
    for (const [key, bytes, checksum] of database.select<[string, Uint8Array, number]>(columns, "catalog")) {
      const value = Buffer.from(bytes ?? []);
      if (rowChecksum(String(key), value) !== checksum) {
        const offset = Math.max(0, readFileSync(this.#path).indexOf(value.subarray(0, 64)));
        throw new DamageError(this.#path, offset, `the row ${JSON.stringify(key)} does not match its checksum`);
      }
      rows.set(key, value);
      sum += summand(checksum);
    }
    if (database.select<[number]>("CAST(checksums AS REAL)", "summary")[0]?.[0] === sum) return rows;
    throw new DamageError(this.#path, this.#firstDamagedOffset(), "rows are missing");
  }

  #reportingDamage<Result>(read: () => Result): Result {
    try {
      return read();
    } catch (error) {
      const code = sqliteCodeOf(error);
      if (code !== SqliteCode.corrupt && code !== SqliteCode.notADatabase && code !== SqliteCode.error) throw error;
      throw new DamageError(this.#path, this.#firstDamagedOffset(), (error as Error).message);
    }
  }

  /** 0 when SQLite cannot get far enough to name a page. */
  #firstDamagedOffset(): number {
    try {
      const report = this.#database?.select("integrity_check", "pragma_integrity_check(1)").join() ?? "";
      return (Number(/page (\d+)/i.exec(report)?.[1] ?? 1) - 1) * DATABASE_PAGE_BYTES;
    } catch {
      return 0;
    }
  }
}

function changeSql(entries: readonly (readonly [string, Buffer | undefined])[]): string {
  const touched = `catalog WHERE key IN (${entries.map(([key]) => textLiteral(key)).join()})`;
  const rows = entries.flatMap(([key, value]) => (value ? [{ key, value, checksum: rowChecksum(key, value) }] : []));
  const added = rows.reduce((sum, { checksum }) => sum + summand(checksum), 0);
  const values = rows.map(({ key, value, checksum }) => `(${textLiteral(key)},${blobLiteral(value)},${checksum})`);
  return `
    UPDATE summary SET checksums = checksums + ${added} - (SELECT coalesce(sum(checksum % ${2 ** 24}), 0) FROM ${touched});
    DELETE FROM ${touched};
    ${rows.length > 0 ? `INSERT INTO catalog VALUES ${values.join()}` : ""}`;
}
