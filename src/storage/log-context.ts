import type { Logger } from "../broker/logger.ts";
import type { ChunkBackend } from "./backend.ts";
import type { Budgets } from "./budgets.ts";
import type { CatalogDraft } from "./catalog-draft.ts";
import type { ChunkFiles } from "./chunk-files.ts";
import type { ChunkReader } from "./chunk-reader.ts";
import type { Journal } from "./journal.ts";
import type { Log } from "./log.ts";
import type { MemoryAccount } from "./memory-account.ts";
import type { ReadCache } from "./read-cache.ts";

/** The parts of a shard that its logs share. */
export interface LogContext {
  readonly budgets: Budgets;
  readonly logger: Logger;
  readonly journal: Journal;
  readonly memory: MemoryAccount;
  readonly cache: ReadCache;
  readonly files: ChunkFiles;
  readonly chunks: ChunkBackend;
  readonly reader: ChunkReader;
  readonly draft: CatalogDraft;
  /** By id. A log that ends with the process has a negative one. */
  readonly logs: Map<number, Log>;
  /** Logs that have been appended to since the last checkpoint. */
  readonly grownLogs: Set<Log>;
  requestCheckpoint(): void;
  /** A stored segment has changed, so the catalog and the files need a look before long. */
  requestUpkeep(): void;
}
