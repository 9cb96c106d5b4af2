import { type LogOwner, State } from "../broker/store.ts";
import type { ByteWriter } from "../message/byte-writer.ts";
import type { Message } from "../message/message.ts";
import { type Chunk, ChunkFile } from "./chunk-files.ts";
import type { Wanted } from "./chunk-reader.ts";
import { ChunkWriter, type Slots, type WrittenChunk } from "./chunk-writer.ts";
import type { Log } from "./log.ts";
import type { LogContext } from "./log-context.ts";
import type { Segment } from "./segment.ts";

const SMALL_SEGMENT_BYTES = 32 * 1024;
const MERGE_MIN_SEGMENTS = 8;

/** Neighbouring segments of one log, which are to become one chunk. */
export interface Rewrite {
  readonly log: Log;
  readonly fromSeq: number;
  readonly endSeq: number;
}

export function rewriteOf(log: Log, first: Segment, last = first): Rewrite {
  return { log, fromSeq: first.firstSeq, endSeq: last.endSeq };
}

/**
 * Plans the writing of a sealed log's resident segments. A queue that grows slowly would otherwise gain a tiny
 * chunk at every checkpoint, so once there are several, they are merged with the new one.
 */
export function planSpill(log: Log, maxSlots: number): Rewrite[] {
  const segments = log.segments.items;
  const firstResident = segments.findLastIndex((segment) => segment.chunk !== undefined) + 1;
  const resident = segments.slice(firstResident);
  const rewrites = resident.map((segment) => rewriteOf(log, segment));
  const [next] = resident;
  if (next === undefined) return rewrites;

  let first = firstResident;
  let bytes = next.bytes;
  for (let small = segments[first - 1]; small && small.bytes < SMALL_SEGMENT_BYTES; small = segments[--first - 1]) {
    bytes += small.bytes;
    if (next.endSeq - small.firstSeq > maxSlots || bytes > log.segmentMaxBytes) break;
  }
  if (firstResident - first >= MERGE_MIN_SEGMENTS - 1) rewrites[0] = rewriteOf(log, segments[first] as Segment, next);
  return rewrites;
}

/** Gathers the live messages of ranges, from memory and from the chunks that they are in. */
class Collector {
  readonly #context: LogContext;
  /** Remembered, since finding it out takes a look at each of a file's chunks. */
  readonly #isShared = new Map<ChunkFile, boolean>();

  constructor(context: LogContext) {
    this.#context = context;
  }

  /** Leaves out the empty slots at either end. */
  async collect({ log, fromSeq, endSeq }: Rewrite): Promise<Slots> {
    const stored = new Map<number, Message | undefined>();
    const origins = new Map<Message, string>();
    const read = async (chunk: Chunk, seqs: number[]): Promise<void> => {
      const [messages, records] = await Promise.all([log.loader.read(chunk, seqs), this.#locateShared(chunk, seqs)]);
      for (const [position, seq] of seqs.entries()) stored.set(seq, messages[position]);
      for (const { position, offset, checksum } of records) {
        const message = messages[position];
        if (message) origins.set(message, `${chunk.file.id}/${offset}/${checksum}`);
      }
    };
    const reads: Promise<void>[] = [];
    for (let index = log.segments.indexFrom(fromSeq); (log.extents[index]?.firstSeq ?? endSeq) < endSeq; index++) {
      const segment = log.extents[index] as Segment;
      if (segment.chunk !== undefined) reads.push(read(segment.chunk, segment.liveSeqs()));
    }
    if (reads.length > 0) await Promise.all(reads);

    const firstSeq = log.nextLive(fromSeq);
    const messages: (Message | undefined)[] = [];
    for (let seq = firstSeq; seq < endSeq; seq++) {
      messages.push(log.stateOf(seq) === State.settled ? undefined : (stored.get(seq) ?? log.peek(seq)));
    }
    messages.length = messages.findLastIndex((message) => message !== undefined) + 1;
    return { firstSeq, messages, origins };
  }

  #locateShared(chunk: Chunk, seqs: readonly number[]): Promise<Wanted[]> | [] {
    const isShared = this.#isShared.get(chunk.file) ?? chunk.file.isShared;
    this.#isShared.set(chunk.file, isShared);
    return isShared ? this.#context.reader.locate(chunk, seqs) : [];
  }
}

/** Writes what is still live of these ranges to a new file, or several, and only then lets go of where it was. */
export async function rewrite(context: LogContext, rewrites: readonly Rewrite[], buffer: ByteWriter): Promise<void> {
  const { chunks, files, budgets } = context;
  const collector = new Collector(context);
  const writers: ChunkWriter[] = [];
  const written = new Map<Rewrite, WrittenChunk>();
  let writer: ChunkWriter | undefined;
  let mustSync = false;
  try {
    for (const range of rewrites) {
      if (writer && writer.length >= budgets.chunkFileBytes) {
        await writer.finish(mustSync);
        writer = undefined;
      }
      const slots = await collector.collect(range);
      if (slots.messages.length === 0) continue;
      if (writer === undefined) {
        writer = new ChunkWriter(chunks, new ChunkFile(files.nextId++, 0), buffer);
        writers.push(writer);
      }
      mustSync ||= range.log.isDurable;
      written.set(range, await writer.add(slots, range.log.owner as LogOwner));
    }
    await writer?.finish(mustSync);
  } catch (error) {
    for (const each of writers) await each.discard();
    throw error;
  }
  for (const { file } of writers) files.add(file);
  for (const [{ log, fromSeq, endSeq }, chunk] of written) log.replaceWithChunk(fromSeq, endSeq, chunk);
}
