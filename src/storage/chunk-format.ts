import { crc32 } from "node:zlib";
import type { Marks } from "../broker/store.ts";
import type { Block } from "../message/block.ts";
import type { Chunk } from "./chunk-files.ts";

/*
 * A chunk file is a header, then for each chunk its message records, its index and perhaps its marks.
 * The index has an entry per slot, with the checksum of that one record, so damage costs only the messages it hits.
 * Each checksum goes on from that of the record before, its seed, so a run of records can also be verified as one.
 * An entry may point at a record of an earlier chunk, which is how a message of many queues is stored once.
 */
export const CHUNK_FILE_MAGIC = "LVRTCHNK";

/** An empty slot's entry is all zeros. */
export const ENTRY = { offsetAt: 0, lengthAt: 4, seedAt: 8, checksumAt: 12, bytes: 16 } as const;

const MARKS = { expiresAt: 0, dueAt: 8, groupAt: 16, bodyBytesAt: 24, priorityAt: 28, isSetAt: 29 } as const;
export const MARKS_BYTES = 30;

/** Seeds and checksums are signed, since a larger number would be boxed. */
export function recordChecksum(block: Block, at: number, length: number, seed: number): number {
  return crc32(block.slice(at, length), seed >>> 0) | 0;
}

export function hasMarks({ indexBytes, slotCount }: Chunk): boolean {
  return indexBytes > slotCount * ENTRY.bytes;
}

export function setMarks(view: DataView, slot: number, marks: Marks): void {
  const at = slot * MARKS_BYTES;
  view.setFloat64(at + MARKS.expiresAt, marks.expiresMs);
  view.setFloat64(at + MARKS.dueAt, marks.dueMs);
  view.setFloat64(at + MARKS.groupAt, marks.group);
  view.setUint32(at + MARKS.bodyBytesAt, marks.bodyBytes);
  view.setUint8(at + MARKS.priorityAt, marks.priority);
  view.setUint8(at + MARKS.isSetAt, 1);
}

export function getMarks(view: DataView, slot: number): Marks | undefined {
  const at = slot * MARKS_BYTES;
  if (view.getUint8(at + MARKS.isSetAt) === 0) return undefined;
  return {
    expiresMs: view.getFloat64(at + MARKS.expiresAt),
    dueMs: view.getFloat64(at + MARKS.dueAt),
    priority: view.getUint8(at + MARKS.priorityAt),
    group: view.getFloat64(at + MARKS.groupAt),
    bodyBytes: view.getUint32(at + MARKS.bodyBytesAt),
  };
}
