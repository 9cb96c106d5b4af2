import { DatabaseSync, type DatabaseSyncInstance } from "@photostructure/sqlite";

export const SqliteCode = { error: 1, busy: 5, corrupt: 11, full: 13, notADatabase: 26 } as const;

export function sqliteCodeOf(error: unknown): number {
  return ((error as { errcode?: number }).errcode ?? 0) & 0xff;
}

/**
 * A database used through `exec` alone. With this library, a prepared statement keeps the file open and locked after
 * `close` until it is garbage collected. SQL must therefore be built only from numbers and the literals below.
 */
export class Database {
  readonly #connection: DatabaseSyncInstance;
  #onRow: ((...columns: unknown[]) => void) | undefined;

  constructor(path: string) {
    this.#connection = new DatabaseSync(path);
    this.#connection.function("emit", { varargs: true }, (...columns: unknown[]) => {
      this.#onRow?.(...columns);
      return null;
    });
  }

  get isInTransaction(): boolean {
    return this.#connection.isTransaction;
  }

  exec(sql: string): void {
    this.#connection.exec(sql);
  }

  select<Row extends unknown[]>(columns: string, from: string): Row[] {
    const rows: Row[] = [];
    this.#onRow = (...row) => rows.push(row as Row);
    try {
      this.exec(`SELECT emit(${columns}) FROM ${from}`);
    } finally {
      this.#onRow = undefined;
    }
    return rows;
  }

  close(): void {
    this.#connection.close();
  }
}

export function blobLiteral(bytes: Buffer): string {
  return `x'${bytes.toString("hex")}'`;
}

export function textLiteral(text: string): string {
  return `'${text.replaceAll("'", "''")}'`;
}
