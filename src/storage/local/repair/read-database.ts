import { mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { DamageError } from "../../backend.ts";
import { nodeFileSystem } from "../node-file-system.ts";
import { SqliteCatalog } from "../sqlite-catalog.ts";
import { DATABASE_PAGE_BYTES, type LoggedPage, logDamage, readWriteAheadLog } from "../write-ahead-log.ts";
import { rowsInPages } from "./catalog-pages.ts";

export interface ReadDatabase {
  /** The database with its write-ahead log applied. */
  readonly image: Buffer;
  readonly rows: Map<string, Buffer>;
  /** If not, rows may be missing. */
  readonly isWhole: boolean;
  readonly damage: string | undefined;
}

function readIfThere(path: string): Promise<Buffer> {
  return readFile(path).catch((error) => (error.code === "ENOENT" ? Buffer.alloc(0) : Promise.reject(error)));
}

function withPages(database: Buffer, pages: readonly LoggedPage[]): Buffer {
  // A page number beyond this can only be damage.
  const lastPossible = database.length / DATABASE_PAGE_BYTES + pages.length;
  const possible = pages.filter(({ number }) => number >= 1 && number <= lastPossible);
  const size = possible.reduce((most, { number }) => Math.max(most, number * DATABASE_PAGE_BYTES), database.length);
  const image = Buffer.concat([database], size);
  for (const { number, bytes } of possible) bytes.copy(image, (number - 1) * DATABASE_PAGE_BYTES);
  return image;
}

/** From a copy, since SQLite writes to what it opens. Errors name the original. */
async function loadCopy(image: Buffer, folder: string, name: string): Promise<Map<string, Buffer>> {
  const scratch = await mkdtemp(join(tmpdir(), "leveret-check-"));
  const catalog = new SqliteCatalog(nodeFileSystem(scratch), name);
  try {
    await writeFile(join(scratch, name), image);
    return await catalog.load();
  } catch (error) {
    (error as Error).message = (error as Error).message.replaceAll(scratch, () => folder);
    throw error;
  } finally {
    await catalog.close();
    await rm(scratch, { recursive: true });
  }
}

/** Reads all that can be read of a folder's catalog or directory, and changes nothing there. */
export async function readDatabase(folder: string, name: string): Promise<ReadDatabase> {
  const logPath = join(folder, `${name}-wal`);
  const { damageAt, pages } = readWriteAheadLog(await readIfThere(logPath));
  const damage = damageAt === undefined ? undefined : logDamage(logPath, damageAt).message;
  const image = withPages(await readIfThere(join(folder, name)), pages);
  try {
    return { image, rows: await loadCopy(image, folder, name), isWhole: true, damage };
  } catch (error) {
    if (!(error instanceof DamageError)) throw error;
    return { image, rows: rowsInPages(image), isWhole: false, damage: damage ?? error.message };
  }
}
