import { readdir, rm } from "node:fs/promises";
import { join, resolve } from "node:path";
import { SILENT_LOGGER } from "../../broker/logger.ts";
import { type UnpackProgress, unpackBackup } from "../backup/unpack-backup.ts";
import { DEFAULT_BUDGETS } from "../budgets.ts";
import { openDataFolder } from "./data-folder.ts";
import { markerNameOf, markFinished, markUnfinished } from "./unfinished-copy.ts";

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
  try {
    try {
      await markUnfinished(folder, "backup");
      await unpackBackup(await open(), backend, onProgress);
    } finally {
      await backend.close();
    }
  } catch (error) {
    // The marker goes last.
    const marker = markerNameOf("backup");
    const names = (await namesIn(folder)).filter((name) => name !== marker);
    for (const name of [...names, marker]) await rm(join(folder, name), { force: true });
    throw error;
  }
  await markFinished(folder, "backup");
}
