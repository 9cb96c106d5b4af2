import type { Logger } from "../../broker/logger.ts";
import type { Database } from "./database.ts";

const FREED_MAX_BYTES = 64 * 1024 * 1024;
const QUIET_MS = 10_000;
const DEADLINE_MS = 600_000;

/**
 * Makes the room of deleted rows usable again. Autovacuum looks once a minute and then goes slowly on purpose, while
 * a busy shard turns its whole journal over every second.
 */
export class Vacuum {
  readonly #database: Database;
  readonly #logger: Logger;
  #freedBytes = 0;
  #isRunning = false;
  #isStopped = false;
  #quietTimer: NodeJS.Timeout | undefined;

  constructor(database: Database, logger: Logger) {
    this.#database = database;
    this.#logger = logger;
  }

  noteFreed(bytes: number): void {
    if (this.#isStopped) return;
    this.#freedBytes += bytes;
    if (this.#freedBytes >= FREED_MAX_BYTES) void this.#run(false);
    clearTimeout(this.#quietTimer);
    this.#quietTimer = setTimeout(() => this.#run(true), QUIET_MS);
  }

  stop(): void {
    this.#isStopped = true;
    clearTimeout(this.#quietTimer);
  }

  /** Shrinking the files locks writers out for a moment, so it is left for a quiet time. */
  async #run(mayShrink: boolean): Promise<void> {
    if (this.#isRunning) return;
    this.#isRunning = true;
    this.#freedBytes = 0;
    try {
      await this.#database.query({
        text: `VACUUM (TRUNCATE ${mayShrink}, INDEX_CLEANUP true)
               leveret.journal, leveret.chunks, leveret.catalog, leveret.fences`,
        deadlineMs: DEADLINE_MS,
      });
    } catch (error) {
      if (!this.#isStopped) this.#logger.warn({ reason: (error as Error).message }, "cannot vacuum the tables");
    }
    this.#isRunning = false;
  }
}
