import type { Clock } from "../broker/clock.ts";
import { ByteWriter } from "../message/byte-writer.ts";
import { type Backend, type JournalPosition, NoSpaceError } from "./backend.ts";
import { encodeJsonRow, RowKey } from "./catalog-rows.ts";
import type { Chunk } from "./chunk-files.ts";
import type { DefinitionChanges } from "./definition-changes.ts";
import type { Log } from "./log.ts";
import type { LogContext } from "./log-context.ts";
import { planSpill, type Rewrite, rewrite, rewriteOf } from "./rewrite.ts";
import type { Segment } from "./segment.ts";

const UPKEEP_INTERVAL_MS = 1000;

export interface CheckpointListener {
  /** Memory, journal or disk may have been freed. */
  onProgress(): void;
  onFailure(error: unknown): void;
}

/** What a checkpoint took at its journal position, and has yet to write. */
interface Capture {
  readonly position: JournalPosition;
  readonly rewrites: readonly Rewrite[];
  readonly rows: ReadonlyMap<string, Buffer | undefined>;
}

/**
 * Moves state from memory and the journal into chunks and the catalog, while publishing goes on.
 *
 * Which messages and definitions a checkpoint covers is fixed at one journal position. What has become of those
 * messages is read later, as they are written, so those that consumers settle meanwhile are never written at all.
 * That is safe because the catalog is committed only once the journal has synced everything that was read.
 */
export class Checkpointer {
  isOutOfSpace = false;
  readonly #context: LogContext;
  readonly #backend: Backend;
  readonly #clock: Clock;
  readonly #definitions: DefinitionChanges;
  readonly #listener: CheckpointListener;
  readonly #buffer = new ByteWriter();
  #isActive = false;
  #isCheckpointWanted = false;
  #isUpkeepDue = false;
  #capture: Capture | undefined;
  #uncommittedPosition: JournalPosition | undefined;
  #running: Promise<void> | undefined;
  #cancelUpkeep: (() => void) | undefined;

  constructor(
    context: LogContext,
    backend: Backend,
    clock: Clock,
    definitions: DefinitionChanges,
    listener: CheckpointListener,
  ) {
    this.#context = context;
    this.#backend = backend;
    this.#clock = clock;
    this.#definitions = definitions;
    this.#listener = listener;
  }

  get isRunning(): boolean {
    return this.#running !== undefined;
  }

  start(): void {
    this.#isActive = true;
    this.requestUpkeep();
    this.#wake();
  }

  /** Resolves when the work in progress has ended. */
  async stop(): Promise<void> {
    this.#isActive = false;
    this.#cancelUpkeep?.();
    await this.#running;
  }

  /** The checkpoint at shutdown. Without room for it, the next start recovers from the journal. */
  async takeFinal(): Promise<void> {
    if (this.#capture && !(await this.#attempt(() => this.#spill(false)))) return;
    const take = async (): Promise<boolean> =>
      (await this.#attempt(() => this.#spill(true))) && this.#attempt(() => this.#commit());
    // Damage that it comes across is journaled, and a batch after the final checkpoint looks like a crash.
    if ((await take()) && this.#context.journal.unmarkedBytes > 0) await take();
  }

  requestCheckpoint(): void {
    this.#isCheckpointWanted = true;
    this.#wake();
  }

  requestUpkeep(): void {
    if (!this.#isActive) return;
    this.#cancelUpkeep ??= this.#clock.after(UPKEEP_INTERVAL_MS, () => {
      this.#cancelUpkeep = undefined;
      this.#isUpkeepDue = true;
      this.#wake();
    });
  }

  // Without space, only the upkeep timer tries again.
  get #hasWork(): boolean {
    return this.#isActive && (this.#isUpkeepDue || (this.#isCheckpointWanted && !this.isOutOfSpace));
  }

  #wake(): void {
    if (this.#running !== undefined || !this.#hasWork) return;
    this.#running = this.#run().catch((error) => this.#listener.onFailure(error));
  }

  async #run(): Promise<void> {
    // It may have been asked for in the middle of a change.
    await Promise.resolve();
    while (this.#hasWork) {
      const { files, draft, memory, journal, budgets } = this.#context;
      const isUpkeep = this.#isUpkeepDue;
      this.#isUpkeepDue = false;
      const hasSpilled = !this.#isCheckpointWanted || (await this.#attempt(() => this.#spill(false)));
      this.#listener.onProgress();
      // A compaction that finds no room can wait: it holds nothing up.
      if (isUpkeep && hasSpilled) await this.#attempt(() => this.#compact());
      // Even when nothing could be written, this frees the files that consumers have drained.
      const hasCommitted = await this.#attempt(() => this.#commit());
      this.isOutOfSpace = !hasSpilled || !hasCommitted;
      this.#isCheckpointWanted =
        !hasSpilled || memory.bytes > budgets.memoryBytes || journal.unmarkedBytes > budgets.journalBytes;
      if (this.isOutOfSpace || files.needsAttention || !draft.isEmpty) this.requestUpkeep();
      this.#listener.onProgress();
    }
    this.#running = undefined;
  }

  /** Returns false if there was no room. */
  async #attempt(write: () => Promise<void>): Promise<boolean> {
    try {
      await write();
      return true;
    } catch (error) {
      if (error instanceof NoSpaceError) return false;
      throw error;
    }
  }

  async #spill(isFinal: boolean): Promise<void> {
    const { draft, files } = this.#context;
    this.#capture ??= await this.#takeCapture();
    const { position, rewrites, rows } = this.#capture;
    await rewrite(this.#context, rewrites, this.#buffer);
    for (const [key, value] of rows) draft.set(key, value);
    const nextDefinitionId = this.#definitions.nextId;
    draft.set(RowKey.checkpoint, encodeJsonRow({ position, nextDefinitionId, nextFileId: files.nextId, isFinal }));
    this.#capture = undefined;
    this.#uncommittedPosition = position;
  }

  async #takeCapture(): Promise<Capture> {
    const { journal, grownLogs, budgets } = this.#context;
    const rewrites: Rewrite[] = [];
    const rows = new Map<string, Buffer | undefined>();
    const position = await journal.mark(() => {
      for (const log of grownLogs) {
        log.seal();
        for (const range of planSpill(log, budgets.segmentSlots)) rewrites.push(range);
        if (log.isDurable) rows.set(RowKey.log(log.id), encodeJsonRow(log.nextSeq));
      }
      grownLogs.clear();
      this.#definitions.drainInto(rows);
    });
    return { position, rewrites, rows };
  }

  async #compact(): Promise<void> {
    const { files, logs } = this.#context;
    await Promise.all(files.chooseForMeasuring().map((segment) => this.#measure(segment)));
    const segments = files.chooseForCompaction().flatMap((file) => [...file.segments]);
    const rewrites = segments.map((segment) => rewriteOf(logs.get(segment.logId) as Log, segment));
    if (rewrites.length > 0) await rewrite(this.#context, rewrites, this.#buffer);
  }

  async #measure(segment: Segment): Promise<void> {
    const seqs = segment.liveSeqs();
    const records = await this.#context.reader.locate(segment.chunk as Chunk, seqs);
    segment.measured = { count: seqs.length, bytes: records.reduce((sum, { length }) => sum + length, 0) };
  }

  async #commit(): Promise<void> {
    const { draft, files, journal } = this.#context;
    const changes = draft.take();
    const removable = files.removable();
    if (changes.size > 0 || removable.length > 0) await journal.synced();
    try {
      if (changes.size > 0) await this.#backend.catalog.commit(changes);
    } catch (error) {
      draft.putBack(changes);
      // The journal says that their messages are settled, so the catalog's next try can have their room.
      for (const file of error instanceof NoSpaceError ? removable : []) {
        if (file.mayBeHollowed) await this.#backend.chunks.hollow?.(file.id);
        file.mayBeHollowed = false;
      }
      throw error;
    }
    if (this.#uncommittedPosition) await this.#backend.journal.release(this.#uncommittedPosition);
    this.#uncommittedPosition = undefined;
    for (const file of removable) {
      await this.#backend.chunks.remove(file.id);
      files.forget(file);
    }
  }
}
