import type { ChunkBackend, ChunkFileWriter } from "../backend.ts";
import { deadlineFor } from "./database.ts";
import type { Tenure } from "./tenure.ts";
import type { Vacuum } from "./vacuum.ts";

/** Part of the stored format: a read looks no further back than this for the piece that it starts in. */
const PIECE_MAX_BYTES = 4 * 1024 * 1024;

const OF_FILE = "shard = (SELECT shard FROM fence) AND file = $5";

/** Chunk files as a row for each piece that was written. */
export class PostgresChunks implements ChunkBackend {
  readonly #tenure: Tenure;
  readonly #vacuum: Vacuum;

  constructor(tenure: Tenure, vacuum: Vacuum) {
    this.#tenure = tenure;
    this.#vacuum = vacuum;
  }

  nameOf(fileId: number): string {
    return `file ${fileId} of shard ${this.#tenure.shardId} in leveret.chunks`;
  }

  async list(): Promise<number[]> {
    const text = "SELECT file::float8 FROM leveret.chunks WHERE shard = $1 AND start = 0";
    return (await this.#tenure.read<{ file: number }>({ text })).map(({ file }) => file);
  }

  async create(fileId: number): Promise<ChunkFileWriter> {
    let length = 0;
    return {
      write: async (bytes) => {
        for (let at = 0; at < bytes.length; at += PIECE_MAX_BYTES) {
          const piece = bytes.subarray(at, at + PIECE_MAX_BYTES);
          await this.#tenure.write("checkpoint", {
            name: "write-piece",
            text: "piece AS (INSERT INTO leveret.chunks SELECT shard, $5, $6, $7 FROM fence)",
            values: [fileId, length, piece],
            deadlineMs: deadlineFor(piece.length),
          });
          length += piece.length;
        }
      },
      // Each piece was committed as it was written.
      finish: async () => {},
      discard: () => this.remove(fileId),
    };
  }

  async read(fileId: number, offset: number, length: number): Promise<Buffer> {
    const slices = await this.#tenure.read<{ slice: Buffer }>({
      name: "read-pieces",
      // `substring` counts from 1, and leaves out what lies before that.
      text: `SELECT substring(bytes FROM ($3 - start + 1)::integer FOR $4::integer) AS slice FROM leveret.chunks
             WHERE shard = $1 AND file = $2 AND start > $3::bigint - ${PIECE_MAX_BYTES} AND start < $3 + $4
               AND start + length(bytes) > $3 ORDER BY start`,
      values: [fileId, offset, length],
      deadlineMs: deadlineFor(length),
    });
    const bytes = Buffer.concat(slices.map(({ slice }) => slice));
    // The caller takes a short read for damage, and gives those messages up.
    if (bytes.length < length) await this.#tenure.verify("checkpoint");
    return bytes;
  }

  async remove(fileId: number): Promise<void> {
    const [file] = await this.#tenure.read<{ bytes: number | null }>({
      text: "SELECT sum(length(bytes))::float8 AS bytes FROM leveret.chunks WHERE shard = $1 AND file = $2",
      values: [fileId],
    });
    const bytes = file?.bytes ?? 0;
    await this.#tenure.write("checkpoint", {
      text: `pieces AS (DELETE FROM leveret.chunks WHERE ${OF_FILE})`,
      values: [fileId],
      deadlineMs: deadlineFor(bytes),
    });
    this.#vacuum.noteFreed(bytes);
  }

  setAside(fileId: number): Promise<void> {
    return this.#tenure.write("checkpoint", {
      text: `copy AS (INSERT INTO leveret.corrupt_chunks SELECT * FROM leveret.chunks WHERE ${OF_FILE}
             ON CONFLICT DO NOTHING)`,
      values: [fileId],
      deadlineMs: deadlineFor(16 * PIECE_MAX_BYTES),
    });
  }
}
