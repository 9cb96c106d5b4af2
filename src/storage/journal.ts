import type { Clock } from "../broker/clock.ts";
import type { Message } from "../message/message.ts";
import { type JournalBackend, type JournalPosition, NoSpaceError } from "./backend.ts";
import { DeferredPublishes, type JournaledLog } from "./deferred-publishes.ts";
import { RecordWriter } from "./journal-records.ts";

/** How long changes that nobody waits for may stay unsynced. */
const FLUSH_DELAY_MS = 10;
/** After this much quiet, an empty batch vouches for the last one, so damage to that cannot pass for a torn write. */
const SEAL_DELAY_MS = 50;
const NO_SPACE_RETRY_MS = 500;
const EAGER_BATCH_BYTES = 1024 * 1024;
export const BATCH_CONGESTED_BYTES = 4 * 1024 * 1024;

/** Something that gathers changes, and writes them when the batch closes. */
export interface Gatherer {
  flushInto(records: RecordWriter): void;
}

export interface JournalListener {
  onBatchSynced(): void;
  onNoSpace(): void;
  onFailure(error: unknown): void;
}

interface MarkRequest {
  capture(): void;
  resolve(position: JournalPosition): void;
}

/** Group commit: everything that arrives during one sync forms the next batch. A batch closes only between turns. */
export class Journal {
  /** Since the last `mark`, or what a recovery would replay. */
  unmarkedBytes = 0;
  isOutOfSpace = false;
  readonly #backend: JournalBackend;
  readonly #clock: Clock;
  readonly #listener: JournalListener;
  #open = new RecordWriter();
  #spare = new RecordWriter();
  readonly #deferred = new DeferredPublishes();
  readonly #gatherers: Gatherer[] = [];
  #hasChanges = false;
  #isDue = false;
  #openWaiters: (() => void)[] = [];
  #inFlightWaiters: (() => void)[] | undefined;
  #markRequest: MarkRequest | undefined;
  #isWriting = false;
  #isSealed = true;
  #lastBatchMs = 0;
  #cancelFlush: (() => void) | undefined;
  #cancelSeal: (() => void) | undefined;
  #cancelRetry: (() => void) | undefined;
  #stopCause: unknown;
  readonly #rejecters = new Set<(cause: unknown) => void>();

  constructor(backend: JournalBackend, clock: Clock, listener: JournalListener) {
    this.#backend = backend;
    this.#clock = clock;
    this.#listener = listener;
  }

  get openBytes(): number {
    return this.#open.length + this.#deferred.bytes;
  }

  /** The open batch, to write a change to. */
  change(): RecordWriter {
    this.#noteChange();
    if (this.#deferred.bytes > 0) this.#deferred.flushInto(this.#open);
    return this.#open;
  }

  /** For a message that has gone straight to a consumer. If it is settled before its batch closes, it may be left out. */
  publishDelivered(log: JournaledLog, seq: number, message: Message): void {
    if (this.#deferred.isWorthwhile) {
      this.#noteChange();
      this.#deferred.add(log, seq, message);
    } else this.change().publish(log.id, seq, message);
  }

  /** It may overtake deferred publishes, because those that it settles will be left out. */
  settle(logId: number, fromSeq: number, endSeq: number): void {
    this.#noteChange();
    this.#open.settle(logId, fromSeq, endSeq);
  }

  gather(gatherer: Gatherer): void {
    this.#noteChange();
    this.#gatherers.push(gatherer);
  }

  whenSynced(callback: () => void): void {
    if (this.#stopCause !== undefined) return;
    if (this.#hasChanges) {
      this.#openWaiters.push(callback);
      this.#hurry();
    } else if (this.#inFlightWaiters) this.#inFlightWaiters.push(callback);
    else callback();
  }

  /** Unlike `whenSynced`, it rejects if the journal stops. */
  synced(): Promise<void> {
    return this.#unlessStopped((resolve) => this.whenSynced(resolve));
  }

  /** Calls `capture` exactly between two batches, and resolves to that position once all before it is synced. */
  mark(capture: () => void): Promise<JournalPosition> {
    return this.#unlessStopped((resolve) => {
      this.#markRequest = { capture, resolve };
      this.#hurry();
    });
  }

  /** Nothing is written or confirmed after this. */
  stop(cause: unknown): void {
    this.#stopCause ??= cause;
    this.#cancelFlush?.();
    this.#cancelSeal?.();
    this.#cancelRetry?.();
    for (const reject of this.#rejecters) reject(cause);
  }

  #unlessStopped<Value>(start: (resolve: (value: Value) => void) => void): Promise<Value> {
    if (this.#stopCause !== undefined) return Promise.reject(this.#stopCause);
    return new Promise((resolve, reject) => {
      this.#rejecters.add(reject);
      start((value) => {
        this.#rejecters.delete(reject);
        resolve(value);
      });
    });
  }

  #noteChange(): void {
    if (!this.#hasChanges) this.#beginBatch();
    else if (this.openBytes >= EAGER_BATCH_BYTES) this.#hurry();
  }

  #beginBatch(): void {
    this.#hasChanges = true;
    if (this.#stopCause !== undefined) return;
    this.#cancelFlush ??= this.#clock.after(FLUSH_DELAY_MS, () => {
      this.#cancelFlush = undefined;
      if (this.#hasChanges) this.#hurry();
    });
  }

  #hurry(): void {
    this.#isDue = true;
    if (this.#isWriting) return;
    this.#isWriting = true;
    this.#clock.defer(() => this.#writeWhileDue().catch((error) => this.#listener.onFailure(error)));
  }

  async #writeWhileDue(): Promise<void> {
    while (this.#isDue && this.#stopCause === undefined) {
      if (this.#deferred.bytes > 0) await this.#awaitAcks();
      if (this.#stopCause !== undefined) return;
      const markRequest = this.#markRequest;
      const waiters = this.#openWaiters;
      const batch = this.#closeBatch();
      if (markRequest) {
        this.unmarkedBytes = 0;
        markRequest.capture();
      }
      this.#inFlightWaiters = waiters;
      await this.#append(batch.records(), waiters.length > 0);
      if (this.#stopCause !== undefined) return;
      // A checkpoint is about to cover the batch before a mark, and nothing may follow the final one.
      this.#isSealed = batch.length === 0 || markRequest !== undefined;
      batch.reset();
      // A waiter may add another, which must still run after those before it.
      for (const waiter of waiters) waiter();
      this.#inFlightWaiters = undefined;
      if (markRequest) markRequest.resolve(await this.#backend.mark());
      this.#listener.onBatchSynced();
    }
    this.#isWriting = false;
    this.#lastBatchMs = this.#clock.nowMs();
    this.#sealLater();
  }

  /** One turn sends the deliveries, and the next reads the acks that come at once. An idle loop takes microseconds. */
  #awaitAcks(): Promise<void> {
    return new Promise((resolve) => this.#clock.defer(() => this.#clock.defer(resolve)));
  }

  #closeBatch(): RecordWriter {
    const batch = this.#open;
    this.#deferred.endBatch(batch);
    for (const gatherer of this.#gatherers.splice(0)) gatherer.flushInto(batch);
    this.#open = this.#spare;
    this.#spare = batch;
    this.#openWaiters = [];
    this.#markRequest = undefined;
    this.#hasChanges = false;
    this.#isDue = false;
    this.unmarkedBytes += this.#backend.storedBytes(batch.length);
    return batch;
  }

  async #append(records: Buffer, isAwaited: boolean): Promise<void> {
    for (;;) {
      try {
        await this.#backend.append(records, isAwaited);
        this.isOutOfSpace = false;
        return;
      } catch (error) {
        if (!(error instanceof NoSpaceError)) throw error;
      }
      this.isOutOfSpace = true;
      this.#listener.onNoSpace();
      if (this.#stopCause !== undefined) return;
      await new Promise<void>((resolve) => {
        this.#cancelRetry = this.#clock.after(NO_SPACE_RETRY_MS, resolve);
      });
    }
  }

  #sealLater(): void {
    if (this.#isSealed || this.#stopCause !== undefined) return;
    const armedAtBatchMs = this.#lastBatchMs;
    this.#cancelSeal ??= this.#clock.after(SEAL_DELAY_MS, () => {
      this.#cancelSeal = undefined;
      if (this.#isWriting || this.#isSealed) return;
      if (this.#lastBatchMs === armedAtBatchMs) this.#hurry();
      else this.#sealLater();
    });
  }
}
