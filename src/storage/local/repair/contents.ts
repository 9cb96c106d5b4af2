import { encodeDefinition } from "../../../broker/definitions.ts";
import { EMPTY_TABLE } from "../../../message/field-value.ts";
import {
  type CheckpointRow,
  decodeJsonRow,
  decodeSegmentRow,
  encodeJsonRow,
  encodeSegmentRow,
  parseRowKey,
  RowKey,
} from "../../catalog-rows.ts";
import { ChunkFile } from "../../chunk-files.ts";
import { definitionIdOf } from "../../definition-changes.ts";
import { RecordWriter, readRecords } from "../../journal-records.ts";
import type { Segment } from "../../segment.ts";

/** Apart from every application's, since nothing says whose these messages were. */
export const LOST_AND_FOUND_VHOST = "lost+found";

export function lostAndFoundQueue(name: string): string {
  const flags = { durable: true, exclusive: false, autoDelete: false };
  return encodeDefinition({
    kind: "queue",
    vhost: LOST_AND_FOUND_VHOST,
    vhostId: "",
    name,
    ...flags,
    arguments: EMPTY_TABLE,
  });
}

/** The rows and batches that could be read, made to agree with each other so that a recovery accepts them. */
export class Contents {
  readonly checkpoint: CheckpointRow | undefined;
  readonly definitions = new Map<number, string>();
  segments: Segment[] = [];
  readonly batches: Buffer[] = [];
  nextDefinitionId = 1;
  readonly #nextSeqs = new Map<number, number>();

  constructor(rows: ReadonlyMap<string, Buffer>) {
    const segments: Segment[] = [];
    for (const [key, value] of rows) {
      const { kind, id, firstSeq } = parseRowKey(key);
      if (kind === "checkpoint") this.checkpoint = decodeJsonRow<CheckpointRow>(value);
      else if (kind === "definition") this.define(id, value.toString());
      else if (kind === "log") this.#nextSeqs.set(id, decodeJsonRow<number>(value));
      else segments.push(decodeSegmentRow(id, firstSeq, value, (fileId, bytes) => new ChunkFile(fileId, bytes)));
    }
    this.#noteDefinition((this.checkpoint?.nextDefinitionId ?? 1) - 1);
    for (const logId of this.#nextSeqs.keys()) this.#noteDefinition(definitionIdOf(logId));
    for (const segment of segments.sort((a, b) => a.logId - b.logId || a.firstSeq - b.firstSeq)) {
      const last = this.segments.at(-1);
      // Only a row that is out of date overlaps another. Its chunk is found again as a stray.
      if (last?.logId !== segment.logId || last.endSeq <= segment.firstSeq) this.addSegment(segment);
    }
  }

  define(id: number, definition: string): void {
    this.#noteDefinition(id);
    this.definitions.set(id, definition);
  }

  addSegment(segment: Segment): void {
    this.#noteDefinition(definitionIdOf(segment.logId));
    this.segments.push(segment);
    this.#nextSeqs.set(segment.logId, Math.max(segment.endSeq, this.#nextSeqs.get(segment.logId) ?? 0));
  }

  /** Leaves out the publishes that the catalog covers: without its checkpoint, the journal is read from too early. */
  addJournal(batches: readonly Buffer[]): void {
    const nextSeqs = new Map(this.#nextSeqs);
    for (const batch of batches) {
      const kept = new RecordWriter();
      readRecords(batch, {
        define: (id, definition) => {
          this.#noteDefinition(id);
          kept.define(id, definition);
        },
        undefine: (id) => {
          this.#noteDefinition(id);
          kept.undefine(id);
        },
        publish: (logId, seq, message) => {
          if (seq < (nextSeqs.get(logId) ?? 0)) return;
          this.#noteDefinition(definitionIdOf(logId));
          nextSeqs.set(logId, seq + 1);
          kept.publish(logId, seq, message);
        },
        settle: (...change) => kept.settle(...change),
        attempts: (...change) => kept.attempts(...change),
      });
      this.batches.push(kept.records());
    }
  }

  rows(checkpoint: CheckpointRow): Map<string, Buffer> {
    const rows = new Map<string, Buffer>([[RowKey.checkpoint, encodeJsonRow(checkpoint)]]);
    for (const [id, definition] of this.definitions) rows.set(RowKey.definition(id), Buffer.from(definition));
    for (const [logId, nextSeq] of this.#nextSeqs) rows.set(RowKey.log(logId), encodeJsonRow(nextSeq));
    for (const segment of this.segments) rows.set(RowKey.segment(segment), encodeSegmentRow(segment) as Buffer);
    return rows;
  }

  #noteDefinition(id: number): void {
    this.nextDefinitionId = Math.max(this.nextDefinitionId, id + 1);
  }
}
