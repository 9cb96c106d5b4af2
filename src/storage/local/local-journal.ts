import type { Logger } from "../../broker/logger.ts";
import { type JournalBackend, type JournalPosition, NoSpaceError } from "../backend.ts";
import type { Ballast } from "./ballast.ts";
import type { FileSystem } from "./file-system.ts";
import { InlinePolicy } from "./inline-policy.ts";
import { JournalFile, UNFINISHED_NAME } from "./journal-file.ts";
import { JOURNAL_NAMES, paddedBatchBytes } from "./journal-format.ts";
import { FIRST_POSITION, type LocalPosition, replayJournal } from "./journal-replay.ts";
import { CHUNK_NAMES } from "./local-chunks.ts";

/** The journal in two files that take turns: one is written while the other waits for a checkpoint to free it. */
export class LocalJournal implements JournalBackend {
  readonly #files: FileSystem;
  readonly #ballast: Ballast;
  readonly #logger: Logger;
  readonly #fileBytes: number;
  readonly #inlinePolicy = new InlinePolicy();
  /** Those of the files that may hold batches, oldest first. */
  #generations: number[] = [];
  #active: JournalFile | undefined;
  #spare: JournalFile | undefined;
  #nextBatchNumber = 1;

  constructor(files: FileSystem, ballast: Ballast, logger: Logger, fileBytes: number) {
    this.#files = files;
    this.#ballast = ballast;
    this.#logger = logger;
    this.#fileBytes = Math.ceil(fileBytes / paddedBatchBytes(0)) * paddedBatchBytes(0);
  }

  get fileBytes(): number {
    return this.#active?.filledBytes ?? 0;
  }

  async replay(from: JournalPosition | undefined, onBatch: (records: Buffer) => void): Promise<void> {
    const names = await this.#files.list();
    const found = JOURNAL_NAMES.among(names);
    const isNew = from === undefined && found.length === 0 && CHUNK_NAMES.among(names).length === 0;
    if (isNew) {
      this.#active = await JournalFile.prepare(this.#files, FIRST_POSITION[0], this.#fileBytes);
      this.#generations = [this.#active.generation];
    } else await this.#recover(found, (from ?? FIRST_POSITION) as LocalPosition, onBatch);
    await this.#prepareSpare();
  }

  storedBytes(recordBytes: number): number {
    return paddedBatchBytes(recordBytes);
  }

  async append(records: Buffer, isAwaited: boolean): Promise<void> {
    if (!this.#current.hasRoomFor(records)) await this.#makeRoomFor(records);
    const policy = this.#inlinePolicy;
    await this.#current.write(this.#nextBatchNumber, records, policy.begin(isAwaited, records.length));
    policy.end();
    this.#nextBatchNumber++;
  }

  async mark(): Promise<LocalPosition> {
    await this.#switchToSpare();
    return [this.#current.generation, this.#current.offset, this.#nextBatchNumber];
  }

  async release(before: JournalPosition): Promise<void> {
    const [firstNeeded] = before as LocalPosition;
    const unneeded = this.#generations.filter((generation) => generation < firstNeeded);
    this.#generations = this.#generations.filter((generation) => generation >= firstNeeded);
    await this.#retire(unneeded);
    await this.#prepareSpare();
  }

  async close(): Promise<void> {
    await this.#active?.close();
    await this.#spare?.close();
  }

  get #current(): JournalFile {
    return this.#active as JournalFile;
  }

  async #recover(found: number[], from: LocalPosition, onBatch: (records: Buffer) => void): Promise<void> {
    const [last, offset, nextBatchNumber] = await replayJournal(this.#files, this.#logger, found, from, onBatch);
    const isNeeded = (generation: number): boolean => generation >= from[0] && generation <= last;
    this.#nextBatchNumber = nextBatchNumber;
    this.#generations = found.filter(isNeeded);
    await this.#retire(found.filter((generation) => !isNeeded(generation)));
    this.#active = await JournalFile.resume(this.#files, last, offset, this.#fileBytes);
    // A new file leaves behind what a torn write may have left in this one. Without room for it, this one will do.
    await this.#prepareSpare();
    await this.#switchToSpare();
  }

  async #makeRoomFor(records: Buffer): Promise<void> {
    try {
      await this.#ballast.rescue(() => this.#current.makeRoomFor(records));
    } catch (error) {
      if (!(error instanceof NoSpaceError && this.#spare?.hasRoomFor(records))) throw error;
      await this.#switchToSpare();
    }
  }

  async #switchToSpare(): Promise<void> {
    const old = this.#current;
    if (this.#spare === undefined) return;
    await old.handOver();
    this.#active = this.#spare;
    this.#spare = undefined;
    this.#generations.push(this.#active.generation);
    await old.close();
  }

  /** Keeps one of these files to be reused, and removes the others. */
  async #retire(generations: readonly number[]): Promise<void> {
    const [reused, ...others] = generations.map((generation) => JOURNAL_NAMES.of(generation));
    if (reused === undefined) return;
    for (const name of others) await this.#files.remove(name);
    await this.#files.rename(reused, UNFINISHED_NAME);
    await this.#files.syncDirectory();
  }

  /** Without room for a spare, the active file goes on past the next checkpoint. */
  async #prepareSpare(): Promise<void> {
    if (this.#spare !== undefined) return;
    try {
      this.#spare = await JournalFile.prepare(this.#files, this.#current.generation + 1, this.#fileBytes);
    } catch (error) {
      if (!(error instanceof NoSpaceError)) throw error;
    }
  }
}
