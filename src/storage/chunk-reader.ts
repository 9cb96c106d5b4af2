import { crc32 } from "node:zlib";
import type { Clock } from "../broker/clock.ts";
import type { Logger } from "../broker/logger.ts";
import { Block, copyBytes } from "../message/block.ts";
import type { Message } from "../message/message.ts";
import type { ChunkBackend } from "./backend.ts";
import type { Chunk } from "./chunk-files.ts";
import { ENTRY, recordChecksum } from "./chunk-format.ts";
import { readMessageRecord } from "./message-record.ts";

/** Reading across a gap this small is cheaper than another read. */
const GAP_MAX_BYTES = 32 * 1024;
const CHUNKS_AT_ONCE = 16;
const RETRY_MS = 1000;

export interface Wanted {
  readonly position: number;
  readonly offset: number;
  readonly length: number;
  readonly seed: number;
  readonly checksum: number;
}

/** Splits records into runs that are each worth one read. */
function inRuns(records: Wanted[]): Wanted[][] {
  const runs: Wanted[][] = [];
  let end = -Infinity;
  const isInOrder = records.every(({ offset }, index) => index === 0 || offset > (records[index - 1] as Wanted).offset);
  for (const record of isInOrder ? records : records.sort((a, b) => a.offset - b.offset)) {
    // Only a damaged entry overlaps another.
    if (record.offset < end || record.offset > end + GAP_MAX_BYTES) runs.push([]);
    (runs[runs.length - 1] as Wanted[]).push(record);
    end = record.offset + record.length;
  }
  return runs;
}

/** Whether each record begins where the one before ends, and carries its checksum on. */
function isChain(run: readonly Wanted[]): boolean {
  for (let index = 1; index < run.length; index++) {
    const before = run[index - 1] as Wanted;
    const { offset, seed } = run[index] as Wanted;
    if (offset !== before.offset + before.length || seed !== before.checksum) return false;
  }
  return true;
}

function isIntact(read: Block, at: number, length: number, seed: number, checksum: number): boolean {
  return at + length <= read.size && recordChecksum(read, at, length, seed) === checksum;
}

/** Reads single messages, or marks, out of chunks, and verifies them. */
export class ChunkReader {
  readonly #backend: ChunkBackend;
  readonly #clock: Clock;
  readonly #logger: Logger;
  #activeCount = 0;
  readonly #waiting = new Set<() => void>();
  readonly #sleepers = new Set<() => void>();
  #mayRetry = true;
  #isClosed = false;

  constructor(backend: ChunkBackend, clock: Clock, logger: Logger) {
    this.#backend = backend;
    this.#clock = clock;
    this.#logger = logger;
  }

  get isBusy(): boolean {
    return this.#activeCount > 0;
  }

  /** From now on a read that fails is not tried again. */
  stopRetrying(): void {
    this.#mayRetry = false;
    for (const wake of this.#sleepers) wake();
  }

  /** Reads that are under way never settle: whoever wanted the messages has stopped, and has nothing to be told. */
  close(): void {
    this.#isClosed = true;
  }

  /** Resolves to a message for each sequence number, or undefined where it is damaged. */
  readMessages(chunk: Chunk, seqs: readonly number[]): Promise<(Message | undefined)[]> {
    return this.#holding(chunk, async () => {
      const messages = new Array<Message | undefined>(seqs.length).fill(undefined);
      const runs = inRuns(await this.#readEntries(chunk, seqs));
      await Promise.all(runs.map((run) => this.#readRun(chunk, run, messages)));
      return messages;
    });
  }

  /** Where these messages are, by the index alone. `position` is that in `seqs`; a damaged entry may be left out. */
  locate(chunk: Chunk, seqs: readonly number[]): Promise<Wanted[]> {
    return this.#holding(chunk, () => this.#readEntries(chunk, seqs));
  }

  /** Resolves to undefined if they are damaged. */
  readMarks(chunk: Chunk): Promise<DataView | undefined> {
    return this.#holding(chunk, async () => {
      const entriesBytes = chunk.slotCount * ENTRY.bytes;
      const marks = await this.#read(chunk, chunk.indexAt + entriesBytes, chunk.indexBytes - entriesBytes);
      return crc32(marks.bytes) === chunk.marksChecksum ? marks.view : undefined;
    });
  }

  async #readEntries(chunk: Chunk, seqs: readonly number[]): Promise<Wanted[]> {
    const lowestSeq = Math.min(...seqs);
    const from = chunk.indexAt + (lowestSeq - chunk.firstSeq) * ENTRY.bytes;
    const { view } = await this.#read(chunk, from, (Math.max(...seqs) - lowestSeq + 1) * ENTRY.bytes);
    const records: Wanted[] = [];
    for (let position = 0; position < seqs.length; position++) {
      const at = ((seqs[position] as number) - lowestSeq) * ENTRY.bytes;
      if (at + ENTRY.bytes > view.byteLength) continue;
      const offset = view.getUint32(at + ENTRY.offsetAt);
      const length = view.getUint32(at + ENTRY.lengthAt);
      const seed = view.getInt32(at + ENTRY.seedAt);
      const checksum = view.getInt32(at + ENTRY.checksumAt);
      if (length > 0 && offset + length <= chunk.indexAt) records.push({ position, offset, length, seed, checksum });
    }
    return records;
  }

  async #readRun(chunk: Chunk, run: readonly Wanted[], messages: (Message | undefined)[]): Promise<void> {
    const { offset: start, seed: firstSeed } = run[0] as Wanted;
    const last = run[run.length - 1] as Wanted;
    const runBytes = last.offset + last.length - start;
    const read = await this.#read(chunk, start, runBytes);
    const isWhole = isChain(run) && isIntact(read, 0, runBytes, firstSeed, last.checksum);
    // A few scattered messages are copied out, so that they do not keep everything between them alive.
    const wantedBytes = run.reduce((sum, { length }) => sum + length, 0);
    const kept = wantedBytes < read.bytes.length / 2 ? Block.allocate(wantedBytes) : read;
    let keptBytes = 0;
    for (const { position, offset, length, seed, checksum } of run) {
      const at = offset - start;
      if (!isWhole && !isIntact(read, at, length, seed, checksum)) continue;
      if (kept !== read) copyBytes(read, at, length, kept, keptBytes);
      messages[position] = readMessageRecord(kept, kept === read ? at : keptBytes);
      keptBytes += length;
    }
  }

  /** Keeps the file from being removed, and takes turns with other readers. */
  async #holding<Result>({ file }: Chunk, read: () => Promise<Result>): Promise<Result> {
    file.readers++;
    if (this.#activeCount < CHUNKS_AT_ONCE) this.#activeCount++;
    else await new Promise<void>((resolve) => this.#waiting.add(resolve));
    try {
      return await read();
    } finally {
      file.readers--;
      const [next] = this.#waiting;
      if (next && this.#waiting.delete(next)) next();
      else this.#activeCount--;
    }
  }

  /** An error in reading says nothing about the data, so it is waited out rather than taken for damage. */
  async #read({ file }: Chunk, offset: number, length: number): Promise<Block> {
    while (!this.#isClosed) {
      try {
        const bytes = await this.#backend.read(file.id, offset, length);
        if (!this.#isClosed) return new Block(bytes);
      } catch (error) {
        if (this.#isClosed) break;
        if (!this.#mayRetry) throw error;
        this.#logger.error({ err: error, file: this.#backend.nameOf(file.id) }, "cannot read messages; trying again");
        await this.#sleep();
      }
    }
    return new Promise(() => {});
  }

  #sleep(): Promise<void> {
    return new Promise((resolve) => {
      const wake = (): void => {
        cancel();
        this.#sleepers.delete(wake);
        resolve();
      };
      const cancel = this.#clock.after(RETRY_MS, wake);
      this.#sleepers.add(wake);
    });
  }
}
