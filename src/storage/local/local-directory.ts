import type { DirectoryStore } from "../../broker/access/directory.ts";
import type { CatalogChanges } from "../backend.ts";
import type { FileSystem } from "./file-system.ts";
import { SqliteCatalog } from "./sqlite-catalog.ts";

export const DIRECTORY_NAME = "directory.db";

/** The directory in a database of its own, because it is committed at once and a shard's catalog at checkpoints. */
export class LocalDirectory implements DirectoryStore {
  readonly #database: SqliteCatalog;
  #lastCommit: Promise<unknown> = Promise.resolve();
  #isClosed = false;

  constructor(files: FileSystem) {
    this.#database = new SqliteCatalog(files, DIRECTORY_NAME);
  }

  /** Once only: nobody else can change a folder that this process holds. */
  load(): Promise<Map<string, Buffer>> {
    return this.#database.load();
  }

  async commit(changes: CatalogChanges): Promise<void> {
    if (this.#isClosed) throw new Error("the directory is closed");
    const commit = this.#database.commit(changes);
    this.#lastCommit = commit.catch(() => {});
    await commit;
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await this.#lastCommit;
    await this.#database.close();
  }
}
