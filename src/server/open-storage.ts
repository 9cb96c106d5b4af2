import { Directory, type DirectoryStore } from "../broker/access/directory.ts";
import { type Seed, seedDirectory } from "../broker/access/first-start.ts";
import { type Backend, NoSpaceError } from "../storage/backend.ts";
import { BackupSource } from "../storage/backup/backup-source.ts";
import { DEFAULT_BUDGETS } from "../storage/budgets.ts";
import { memoryBackend } from "../storage/memory/memory-backend.ts";
import { memoryDirectoryStore } from "../storage/memory/memory-directory.ts";
import type { ServerContext } from "./context.ts";
import { SYSTEM_CLOCK } from "./system-clock.ts";

interface Stores {
  readonly backend: Backend;
  readonly directory: DirectoryStore;
  readonly backups?: BackupSource;
}

async function openStores({ settings, logger }: ServerContext): Promise<Stores> {
  if (settings.dataDir === undefined) return { backend: memoryBackend(), directory: memoryDirectoryStore() };
  // On first use, so that a broker in memory does not load SQLite.
  const { openDataFolder } = await import("../storage/local/data-folder.ts");
  const folder = await openDataFolder(settings.dataDir, logger, DEFAULT_BUDGETS);
  const backups = new BackupSource(folder, folder.directory);
  return { backend: backups.backend, directory: backups.directory, backups };
}

/** After a failed sync nobody knows what the disk holds, so the broker stops, as it does for its journal. */
function stoppingOnFailure(store: DirectoryStore, { lifecycle }: ServerContext): DirectoryStore {
  return {
    load: () => store.load(),
    commit: (changes) =>
      store.commit(changes).catch((cause: Error) => {
        if (!(cause instanceof NoSpaceError)) lifecycle.fail(new Error(`storage failed: ${cause.message}`, { cause }));
        throw cause;
      }),
  };
}

/** The storage of a broker that runs alone. Closing the backend closes all of it. */
export async function openStorage(
  context: ServerContext,
  seed: Seed,
): Promise<{ backend: Backend; directory: Directory; backups: BackupSource | undefined }> {
  const { backend, directory: rows, backups } = await openStores(context);
  try {
    const store = stoppingOnFailure(rows, context);
    const directory = await Directory.open({ store, clock: SYSTEM_CLOCK, logger: context.logger });
    await seedDirectory(directory, seed);
    return { backend, directory, backups };
  } catch (error) {
    await backend.close();
    throw error;
  }
}
