import { Database, type DatabaseOptions } from "../../storage/postgres/database.ts";
import { migrateSchema } from "../../storage/postgres/schema.ts";
import type { Lifecycle } from "../lifecycle.ts";

/** A pool that is closed when the lifecycle stops. */
export function openPool(lifecycle: Lifecycle, options: DatabaseOptions): Database {
  const database = new Database(options);
  lifecycle.onStop(() => database.close());
  return database;
}

/** Connects, and makes the tables or brings them up to date. */
export async function openDatabase(
  lifecycle: Lifecycle,
  url: string,
  applicationName: string,
): Promise<{ database: Database; linkKey: Buffer }> {
  const database = openPool(lifecycle, { url, applicationName, connectionsMax: 10, isDurable: true });
  try {
    return { database, linkKey: await migrateSchema(database) };
  } catch (cause) {
    const { host, pathname } = new URL(url);
    // When a name has several addresses and all refuse, the error has only a code.
    const { message, code } = cause as NodeJS.ErrnoException;
    throw new Error(`cannot use the database ${host}${pathname}: ${message || code}`, { cause });
  }
}
