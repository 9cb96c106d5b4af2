import type { Clock } from "../broker/clock.ts";
import type { Logger } from "../broker/logger.ts";
import type { LogOptions, MessageLog, Store } from "../broker/store.ts";
import type { Backend, ChunkBackend } from "./backend.ts";
import { type Budgets, OVERDRAFT } from "./budgets.ts";
import { CatalogDraft } from "./catalog-draft.ts";
import { Checkpointer } from "./checkpointer.ts";
import { ChunkFiles } from "./chunk-files.ts";
import { ChunkReader } from "./chunk-reader.ts";
import { DefinitionChanges, logIdOf } from "./definition-changes.ts";
import { BATCH_CONGESTED_BYTES, Journal } from "./journal.ts";
import { Log } from "./log.ts";
import type { LogContext } from "./log-context.ts";
import { MemoryAccount } from "./memory-account.ts";
import { ReadCache } from "./read-cache.ts";
import { Recovery } from "./recovery.ts";

export interface ShardParts {
  readonly backend: Backend;
  readonly clock: Clock;
  readonly logger: Logger;
  readonly budgets: Budgets;
  /** A write has failed. The shard confirms nothing more, and should be closed. */
  onFailure(error: Error): void;
}

/** The store, over any backend. Open it, restore the broker from it, and then start it. */
export class Shard implements Store, LogContext {
  readonly budgets: Budgets;
  readonly logger: Logger;
  readonly journal: Journal;
  readonly memory = new MemoryAccount();
  readonly cache: ReadCache;
  readonly files: ChunkFiles;
  readonly chunks: ChunkBackend;
  readonly reader: ChunkReader;
  readonly draft = new CatalogDraft();
  readonly logs = new Map<number, Log>();
  readonly grownLogs = new Set<Log>();
  readonly #parts: ShardParts;
  readonly #definitionChanges = new DefinitionChanges();
  readonly #checkpointer: Checkpointer;
  #recovered = new Map<number, string>();
  #reliefWaiters: (() => void)[] = [];
  #lastTransientLogId = 0;
  #batchesSynced = 0;
  #definitionsSyncedAtBatch = 0;
  #failure: Error | undefined;
  #isStarted = false;
  #isClosing = false;

  private constructor(parts: ShardParts) {
    const { backend, clock, logger, budgets } = parts;
    this.#parts = parts;
    this.budgets = budgets;
    this.logger = logger;
    this.files = new ChunkFiles(budgets.chunkFileBytes);
    this.chunks = backend.chunks;
    this.cache = new ReadCache(budgets.cacheBytes);
    this.reader = new ChunkReader(backend.chunks, clock, logger);
    const onFailure = (error: unknown): void => this.#fail(error);
    this.journal = new Journal(backend.journal, clock, {
      onBatchSynced: () => this.#afterBatch(),
      onNoSpace: () => this.#isClosing && this.#fail(new Error("there is no room to sync the last changes")),
      onFailure,
    });
    const listener = { onProgress: () => this.#relieve(), onFailure };
    this.#checkpointer = new Checkpointer(this, backend, clock, this.#definitionChanges, listener);
  }

  /** Recovers what the backend holds. If that fails, the backend is closed. */
  static async open(parts: ShardParts): Promise<Shard> {
    const shard = new Shard(parts);
    const recovery = new Recovery(shard, parts.backend, shard.#definitionChanges);
    try {
      await recovery.run();
      // A batch after the final checkpoint is how the next recovery knows that this run began.
      await parts.backend.journal.append(Buffer.alloc(0), false);
    } catch (error) {
      await shard.close();
      throw error;
    }
    shard.#recovered = recovery.definitions;
    return shard;
  }

  /** Lets checkpoints begin. They need every log's owner, so the broker must have been restored. */
  start(): void {
    const orphan = [...this.logs.values()].find((log) => log.owner === undefined && log.liveCount > 0);
    if (orphan) throw new Error(`the store holds ${orphan.liveCount} messages of a queue that it has no definition of`);
    this.#isStarted = true;
    // Replayed messages keep whole journal buffers alive, and the old journal files cannot be reused yet.
    if (this.journal.unmarkedBytes > 0) this.requestCheckpoint();
    this.#checkpointer.start();
  }

  get isOutOfSpace(): boolean {
    return this.journal.isOutOfSpace || this.#checkpointer.isOutOfSpace;
  }

  /** It is reading or writing something that the broker may be waiting for. */
  get isBusy(): boolean {
    return this.reader.isBusy || this.#checkpointer.isRunning;
  }

  get isCongested(): boolean {
    const { memory, journal, budgets } = this;
    return (
      memory.bytes > budgets.memoryBytes * OVERDRAFT ||
      journal.openBytes > BATCH_CONGESTED_BYTES ||
      journal.unmarkedBytes > budgets.journalBytes * OVERDRAFT
    );
  }

  get hasUnsyncedDefinitions(): boolean {
    return this.#batchesSynced < this.#definitionsSyncedAtBatch;
  }

  takeDefinitions(): Map<number, string> {
    const definitions = new Map([...this.#recovered].sort(([a], [b]) => a - b));
    this.#recovered.clear();
    return definitions;
  }

  define(definition: string): number {
    const id = this.#definitionChanges.nextId;
    this.redefine(id, definition);
    return id;
  }

  redefine(id: number, definition: string): void {
    this.#definitionChanges.add(id, definition);
    this.journal.change().define(id, definition);
    this.#noteDefinitionChange();
  }

  undefine(id: number): void {
    this.#definitionChanges.remove(id);
    this.journal.change().undefine(id);
    this.#noteDefinitionChange();
  }

  openLog({ definitionId, kind, owner, extentMaxBytes }: LogOptions): MessageLog {
    const id = definitionId === undefined ? --this.#lastTransientLogId : logIdOf(definitionId, kind);
    const log = this.logs.get(id) ?? new Log(id, this);
    log.owner = owner;
    log.segmentMaxBytes = Math.min(log.segmentMaxBytes, extentMaxBytes ?? Infinity);
    this.logs.set(id, log);
    return log;
  }

  whenSynced(callback: () => void): void {
    this.journal.whenSynced(callback);
  }

  whenRelieved(callback: () => void): void {
    if (this.isCongested) this.#reliefWaiters.push(callback);
    else callback();
  }

  requestCheckpoint(): void {
    this.#checkpointer.requestCheckpoint();
  }

  requestUpkeep(): void {
    this.#checkpointer.requestUpkeep();
  }

  freeBytes(): Promise<number> {
    return this.#parts.backend.freeBytes();
  }

  /** Resolves once everything so far is synced, or never will be. From now on, a full disk is not waited out. */
  async beginClosing(): Promise<void> {
    this.#isClosing = true;
    await this.journal.synced().catch(() => {});
  }

  /** Syncs, takes a last checkpoint and closes the backend. A failure on the way goes to `onFailure`. */
  async close(): Promise<void> {
    this.#isClosing = true;
    this.reader.stopRetrying();
    await this.#checkpointer.stop();
    try {
      if (this.#isStarted && this.#failure === undefined) await this.#checkpointer.takeFinal();
    } catch (error) {
      this.#fail(error);
    }
    this.journal.stop(new Error("the store is closed"));
    this.reader.close();
    await this.#parts.backend.close();
  }

  // The batch in flight may be the next to finish, so the open one is at most two away.
  #noteDefinitionChange(): void {
    this.#definitionsSyncedAtBatch = this.#batchesSynced + 2;
  }

  #afterBatch(): void {
    this.#batchesSynced++;
    if (this.journal.unmarkedBytes > this.budgets.journalBytes) this.requestCheckpoint();
    this.#relieve();
  }

  #relieve(): void {
    if (this.#reliefWaiters.length === 0 || this.isCongested) return;
    const waiters = this.#reliefWaiters;
    this.#reliefWaiters = [];
    for (const waiter of waiters) waiter();
  }

  // No retry: the kernel may have dropped the pages that failed, so a second sync could succeed without them.
  #fail(cause: unknown): void {
    if (this.#failure !== undefined) return;
    this.#failure = new Error(`storage failed: ${cause instanceof Error ? cause.message : cause}`, { cause });
    this.journal.stop(this.#failure);
    void this.#checkpointer.stop();
    this.#parts.onFailure(this.#failure);
  }
}
