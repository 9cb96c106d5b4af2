import { randomInt } from "node:crypto";
import { NoSpaceError } from "../backend.ts";
import { type File, type FileSystem, mayRunOutOfSpace, zeros } from "./file-system.ts";
import {
  BATCH_HEADER_BYTES,
  decodeFileHeader,
  encodeBatchHeader,
  encodeFileHeader,
  HANDOVER_NUMBER,
  JOURNAL_NAMES,
  PAGE_BYTES,
  paddedBatchBytes,
} from "./journal-format.ts";

/** A file has this name while its header is being written, so that a crash leaves no journal file without one. */
export const UNFINISHED_NAME = "journal-next";

const INITIAL_BYTES = 256 * 1024;
const FILL_STEP_MAX_BYTES = 2 * 1024 * 1024;
const FILL_AHEAD_MAX_BYTES = 8 * 1024 * 1024;

/**
 * One use of a journal file. It is filled with zeros ahead of the batches: a sync is then several times faster, since
 * it changes no metadata, and a full disk shows while filling, where it can be waited out.
 */
export class JournalFile {
  readonly generation: number;
  offset = PAGE_BYTES;
  filledBytes: number;
  readonly #file: File;
  readonly #salt: number;
  readonly #usualBytes: number;
  #filling: Promise<void> | undefined;
  #fillFailure: unknown;

  private constructor(file: File, generation: number, salt: number, filledBytes: number, usualBytes: number) {
    this.#file = file;
    this.generation = generation;
    this.#salt = salt;
    this.filledBytes = filledBytes;
    this.#usualBytes = usualBytes;
  }

  /** Turns the file at `UNFINISHED_NAME`, or a new one, into an empty journal file. */
  static async prepare(files: FileSystem, generation: number, usualBytes: number): Promise<JournalFile> {
    const file = await mayRunOutOfSpace(() => files.open(UNFINISHED_NAME, "synced"));
    try {
      const salt = randomInt(1, 2 ** 32);
      const size = await file.size();
      if (size > usualBytes) await file.truncate(usualBytes);
      // A process that died while filling it may have left zeros that are not on the disk yet.
      if (size > 0) await mayRunOutOfSpace(() => file.sync());
      const kept = Math.max(1, Math.floor(Math.min(size, usualBytes) / PAGE_BYTES)) * PAGE_BYTES;
      const filledBytes = Math.max(kept, 2 * PAGE_BYTES, Math.min(INITIAL_BYTES, usualBytes));
      await mayRunOutOfSpace(async () => {
        if (filledBytes > kept) await file.write(zeros(filledBytes - kept), kept);
        await file.write([encodeFileHeader(generation, salt)], 0);
        await files.rename(UNFINISHED_NAME, JOURNAL_NAMES.of(generation));
      });
      await files.syncDirectory();
      return new JournalFile(file, generation, salt, filledBytes, usualBytes);
    } catch (error) {
      await file.close();
      throw error;
    }
  }

  /** Opens a file that has been replayed, to go on at `offset`. That needs no room on the disk. */
  static async resume(files: FileSystem, generation: number, offset: number, usualBytes: number): Promise<JournalFile> {
    const name = JOURNAL_NAMES.of(generation);
    const file = await files.open(name, "synced");
    try {
      const page = Buffer.alloc(PAGE_BYTES);
      await file.read(page, 0);
      const salt = decodeFileHeader(page, generation, files.pathOf(name));
      const filledBytes = Math.floor((await file.size()) / PAGE_BYTES) * PAGE_BYTES;
      return Object.assign(new JournalFile(file, generation, salt, filledBytes, usualBytes), { offset });
    } catch (error) {
      await file.close();
      throw error;
    }
  }

  /** One page is always kept for the handover. */
  hasRoomFor(records: Buffer): boolean {
    return this.offset + paddedBatchBytes(records.length) + PAGE_BYTES <= this.filledBytes;
  }

  async makeRoomFor(records: Buffer): Promise<void> {
    while (!this.hasRoomFor(records)) await this.#fillMore();
  }

  /** There must be room. */
  async write(number: number, records: Buffer, inline: boolean): Promise<void> {
    await this.#writeBatch(number, records, inline);
    this.#fillAhead();
  }

  /** Records that the next file exists, and will hold all later batches. */
  handOver(): Promise<void> {
    return this.#writeBatch(HANDOVER_NUMBER, Buffer.alloc(0), false);
  }

  async close(): Promise<void> {
    await this.#filling?.catch(() => {});
    await this.#file.close();
  }

  async #writeBatch(number: number, records: Buffer, inline: boolean): Promise<void> {
    if (this.#fillFailure !== undefined) throw this.#fillFailure;
    const length = paddedBatchBytes(records.length);
    const padding = zeros(length - BATCH_HEADER_BYTES - records.length);
    await this.#file.write([encodeBatchHeader(number, records, this.#salt), records, ...padding], this.offset, inline);
    this.offset += length;
  }

  #fillAhead(): void {
    const wantedBytes = Math.min(this.offset + Math.min(this.offset, FILL_AHEAD_MAX_BYTES), this.#usualBytes);
    if (this.#filling !== undefined || this.filledBytes >= wantedBytes) return;
    this.#fillMore().catch((error) => {
      if (!(error instanceof NoSpaceError)) this.#fillFailure = error;
    });
  }

  #fillMore(): Promise<void> {
    this.#filling ??= mayRunOutOfSpace(async () => {
      const step = Math.min(this.filledBytes, FILL_STEP_MAX_BYTES);
      await this.#file.write(zeros(step), this.filledBytes);
      this.filledBytes += step;
    }).finally(() => {
      this.#filling = undefined;
    });
    return this.#filling;
  }
}
