import { crc32 } from "node:zlib";
import type { LogOwner } from "../broker/store.ts";
import { Block } from "../message/block.ts";
import type { ByteWriter } from "../message/byte-writer.ts";
import type { Message } from "../message/message.ts";
import { type ChunkBackend, type ChunkFileWriter, FORMAT_VERSION } from "./backend.ts";
import type { Chunk, ChunkFile } from "./chunk-files.ts";
import { CHUNK_FILE_MAGIC, ENTRY, MARKS_BYTES, recordChecksum, setMarks } from "./chunk-format.ts";
import { writeMessageRecord } from "./message-record.ts";

const WRITE_BYTES = 512 * 1024;

interface Entry {
  readonly offset: number;
  readonly length: number;
  readonly seed: number;
  readonly checksum: number;
}

export interface WrittenChunk {
  readonly chunk: Chunk;
  readonly recordBytes: number;
  readonly newestMs: number;
}

/** Messages to become a chunk. */
export interface Slots {
  readonly firstSeq: number;
  readonly messages: readonly (Message | undefined)[];
  /** Names the stored record that a message was read from, if other queues may have read the same one. */
  readonly origins: ReadonlyMap<Message, string>;
}

/** Builds one chunk file. The file is made only when there is something to put in it. */
export class ChunkWriter {
  readonly file: ChunkFile;
  readonly #backend: ChunkBackend;
  readonly #buffer: ByteWriter;
  readonly #shared = new Map<Message | string, Entry>();
  #output: ChunkFileWriter | undefined;
  #lastChecksum = 0;

  constructor(backend: ChunkBackend, file: ChunkFile, buffer: ByteWriter) {
    this.#backend = backend;
    this.file = file;
    this.#buffer = buffer;
    buffer.length = 0;
    buffer.bytes(Buffer.from(CHUNK_FILE_MAGIC));
    buffer.uint32(FORMAT_VERSION);
  }

  get length(): number {
    return this.file.bytes + this.#buffer.length;
  }

  async add(slots: Slots, owner: LogOwner): Promise<WrittenChunk> {
    const written = this.#encode(slots, owner);
    if (this.#buffer.length >= WRITE_BYTES) await this.#flush();
    return written;
  }

  async finish(mustSync: boolean): Promise<void> {
    await this.#flush();
    await this.#output?.finish(mustSync);
  }

  async discard(): Promise<void> {
    await this.#output?.discard();
  }

  #encode({ firstSeq, messages, origins }: Slots, owner: LogOwner): WrittenChunk {
    const slotCount = messages.length;
    const index = new Block(Buffer.allocUnsafe(slotCount * ENTRY.bytes).fill(0));
    let marks: Block | undefined;
    let messageCount = 0;
    let recordBytes = 0;
    let newestMs = 0;
    for (let slot = 0; slot < slotCount; slot++) {
      const message = messages[slot];
      if (message === undefined) continue;
      const origin = origins.size > 0 ? origins.get(message) : undefined;
      const { offset, length, seed, checksum } =
        (this.#shared.size > 0 && this.#shared.get(origin ?? message)) || this.#writeRecord(message, origin);
      index.view.setUint32(slot * ENTRY.bytes + ENTRY.offsetAt, offset);
      index.view.setUint32(slot * ENTRY.bytes + ENTRY.lengthAt, length);
      index.view.setInt32(slot * ENTRY.bytes + ENTRY.seedAt, seed);
      index.view.setInt32(slot * ENTRY.bytes + ENTRY.checksumAt, checksum);
      messageCount++;
      recordBytes += length;
      newestMs = Math.max(newestMs, message.publishedMs);
      const ownMarks = owner.marksOf(message);
      if (ownMarks === undefined) continue;
      marks ??= new Block(Buffer.allocUnsafe(slotCount * MARKS_BYTES).fill(0));
      setMarks(marks.view, slot, ownMarks);
    }

    const indexAt = this.length;
    this.#buffer.bytes(index.bytes);
    if (marks) this.#buffer.bytes(marks.bytes);
    const indexBytes = this.length - indexAt;
    const marksChecksum = marks ? crc32(marks.bytes) : 0;
    const chunk = { file: this.file, firstSeq, slotCount, messageCount, indexAt, indexBytes, marksChecksum };
    return { chunk, recordBytes, newestMs };
  }

  #writeRecord(message: Message, origin: string | undefined): Entry {
    const buffer = this.#buffer;
    const offset = this.length;
    const at = buffer.length;
    writeMessageRecord(buffer, message);
    const length = buffer.length - at;
    const seed = this.#lastChecksum;
    this.#lastChecksum = recordChecksum(buffer.block, at, length, seed);
    const entry = { offset, length, seed, checksum: this.#lastChecksum };
    if (origin !== undefined || message.holders > 1) this.#shared.set(origin ?? message, entry);
    return entry;
  }

  async #flush(): Promise<void> {
    this.#output ??= await this.#backend.create(this.file.id);
    await this.#output.write(this.#buffer.written());
    this.file.bytes += this.#buffer.length;
    this.#buffer.length = 0;
  }
}
