import { crc32 } from "node:zlib";
import { DamageError, type JournalBackend, type JournalPosition } from "../backend.ts";
import { deadlineFor } from "./database.ts";
import type { Tenure } from "./tenure.ts";
import type { Vacuum } from "./vacuum.ts";

/** More than a row really costs, so that the budget also bounds the number of rows that a takeover reads. */
const ROW_OVERHEAD_BYTES = 512;
const READ_BYTES = 4 * 1024 * 1024;

interface BatchHead {
  readonly seq: number;
  readonly checksum: number;
  readonly bytes: number;
}

/** Splits batches into runs that are each worth one query. */
function inRuns(heads: readonly BatchHead[]): BatchHead[][] {
  const runs: BatchHead[][] = [];
  let bytes = Infinity;
  for (const head of heads) {
    if (bytes >= READ_BYTES) {
      runs.push([]);
      bytes = 0;
    }
    runs.at(-1)?.push(head);
    bytes += head.bytes + ROW_OVERHEAD_BYTES;
  }
  return runs;
}

/** The journal as a row for each batch. A position is the number of the batch before it. */
export class PostgresJournal implements JournalBackend {
  readonly #tenure: Tenure;
  readonly #vacuum: Vacuum;
  #releasedSeq = 0;
  #unreleasedBytes = 0;
  /** The replay ended with an empty batch, and nothing has been appended or marked since. */
  #endsEmpty = false;

  constructor(tenure: Tenure, vacuum: Vacuum) {
    this.#tenure = tenure;
    this.#vacuum = vacuum;
  }

  async replay(from: JournalPosition | undefined, onBatch: (records: Buffer) => void): Promise<void> {
    const afterSeq = from?.[0] ?? 0;
    const heads = await this.#tenure.read<BatchHead>({
      text: `SELECT seq::float8, checksum::float8, length(records) AS bytes FROM leveret.journal
             WHERE shard = $1 AND seq > $2 ORDER BY journal.seq`,
      values: [afterSeq],
    });
    for (let seq = afterSeq + 1; seq <= this.#tenure.seqOf("journal"); seq++) {
      if (heads[seq - afterSeq - 1]?.seq !== seq) throw this.#damage(seq, "it was committed, but is missing");
    }
    for (const run of inRuns(heads)) {
      const bytes = await this.#readRun(run);
      let at = 0;
      for (const head of run) {
        const records = bytes.subarray(at, at + head.bytes);
        if (crc32(records) !== head.checksum) throw this.#damage(head.seq, "it does not match its checksum");
        onBatch(records);
        at += head.bytes;
      }
      this.#unreleasedBytes += at;
    }
    this.#endsEmpty = heads.at(-1)?.bytes === 0;
  }

  append(records: Buffer): Promise<void> {
    const isRepeat = this.#endsEmpty && records.length === 0;
    this.#endsEmpty = false;
    // Each attempt to open the shard appends one, and a second says nothing that the first does not.
    if (isRepeat) return this.#tenure.verify("checkpoint");
    this.#unreleasedBytes += this.storedBytes(records.length);
    return this.#tenure.write("journal", {
      name: "append",
      text: "batch AS (INSERT INTO leveret.journal SELECT shard, seq, $5, $6 FROM fence)",
      values: [crc32(records), records],
      deadlineMs: deadlineFor(records.length),
    });
  }

  storedBytes(recordBytes: number): number {
    return recordBytes + ROW_OVERHEAD_BYTES;
  }

  async mark(): Promise<JournalPosition> {
    this.#endsEmpty = false;
    return [this.#tenure.seqOf("journal")];
  }

  async release([lastSeq = 0]: JournalPosition): Promise<void> {
    const bytes = this.#unreleasedBytes;
    this.#unreleasedBytes = 0;
    // The lower bound keeps the scan clear of rows that are dead already.
    await this.#tenure.write("checkpoint", {
      text: "old AS (DELETE FROM leveret.journal WHERE shard = (SELECT shard FROM fence) AND seq > $5 AND seq <= $6)",
      values: [this.#releasedSeq, lastSeq],
      deadlineMs: deadlineFor(bytes),
    });
    this.#releasedSeq = lastSeq;
    this.#vacuum.noteFreed(bytes);
  }

  /** In slices, because a large batch in hexadecimal would be longer than a string may be. */
  async #readRun(run: readonly BatchHead[]): Promise<Buffer> {
    const slices = await this.#tenure.read<{ slice: Buffer }>({
      text: `SELECT substring(records FROM at FOR ${READ_BYTES}) AS slice
             FROM leveret.journal, generate_series(1, length(records), ${READ_BYTES}) AS at
             WHERE shard = $1 AND seq BETWEEN $2 AND $3 ORDER BY seq, at`,
      values: [run[0]?.seq, run.at(-1)?.seq],
      deadlineMs: deadlineFor(READ_BYTES + (run.at(-1)?.bytes ?? 0)),
    });
    return Buffer.concat(slices.map(({ slice }) => slice));
  }

  #damage(seq: number, problem: string): DamageError {
    return new DamageError(`batch ${seq} of shard ${this.#tenure.shardId} in leveret.journal`, 0, problem);
  }
}
