import { State } from "../../../broker/store.ts";
import { Block } from "../../../message/block.ts";
import { DEFAULT_BUDGETS } from "../../budgets.ts";
import type { Chunk, ChunkFile } from "../../chunk-files.ts";
import { ENTRY, recordChecksum } from "../../chunk-format.ts";
import { readMessageRecord, recordBytesOf } from "../../message-record.ts";
import { Segment } from "../../segment.ts";

/** A record's fixed fields, and the least that an address and properties take. */
const RECORD_MIN_BYTES = 22;

interface Index {
  readonly at: number;
  /** By slot. An empty slot is a hole. */
  readonly recordBytes: number[];
}

/** The size of the intact record that these bytes point at, if they are an index entry, or else 0. */
function recordBytesOfEntry(block: Block, at: number, recordsEnd: number): number {
  const offset = block.view.getUint32(at + ENTRY.offsetAt);
  const length = block.view.getUint32(at + ENTRY.lengthAt);
  if (length < RECORD_MIN_BYTES || offset + length > recordsEnd) return 0;
  // The sizes first, since bytes that are no entry would each cost a long checksum.
  const fits =
    offset + RECORD_MIN_BYTES + 0xff > block.size || recordBytesOf(readMessageRecord(block, offset)) === length;
  if (!fits) return 0;
  const checksum = recordChecksum(block, offset, length, block.view.getInt32(at + ENTRY.seedAt));
  return checksum === block.view.getInt32(at + ENTRY.checksumAt) ? length : 0;
}

function findIndexes(block: Block, known: readonly Chunk[]): Index[] {
  const ahead = known.toSorted((a, b) => b.indexAt - a.indexAt);
  const indexes: Index[] = [];
  for (let at = 0; at + ENTRY.bytes <= block.size; ) {
    if (at >= (ahead[ahead.length - 1]?.indexAt ?? Infinity)) {
      const { indexAt, indexBytes } = ahead.pop() as Chunk;
      at = indexAt + indexBytes;
      continue;
    }
    const length = recordBytesOfEntry(block, at, at);
    if (length > 0) {
      const last = indexes.at(-1);
      const slot = (at - (last?.at ?? 0)) / ENTRY.bytes;
      const belongs = Number.isInteger(slot) && slot < DEFAULT_BUDGETS.segmentSlots;
      if (last && belongs && recordBytesOfEntry(block, at, last.at) > 0) last.recordBytes[slot] = length;
      else indexes.push({ at, recordBytes: [length] });
    }
    at += length > 0 ? ENTRY.bytes : 1;
  }
  return indexes;
}

/**
 * Finds the chunks of a file that the catalog does not name, by their indexes, and returns them as segments of a
 * new log. Which of their messages had been settled is not known.
 */
export function findStraySegments(file: ChunkFile, bytes: Buffer, known: readonly Chunk[], logId: number): Segment[] {
  let firstSeq = 0;
  return findIndexes(new Block(bytes), known).map(({ at, recordBytes }) => {
    const segment = new Segment(logId, firstSeq);
    const slotCount = recordBytes.length;
    const lengths = recordBytes.filter(Boolean);
    const indexBytes = slotCount * ENTRY.bytes;
    segment.chunk = {
      file,
      firstSeq,
      slotCount,
      messageCount: lengths.length,
      indexAt: at,
      indexBytes,
      marksChecksum: 0,
    };
    segment.bytes = lengths.reduce((sum, length) => sum + length);
    for (const length of recordBytes) segment.pushRun(length ? State.delivered : State.settled, 1);
    firstSeq += slotCount;
    return segment;
  });
}
