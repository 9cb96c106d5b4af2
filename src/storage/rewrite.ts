import { type LogOwner, State } from "../broker/store.ts";
import type { ByteWriter } from "../message/byte-writer.ts";
import type { Message } from "../message/message.ts";
import { ChunkFile } from "./chunk-files.ts";
import { ChunkWriter, type WrittenChunk } from "./chunk-writer.ts";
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

/** The live messages of a range, an item per slot, without the empty slots at either end. */
async function collect({
  log,
  fromSeq,
  endSeq,
}: Rewrite): Promise<{ firstSeq: number; messages: (Message | undefined)[] }> {
  const reads: Promise<void>[] = [];
  const stored = new Map<number, Message | undefined>();
  for (let index = log.segments.indexFrom(fromSeq); (log.extents[index]?.firstSeq ?? endSeq) < endSeq; index++) {
    const segment = log.extents[index] as Segment;
    if (segment.chunk === undefined) continue;
    const seqs = segment.liveSeqs();
    const read = log.loader.read(segment.chunk, seqs);
    reads.push(read.then((messages) => void seqs.map((seq, position) => stored.set(seq, messages[position]))));
  }
  if (reads.length > 0) await Promise.all(reads);

  const firstSeq = log.nextLive(fromSeq);
  const messages: (Message | undefined)[] = [];
  for (let seq = firstSeq; seq < endSeq; seq++) {
    messages.push(log.stateOf(seq) === State.settled ? undefined : (stored.get(seq) ?? log.peek(seq)));
  }
  messages.length = messages.findLastIndex((message) => message !== undefined) + 1;
  return { firstSeq, messages };
}

/** Writes what is still live of these ranges to one new file, and only then lets go of where it was. */
export async function rewrite(context: LogContext, rewrites: readonly Rewrite[], buffer: ByteWriter): Promise<void> {
  const file = new ChunkFile(context.files.nextId++, 0);
  const writer = new ChunkWriter(context.chunks, file, buffer);
  const written = new Map<Rewrite, WrittenChunk>();
  try {
    for (const range of rewrites) {
      const { firstSeq, messages } = await collect(range);
      if (messages.length > 0) written.set(range, await writer.add(firstSeq, messages, range.log.owner as LogOwner));
    }
    if (written.size === 0) return;
    await writer.finish([...written.keys()].some(({ log }) => log.isDurable));
  } catch (error) {
    await writer.discard();
    throw error;
  }
  context.files.add(file);
  for (const [{ log, fromSeq, endSeq }, chunk] of written) log.replaceWithChunk(fromSeq, endSeq, chunk);
}
