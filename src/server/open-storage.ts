import type { Backend } from "../storage/backend.ts";
import { DEFAULT_BUDGETS } from "../storage/budgets.ts";
import { memoryBackend } from "../storage/memory/memory-backend.ts";
import type { ServerContext } from "./context.ts";

/** The backend of a broker that runs alone. */
export async function openBackend({ settings, logger }: ServerContext): Promise<Backend> {
  if (settings.dataDir === undefined) return memoryBackend();
  // On first use, so that a broker in memory does not load SQLite.
  const { openDataFolder } = await import("../storage/local/data-folder.ts");
  return openDataFolder(settings.dataDir, logger, DEFAULT_BUDGETS);
}
