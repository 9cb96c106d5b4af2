/** The version of every stored format: journal, catalog and chunks. */
export const FORMAT_VERSION = 1;

/** There was no room, and nothing was changed. The only failure of a write that may be retried. */
export class NoSpaceError extends Error {}

/** Synced data is not as it was written. */
export class DamageError extends Error {
  readonly file: string;
  readonly offset: number;

  constructor(file: string, offset: number, problem: string) {
    super(`${file} is damaged at offset ${offset}: ${problem}`);
    this.file = file;
    this.offset = offset;
  }
}

/** A point between two journal batches. Only the backend that made it can read it. */
export type JournalPosition = readonly number[];

/** Values by key. As a change, a missing value deletes the key. */
export type CatalogChanges = ReadonlyMap<string, Buffer | undefined>;

export interface JournalBackend {
  /** Reads the batches after `from`, or all of them. Called once, before any append. */
  replay(from: JournalPosition | undefined, onBatch: (records: Buffer) => void): Promise<void>;
  /** Resolves once the batch is synced. One at a time. `isAwaited` says that a client is waiting for it. */
  append(records: Buffer, isAwaited: boolean): Promise<void>;
  /** The room that a batch with this many bytes of records takes. */
  storedBytes(recordBytes: number): number;
  /** Returns the position after the last batch. */
  mark(): Promise<JournalPosition>;
  /** The batches before this position will not be needed again. */
  release(before: JournalPosition): Promise<void>;
}

export interface CatalogBackend {
  load(): Promise<Map<string, Buffer>>;
  /** All or nothing, and synced when it resolves. */
  commit(changes: CatalogChanges): Promise<void>;
}

export interface ChunkFileWriter {
  /** The bytes may be reused once it resolves. */
  write(bytes: Buffer): Promise<void>;
  finish(mustSync: boolean): Promise<void>;
  discard(): Promise<void>;
}

export interface ChunkBackend {
  list(): Promise<number[]>;
  create(fileId: number): Promise<ChunkFileWriter>;
  /** Returns fewer bytes than asked for only if the file ends first. */
  read(fileId: number, offset: number, length: number): Promise<Buffer>;
  remove(fileId: number): Promise<void>;
  /** Gives back the room of a file that must go on existing. For a backend where that takes no room itself. */
  hollow?(fileId: number): Promise<void>;
  /** Keeps a damaged file for a person to look at, even after `remove`. */
  setAside(fileId: number): Promise<void>;
  /** What to call the file in a log. */
  nameOf(fileId: number): string;
}

/** Where a shard's bytes go. A failed write that is not a `NoSpaceError` stops the shard. */
export interface Backend {
  readonly journal: JournalBackend;
  readonly catalog: CatalogBackend;
  readonly chunks: ChunkBackend;
  /** The room left, less what the backend keeps in reserve. */
  freeBytes(): Promise<number>;
  close(): Promise<void>;
}
