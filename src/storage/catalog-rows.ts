import { State } from "../broker/store.ts";
import { Block } from "../message/block.ts";
import { ByteReader } from "../message/byte-reader.ts";
import { ByteWriter } from "../message/byte-writer.ts";
import type { JournalPosition } from "./backend.ts";
import type { Chunk, ChunkFile } from "./chunk-files.ts";
import { Segment } from "./segment.ts";

/** A key is a kind of row and its numbers, with slashes between. */
export const RowKey = {
  checkpoint: "checkpoint",
  definition: (id: number): string => `definition/${id}`,
  /** Its value is the log's next sequence number. */
  log: (logId: number): string => `log/${logId}`,
  segment: ({ logId, firstSeq }: Segment): string => `segment/${logId}/${firstSeq}`,
} as const;

export function parseRowKey(key: string): { kind: string; id: number; firstSeq: number } {
  const [kind = "", id, firstSeq] = key.split("/");
  return { kind, id: Number(id), firstSeq: Number(firstSeq) };
}

export interface CheckpointRow {
  readonly position: JournalPosition;
  readonly nextDefinitionId: number;
  readonly nextFileId: number;
  /** It was taken at shutdown, so it knows exactly which messages were delivered. */
  readonly isFinal: boolean;
}

export function encodeJsonRow(value: CheckpointRow | number): Buffer {
  return Buffer.from(JSON.stringify(value));
}

export function decodeJsonRow<Value extends CheckpointRow | number>(row: Buffer): Value {
  return JSON.parse(row.toString());
}

function lastingState(state: number): number {
  return state & (State.settled | State.transient) ? State.settled : state & State.delivered;
}

/** Undefined if nothing in the segment would outlive a restart. */
export function encodeSegmentRow(segment: Segment): Buffer | undefined {
  const chunk = segment.chunk as Chunk;
  const row = new ByteWriter(96);
  row.float64(chunk.file.id);
  row.float64(segment.newestMs);
  const { slotCount, messageCount, indexAt, indexBytes, marksChecksum } = chunk;
  for (const value of [chunk.file.bytes, segment.bytes, slotCount, messageCount, indexAt, indexBytes, marksChecksum]) {
    row.uint32(value);
  }

  // The slots' states, as runs.
  let isAnyLive = false;
  for (let seq = segment.firstSeq; seq < segment.endSeq; ) {
    const state = lastingState(segment.stateOf(seq));
    let end = segment.commonState === undefined ? seq + 1 : segment.endSeq;
    while (end < segment.endSeq && lastingState(segment.stateOf(end)) === state) end++;
    row.uint8(state);
    row.uint16(end - seq);
    isAnyLive ||= state !== State.settled;
    seq = end;
  }

  for (const [seq, { count, dueMs }] of segment.attempts ?? []) {
    row.uint16(seq - segment.firstSeq);
    row.float64(count);
    row.float64(dueMs);
  }
  return isAnyLive ? row.written() : undefined;
}

export function decodeSegmentRow(
  logId: number,
  firstSeq: number,
  value: Buffer,
  fileOf: (id: number, bytes: number) => ChunkFile,
): Segment {
  const row = new ByteReader(new Block(value));
  const segment = new Segment(logId, firstSeq);
  const fileId = row.float64();
  segment.newestMs = row.float64();
  const file = fileOf(fileId, row.uint32());
  segment.bytes = row.uint32();
  const slotCount = row.uint32();
  segment.chunk = {
    file,
    firstSeq,
    slotCount,
    messageCount: row.uint32(),
    indexAt: row.uint32(),
    indexBytes: row.uint32(),
    marksChecksum: row.uint32(),
  };
  segment.isCataloged = true;
  while (segment.slotCount < slotCount) segment.pushRun(row.uint8(), row.uint16());
  while (row.at < row.end) {
    const seq = firstSeq + row.uint16();
    const attempts = { count: row.float64(), dueMs: row.float64() };
    if (segment.stateOf(seq) !== State.settled) segment.attempts = (segment.attempts ?? new Map()).set(seq, attempts);
  }
  return segment;
}
