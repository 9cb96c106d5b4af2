import { mkdir, readFile, writeFile } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import type { Logger } from "../../broker/logger.ts";
import type { Backend } from "../backend.ts";
import type { Budgets } from "../budgets.ts";
import { localBackend } from "./local-backend.ts";
import { LocalDirectory } from "./local-directory.ts";
import { nodeFileSystem, OWNER_ONLY, syncDirectory } from "./node-file-system.ts";
import { Database, SqliteCode, sqliteCodeOf } from "./sqlite.ts";
import { SqliteCatalog } from "./sqlite-catalog.ts";
import { type CopyKind, unfinishedCopyIn } from "./unfinished-copy.ts";

const LOCK_NAME = "lock";
const HOLDER_NAME = "pid";

async function createFolder(folder: string): Promise<void> {
  const firstMade = await mkdir(folder, { recursive: true, mode: OWNER_ONLY.folder });
  // A folder that vanished in a power cut would take its synced files with it.
  for (let path = folder; firstMade !== undefined && path.length >= firstMade.length; path = dirname(path)) {
    await syncDirectory(dirname(path));
  }
}

/**
 * Takes the folder for this process, and returns what gives it up. The lock is SQLite's, so it dies with the process.
 * Nothing else in the process may open the lock file: closing it again would drop the lock.
 * An unfinished copy is refused, unless it is of the kind that the caller `resumes`.
 */
export async function lockFolder(folder: string, resumes?: CopyKind): Promise<() => void> {
  const unfinished = unfinishedCopyIn(folder);
  if (unfinished && unfinished !== resumes) throw new Error(`it is a ${unfinished} that did not finish`);
  // Only to create it, with the right mode. It fails without opening a file that is already there.
  await writeFile(join(folder, LOCK_NAME), "", { flag: "wx", mode: OWNER_ONLY.file }).catch((error) => {
    if (error.code !== "EEXIST") throw error;
  });
  const lock = new Database(join(folder, LOCK_NAME));
  try {
    lock.exec("PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE");
  } catch (error) {
    lock.close();
    if (sqliteCodeOf(error) !== SqliteCode.busy) throw error;
    const holder = await readFile(join(folder, HOLDER_NAME), "utf8").catch(() => "");
    throw new Error(`it is in use by another Leveret${holder && ` (process ${holder.trim()})`}`);
  }
  // Only for that message, so a disk too full for it must not stop the start.
  await writeFile(join(folder, HOLDER_NAME), `${process.pid}\n`, { mode: OWNER_ONLY.file }).catch(() => {});
  return () => lock.close();
}

/** Opens a data folder, making it if need be, as a backend that holds it until closed. */
export async function openDataFolder(
  path: string,
  logger: Logger,
  budgets: Budgets,
  resumes?: CopyKind,
): Promise<Backend & { directory: LocalDirectory }> {
  const folder = resolve(path);
  let unlock: () => void;
  try {
    await createFolder(folder);
    unlock = await lockFolder(folder, resumes);
  } catch (cause) {
    throw new Error(`cannot use the data folder ${folder}: ${(cause as Error).message}`, { cause });
  }
  const files = nodeFileSystem(folder, logger);
  const backend = localBackend({ files, catalog: new SqliteCatalog(files), logger, budgets });
  const directory = new LocalDirectory(files);
  return {
    ...backend,
    directory,
    close: () =>
      directory
        .close()
        .finally(() => backend.close())
        .finally(unlock),
  };
}
