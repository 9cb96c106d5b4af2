import { chown, copyFile, link, mkdir, mkdtemp, readdir, rename, rm, stat } from "node:fs/promises";
import { join, resolve } from "node:path";
import type { Clock } from "../../../broker/clock.ts";
import type { CatalogChanges } from "../../backend.ts";
import { DEFAULT_BUDGETS } from "../../budgets.ts";
import { lockFolder } from "../data-folder.ts";
import type { FileSystem } from "../file-system.ts";
import { JournalFile } from "../journal-file.ts";
import { JOURNAL_NAMES } from "../journal-format.ts";
import { DIRECTORY_NAME } from "../local-directory.ts";
import { nodeFileSystem, OWNER_ONLY, syncDirectory } from "../node-file-system.ts";
import { CATALOG_NAME, SqliteCatalog } from "../sqlite-catalog.ts";
import { type Mended, mendDirectory } from "./mend-directory.ts";
import type { Report } from "./report.ts";
import { type Survey, survey } from "./survey.ts";

const WORK_FOLDER = "repairing";

export interface Repair extends Report {
  /** Where the files are as they were. Undefined if nothing needed repair. */
  readonly originalsFolder: string | undefined;
}

async function holding<Result>(folder: string, work: () => Promise<Result>): Promise<Result> {
  let unlock: () => void;
  try {
    const names = await readdir(folder);
    if (!names.includes(CATALOG_NAME) && JOURNAL_NAMES.among(names).length === 0) throw new Error("it holds no data");
    unlock = await lockFolder(folder);
  } catch (cause) {
    throw new Error(`cannot use the data folder ${folder}: ${(cause as Error).message}`, { cause });
  }
  return work().finally(unlock);
}

async function writeSynced(files: FileSystem, name: string, parts: readonly Buffer[]): Promise<void> {
  const file = await files.open(name, "write");
  try {
    await file.write(parts, 0);
    await file.sync();
  } finally {
    await file.close();
  }
}

async function keepOriginals(folder: string, rewritten: string[], chunkFiles: readonly string[]): Promise<string> {
  const kept = await mkdtemp(join(folder, "damaged-"));
  for (const name of rewritten) {
    await copyFile(join(folder, name), join(kept, name));
    await writeSynced(nodeFileSystem(kept), name, []);
  }
  // A chunk file never changes, so a second name keeps it.
  for (const name of chunkFiles) await link(join(folder, name), join(kept, name));
  await syncDirectory(kept);
  await syncDirectory(folder);
  return kept;
}

async function writeDatabase(files: FileSystem, name: string, rows: CatalogChanges): Promise<void> {
  const database = new SqliteCatalog(files, name);
  try {
    await database.load();
    await database.commit(rows);
  } finally {
    await database.close();
  }
  // Closing moves the log into the database, but keeps quiet if there was no room for that.
  if ((await files.list()).includes(`${name}-wal`)) throw new Error(`cannot finish ${files.pathOf(name)}`);
}

async function writeJournal(files: FileSystem, { position, batches }: Survey): Promise<void> {
  const [generation, , firstNumber] = position;
  const journal = await JournalFile.prepare(files, generation, DEFAULT_BUDGETS.journalBytes);
  try {
    // An empty batch at the end vouches for the one before it.
    for (const [index, batch] of [...batches, Buffer.alloc(0)].entries()) {
      await journal.makeRoomFor(batch);
      await journal.write(firstNumber + index, batch, false);
    }
  } finally {
    await journal.close();
  }
}

/** The order is such that after a crash at any step, repairing again loses nothing more. */
async function replace(folder: string, shard: Survey | undefined, directory: Mended | undefined): Promise<string> {
  const files = nodeFileSystem(folder);
  const names = await files.list();
  const journals = JOURNAL_NAMES.among(names).map((generation) => JOURNAL_NAMES.of(generation));
  const originals = [...(shard ? [...journals, CATALOG_NAME] : []), ...(directory ? [DIRECTORY_NAME] : [])]
    .flatMap((name) => [name, `${name}-wal`])
    .filter((name) => names.includes(name));
  const work = join(folder, WORK_FOLDER);
  const workFiles = nodeFileSystem(work);
  const owner = await stat(join(folder, originals[0] as string));
  const moveIn = async (name: string, as = name): Promise<void> => {
    // After a repair under sudo, the broker must still be able to open its files.
    if (process.getuid?.() === 0) await chown(join(work, name), owner.uid, owner.gid);
    await rename(join(work, name), join(folder, as));
    await files.syncDirectory();
  };
  // The old log must be gone before the new database comes, so first the old database takes in what the log holds.
  const foldLog = async (name: string, image: Buffer): Promise<void> => {
    await writeSynced(workFiles, `old-${name}`, [image]);
    await moveIn(`old-${name}`, name);
    await files.remove(`${name}-wal`);
    await files.syncDirectory();
  };

  await rm(work, { recursive: true, force: true });
  await mkdir(work, { mode: OWNER_ONLY.folder });
  try {
    const kept = await keepOriginals(folder, originals, shard?.damagedChunkFiles ?? []);
    if (directory) {
      await writeDatabase(workFiles, DIRECTORY_NAME, directory.rows);
      await foldLog(DIRECTORY_NAME, directory.oldImage);
      await moveIn(DIRECTORY_NAME);
    }
    if (shard) {
      await writeJournal(workFiles, shard);
      await writeDatabase(workFiles, CATALOG_NAME, shard.rows);
      await foldLog(CATALOG_NAME, shard.oldCatalog);
      await moveIn(JOURNAL_NAMES.of(shard.position[0]));
      await moveIn(CATALOG_NAME);
      for (const name of journals) await files.remove(name);
    }
    return kept;
  } finally {
    await rm(work, { recursive: true });
  }
}

/** Reads and verifies everything in a data folder that no broker is using. */
export function checkFolder(path: string, clock: Clock): Promise<Report> {
  const folder = resolve(path);
  return holding(folder, async () => {
    const { report } = await survey(folder, clock);
    await mendDirectory(folder, report);
    return report;
  });
}

/** Writes anew what is damaged in a folder, with all that could be read. A sound one is left alone. */
export function repairFolder(path: string, clock: Clock): Promise<Repair> {
  const folder = resolve(path);
  return holding(folder, async () => {
    const found = await survey(folder, clock);
    const { report } = found;
    const shard = report.damage.length > 0 ? found : undefined;
    const directory = await mendDirectory(folder, report);
    return { ...report, originalsFolder: shard || directory ? await replace(folder, shard, directory) : undefined };
  });
}
