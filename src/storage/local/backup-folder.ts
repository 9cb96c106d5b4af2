import { readdir, rm, writeFile } from "node:fs/promises";
import { join, resolve } from "node:path";
import { SILENT_LOGGER } from "../../broker/logger.ts";
import { type UnpackProgress, unpackBackup } from "../backup/unpack-backup.ts";
import { DEFAULT_BUDGETS } from "../budgets.ts";
import { openDataFolder, UNFINISHED_COPY_NAME } from "./data-folder.ts";
import { OWNER_ONLY, syncDirectory } from "./node-file-system.ts";

/** A file system's root has this, and is still as good as empty. */
const LOST_AND_FOUND = "lost+found";

async function namesIn(folder: string): Promise<string[]> {
  const names = await readdir(folder).catch((error) => (error.code === "ENOENT" ? [] : Promise.reject(error)));
  return names.filter((name) => name !== LOST_AND_FOUND);
}

/** Makes a data folder of a backup. `open` is called once the folder has proved usable. */
export async function writeBackupFolder(
  path: string,
  open: () => Promise<AsyncIterable<Buffer>>,
  onProgress: UnpackProgress,
): Promise<void> {
  const folder = resolve(path);
  if ((await namesIn(folder)).length > 0)
    throw new Error(`${folder} is not empty: a backup needs a new or empty folder`);
  const backend = await openDataFolder(folder, SILENT_LOGGER, DEFAULT_BUDGETS);
  const marker = join(folder, UNFINISHED_COPY_NAME);
  try {
    try {
      await writeFile(marker, "", { mode: OWNER_ONLY.file });
      await syncDirectory(folder);
      await unpackBackup(await open(), backend, onProgress);
    } finally {
      await backend.close();
    }
  } catch (error) {
    // The marker goes last.
    const names = (await namesIn(folder)).filter((name) => name !== UNFINISHED_COPY_NAME);
    for (const name of [...names, UNFINISHED_COPY_NAME]) await rm(join(folder, name), { force: true });
    throw error;
  }
  await rm(marker);
  await syncDirectory(folder);
}
