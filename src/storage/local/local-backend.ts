import type { Logger } from "../../broker/logger.ts";
import type { Backend, CatalogBackend } from "../backend.ts";
import { type Budgets, OVERDRAFT } from "../budgets.ts";
import { Ballast } from "./ballast.ts";
import type { FileSystem } from "./file-system.ts";
import { LocalChunks } from "./local-chunks.ts";
import { LocalJournal } from "./local-journal.ts";

export interface LocalParts {
  readonly files: FileSystem;
  readonly catalog: CatalogBackend & { close(): Promise<void> };
  readonly logger: Logger;
  readonly budgets: Budgets;
}

/** A backend in one folder of files. */
export function localBackend({ files, catalog, logger, budgets }: LocalParts): Backend {
  const ballast = new Ballast(files);
  const journal = new LocalJournal(files, ballast, logger, budgets.journalBytes * OVERDRAFT);
  const chunks = new LocalChunks(files, ballast);
  return {
    journal,
    chunks,
    catalog: { load: () => catalog.load(), commit: (changes) => ballast.rescue(() => catalog.commit(changes)) },

    // The ballast grows with the journal, so a broker that has had little to do does not pay for one.
    async freeBytes() {
      const wantedBytes = Math.min(4 * journal.fileBytes, budgets.journalBytes);
      const freeBytes = (await files.freeBytes()) - Math.max(0, wantedBytes - ballast.bytes);
      if (freeBytes > wantedBytes) ballast.growToward(wantedBytes);
      return freeBytes;
    },

    async close() {
      await ballast.settled();
      await journal.close();
      await chunks.close();
      await catalog.close();
    },
  };
}
