import type { Segment } from "./segment.ts";

const SMALL_FILE_BYTES = 256 * 1024;
const SMALL_FILES_TOLERATED = 16;
const COMPACT_MIN_DEAD_BYTES = 64 * 1024;
const COMPACT_MAX_BYTES = 32 * 1024 * 1024;

export class ChunkFile {
  readonly id: number;
  bytes: number;
  readonly segments = new Set<Segment>();
  readers = 0;
  /** It was mostly dead at the last look. A file that is being drained is gone before the next. */
  wasSparse = false;
  isSetAside = false;

  constructor(id: number, bytes: number) {
    this.id = id;
    this.bytes = bytes;
  }

  /** An estimate, which takes the messages of a chunk to be of one size. */
  get liveBytes(): number {
    let bytes = 0;
    for (const segment of this.segments) {
      const chunk = segment.chunk as Chunk;
      bytes += ((segment.bytes + chunk.indexBytes) * segment.liveCount) / chunk.messageCount;
    }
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
    if (file.bytes < SMALL_FILE_BYTES) this.#small.add(file);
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

  /** Chooses files whose live messages should be copied forward now. Call it at intervals. */
  chooseForCompaction(): ChunkFile[] {
    const chosen = new Set(
      this.#small.size > SMALL_FILES_TOLERATED ? [...this.#small].slice(0, 4 * SMALL_FILES_TOLERATED) : [],
    );
    let copiedBytes = 0;
    for (const file of this.#shrunk) {
      const liveBytes = file.liveBytes;
      const isSparse = liveBytes > 0 && liveBytes < file.bytes / 2 && file.bytes - liveBytes > COMPACT_MIN_DEAD_BYTES;
      if (!isSparse) this.#shrunk.delete(file);
      else if (file.wasSparse && copiedBytes < COMPACT_MAX_BYTES) {
        copiedBytes += liveBytes;
        chosen.add(file);
      }
      file.wasSparse = isSparse;
    }
    return [...chosen];
  }
}
