import type { Backend, CatalogChanges, JournalPosition } from "../backend.ts";
import { type CheckpointRow, decodeJsonRow, decodeSegmentRow, parseRowKey, RowKey } from "../catalog-rows.ts";
import { ChunkFile } from "../chunk-files.ts";

/** A request is lost if it comes while a checkpoint runs, so it is repeated. */
const ASK_INTERVAL_MS = 100;

/** What a power cut just after a checkpoint would have left of a shard. Recovery makes a whole shard of it. */
export interface Snapshot {
  readonly rows: ReadonlyMap<string, Buffer>;
  /** The journal's batches after the checkpoint's position. */
  readonly batches: readonly Buffer[];
  /** The size of each chunk file that the rows refer to. A file stays readable until it is released. */
  readonly fileBytes: ReadonlyMap<number, number>;
  release(fileIds: Iterable<number>): Promise<void>;
}

/** The part of a shard that a snapshot waits on. */
export interface Checkpointing {
  readonly isOutOfSpace: boolean;
  requestCheckpoint(): void;
}

interface Waiter {
  resolve(snapshot: Snapshot): void;
  reject(error: unknown): void;
}

function fileBytesOf(rows: ReadonlyMap<string, Buffer>): Map<number, number> {
  const fileBytes = new Map<number, number>();
  for (const [key, value] of rows) {
    const { kind, id, firstSeq } = parseRowKey(key);
    if (kind !== "segment") continue;
    decodeSegmentRow(id, firstSeq, value, (fileId, bytes) => {
      fileBytes.set(fileId, bytes);
      return new ChunkFile(fileId, bytes);
    });
  }
  return fileBytes;
}

/**
 * Takes snapshots of a running shard by standing between it and its backend, so the shard is never held up.
 * It keeps the batches that are appended during the next checkpoint, reads the catalog as that is committed, and puts
 * off the removal of the chunk files that it names.
 */
export class Snapshots {
  /** For the shard to use in place of the real one. */
  readonly backend: Backend;
  readonly #real: Backend;
  readonly #waiters = new Set<Waiter>();
  #tail: { readonly position: JournalPosition; readonly batches: Buffer[] } | undefined;
  /** For each snapshot, the files that it has yet to release. */
  readonly #holds = new Set<Set<number>>();
  readonly #putOff = new Set<number>();
  #isClosed = false;

  constructor(real: Backend) {
    const { journal, catalog, chunks } = real;
    this.#real = real;
    this.backend = {
      journal: {
        replay: (from, onBatch) => journal.replay(from, onBatch),
        append: (records, isAwaited) =>
          this.#tail ? this.#appendAndKeep(records, isAwaited) : journal.append(records, isAwaited),
        storedBytes: (recordBytes) => journal.storedBytes(recordBytes),
        mark: () => this.#mark(),
        release: (before) => journal.release(before),
      },
      catalog: { load: () => catalog.load(), commit: (changes) => this.#commit(changes) },
      chunks: {
        list: () => chunks.list(),
        create: (fileId) => chunks.create(fileId),
        read: (fileId, offset, length) => chunks.read(fileId, offset, length),
        remove: (fileId) => this.#remove(fileId),
        hollow: async (fileId) => (this.#isHeld(fileId) ? undefined : chunks.hollow?.(fileId)),
        setAside: (fileId) => chunks.setAside(fileId),
        nameOf: (fileId) => chunks.nameOf(fileId),
      },
      freeBytes: () => real.freeBytes(),
      close: () => this.#close(),
    };
  }

  /** The snapshot holds everything that was synced before this call. */
  async take(shard: Checkpointing): Promise<Snapshot> {
    const ask = (): void => {
      if (this.#isClosed) this.#refuse(new Error("the broker is stopping"));
      else if (shard.isOutOfSpace) this.#refuse(new Error("the broker's disk has no room for a checkpoint"));
      else shard.requestCheckpoint();
    };
    const taken = new Promise<Snapshot>((resolve, reject) => this.#waiters.add({ resolve, reject }));
    const timer = setInterval(ask, ASK_INTERVAL_MS);
    ask();
    return taken.finally(() => clearInterval(timer));
  }

  #refuse(error: unknown): void {
    for (const waiter of this.#waiters) waiter.reject(error);
    this.#waiters.clear();
    this.#tail = undefined;
  }

  async #mark(): Promise<JournalPosition> {
    const position = await this.#real.journal.mark();
    if (this.#waiters.size > 0) this.#tail = { position, batches: [] };
    return position;
  }

  async #appendAndKeep(records: Buffer, isAwaited: boolean): Promise<void> {
    await this.#real.journal.append(records, isAwaited);
    if (records.length > 0) this.#tail?.batches.push(Buffer.from(records));
  }

  async #commit(changes: CatalogChanges): Promise<void> {
    await this.#real.catalog.commit(changes);
    const tail = this.#tail;
    const checkpoint = tail && changes.get(RowKey.checkpoint);
    if (!checkpoint || String(decodeJsonRow<CheckpointRow>(checkpoint).position) !== String(tail.position)) return;
    // A snapshot that cannot be taken is no reason for the shard to stop.
    await this.#finish(tail.batches).catch((error) => this.#refuse(error));
  }

  async #finish(batches: readonly Buffer[]): Promise<void> {
    const rows = await this.#real.catalog.load();
    const fileBytes = fileBytesOf(rows);
    for (const waiter of this.#waiters) {
      const held = new Set(fileBytes.keys());
      this.#holds.add(held);
      waiter.resolve({ rows, batches, fileBytes, release: (fileIds) => this.#release(held, fileIds) });
    }
    this.#waiters.clear();
    this.#tail = undefined;
  }

  #isHeld(fileId: number): boolean {
    return [...this.#holds].some((held) => held.has(fileId));
  }

  async #remove(fileId: number): Promise<void> {
    if (this.#isHeld(fileId)) this.#putOff.add(fileId);
    else await this.#real.chunks.remove(fileId);
  }

  async #release(held: Set<number>, fileIds: Iterable<number>): Promise<void> {
    for (const fileId of fileIds) {
      held.delete(fileId);
      // What is left at close is a file that the catalog does not name, which the next start removes.
      if (this.#putOff.delete(fileId) && !this.#isClosed) await this.#remove(fileId);
    }
    if (held.size === 0) this.#holds.delete(held);
  }

  #close(): Promise<void> {
    this.#isClosed = true;
    this.#refuse(new Error("the broker is stopping"));
    return this.#real.close();
  }
}
