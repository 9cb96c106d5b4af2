import type { Segment } from "./segment.ts";

const SMALL_FILE_BYTES = 256 * 1024;
const SMALL_FILES_TOLERATED = 16;
const COMPACT_MIN_DEAD_BYTES = 64 * 1024;
const COMPACT_MAX_BYTES = 32 * 1024 * 1024;
const MEASURE_MAX_SEGMENTS = 256;

/** Exact if `isExact`. Otherwise it takes the messages to be of one size. */
function liveBytesOf({ chunk, measured, bytes, liveCount }: Segment): number {
  const { messageCount, indexBytes } = chunk as Chunk;
  return ((measured ? measured.bytes / measured.count : bytes / messageCount) + indexBytes / messageCount) * liveCount;
}

function isExact({ chunk, measured, liveCount }: Segment): boolean {
  return liveCount === (measured?.count ?? chunk?.messageCount);
}

export class ChunkFile {
  readonly id: number;
  bytes: number;
  readonly segments = new Set<Segment>();
  readers = 0;
  /** It was mostly dead at the last look. A file that is being drained is gone before the next. */
  wasSparse = false;
  liveBytesAtLastLook = 0;
  isSetAside = false;
  /** False once messages have been copied out of it, since a recovery may still look for them here. */
  mayBeHollowed = true;

  constructor(id: number, bytes: number) {
    this.id = id;
    this.bytes = bytes;
  }

  get liveBytes(): number {
    return this.#sum(liveBytesOf);
  }

  get isSparse(): boolean {
    return this.segments.size > 0 && this.#isSparseWith(this.liveBytes);
  }

  /** It would be sparse if what is left of its partly settled chunks were their smallest messages. */
  get mayBeSparse(): boolean {
    return this.segments.size > 0 && this.#isSparseWith(this.#sum((each) => (isExact(each) ? liveBytesOf(each) : 0)));
  }

  /** So many of its records belong to several queues that a copy for each would not fit in it. */
  get isShared(): boolean {
    return this.#sum(({ bytes }) => bytes) > this.bytes;
  }

  #isSparseWith(liveBytes: number): boolean {
    return liveBytes < this.bytes / 2 && this.bytes - liveBytes > COMPACT_MIN_DEAD_BYTES;
  }

  #sum(bytesOf: (segment: Segment) => number): number {
    let bytes = 0;
    for (const segment of this.segments) bytes += bytesOf(segment);
    return bytes;
  }
}

/** Where a segment's messages are: see chunk-format.ts. */
export interface Chunk {
  readonly file: ChunkFile;
  readonly firstSeq: number;
  readonly slotCount: number;
  readonly messageCount: number;
  readonly indexAt: number;
  /** With the marks, if it has any. */
  readonly indexBytes: number;
  readonly marksChecksum: number;
}

/** Knows which chunk files are in use, which can go, and which are worth copying forward. */
export class ChunkFiles {
  nextId = 1;
  readonly #files = new Map<number, ChunkFile>();
  readonly #dead = new Set<ChunkFile>();
  readonly #shrunk = new Set<ChunkFile>();
  readonly #small = new Set<ChunkFile>();
  readonly #smallBytes: number;

  /** A full file is never small, or merging would not end. */
  constructor(fullBytes: number) {
    this.#smallBytes = Math.min(SMALL_FILE_BYTES, fullBytes);
  }

  get ids(): Iterable<number> {
    return this.#files.keys();
  }

  get needsAttention(): boolean {
    return this.#dead.size + this.#shrunk.size > 0;
  }

  get(id: number): ChunkFile | undefined {
    return this.#files.get(id);
  }

  /** It counts as dead until a segment is attached. */
  add(file: ChunkFile): ChunkFile {
    this.nextId = Math.max(this.nextId, file.id + 1);
    this.#files.set(file.id, file);
    this.#dead.add(file);
    return file;
  }

  attach(segment: Segment, { file }: Chunk): void {
    file.segments.add(segment);
    this.#dead.delete(file);
    if (file.bytes < this.#smallBytes) this.#small.add(file);
  }

  detach(segment: Segment, { file }: Chunk): void {
    file.segments.delete(segment);
    this.noteShrunk(file);
    if (file.segments.size > 0) return;
    this.#dead.add(file);
    this.#small.delete(file);
  }

  noteShrunk(file: ChunkFile): void {
    this.#shrunk.add(file);
  }

  /** Files that nothing in memory refers to. They may go once the catalog agrees. */
  removable(): ChunkFile[] {
    return [...this.#dead].filter((file) => file.readers === 0);
  }

  forget(file: ChunkFile): void {
    for (const set of [this.#dead, this.#shrunk, this.#small]) set.delete(file);
    this.#files.delete(file.id);
  }

  /** Chooses segments whose estimated size may be hiding a sparse file, among files that nobody is draining. */
  chooseForMeasuring(): Segment[] {
    return [...this.#shrunk]
      .filter((file) => file.liveBytes === file.liveBytesAtLastLook && !file.isSparse && file.mayBeSparse)
      .flatMap((file) => [...file.segments].filter((segment) => !isExact(segment)))
      .slice(0, MEASURE_MAX_SEGMENTS);
  }

  /** Chooses files whose live messages should be copied forward now. Call it at intervals. */
  chooseForCompaction(): ChunkFile[] {
    const chosen = new Set(
      this.#small.size > SMALL_FILES_TOLERATED ? [...this.#small].slice(0, 4 * SMALL_FILES_TOLERATED) : [],
    );
    let copiedBytes = 0;
    for (const file of this.#shrunk) {
      const { liveBytes, isSparse } = file;
      if (!file.mayBeSparse) this.#shrunk.delete(file);
      else if (isSparse && file.wasSparse && copiedBytes < COMPACT_MAX_BYTES) {
        copiedBytes += liveBytes;
        chosen.add(file);
      }
      file.wasSparse = isSparse;
      file.liveBytesAtLastLook = liveBytes;
    }
    return [...chosen];
  }
}
