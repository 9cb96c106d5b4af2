import type { DirectoryStore } from "../../broker/access/directory.ts";
import { type Backend, DamageError, FORMAT_VERSION } from "../backend.ts";
import { encodePart, type Manifest, PartKind } from "./backup-format.ts";
import { type Checkpointing, type Snapshot, Snapshots } from "./snapshots.ts";

const PIECE_BYTES = 1024 * 1024;

function manifestOf({ batches, fileBytes }: Snapshot): Manifest {
  const sizes = [...batches.map((batch) => batch.length), ...fileBytes.values()];
  return { format: FORMAT_VERSION, bytes: sizes.reduce((sum, size) => sum + size, 0) };
}

/** A broker's storage, wrapped so that it can be copied while it is in use. */
export class BackupSource {
  /** To be used in place of the real ones. */
  readonly backend: Backend;
  readonly directory: DirectoryStore;
  readonly #snapshots: Snapshots;
  /** As last committed. They are few, and reading them back could catch a commit half done. */
  #directoryRows = new Map<string, Buffer>();

  constructor(backend: Backend, directory: DirectoryStore) {
    this.#snapshots = new Snapshots(backend);
    this.backend = this.#snapshots.backend;
    this.directory = {
      load: async () => {
        this.#directoryRows = await directory.load();
        return new Map(this.#directoryRows);
      },
      commit: async (changes) => {
        await directory.commit(changes);
        for (const [key, value] of changes) {
          if (value) this.#directoryRows.set(key, value);
          else this.#directoryRows.delete(key);
        }
      },
    };
  }

  /** A backup, part by part. It must be read to its end, or returned. */
  async *read(shard: Checkpointing): AsyncGenerator<Buffer, void> {
    const snapshot = await this.#snapshots.take(shard);
    const directoryRows = [...this.#directoryRows];
    try {
      yield encodePart(PartKind.start, "", Buffer.from(JSON.stringify(manifestOf(snapshot))));
      for (const [key, value] of directoryRows) yield encodePart(PartKind.directoryRow, key, value);
      for (const [key, value] of snapshot.rows) yield encodePart(PartKind.catalogRow, key, value);
      for (const batch of snapshot.batches) yield encodePart(PartKind.batch, "", batch);
      // The oldest first, since those are the ones that consumers are about to be done with.
      for (const [fileId, bytes] of [...snapshot.fileBytes].sort(([a], [b]) => a - b)) {
        yield* this.#readFile(fileId, bytes);
        await snapshot.release([fileId]);
      }
      yield encodePart(PartKind.end);
    } finally {
      await snapshot.release(snapshot.fileBytes.keys());
    }
  }

  async *#readFile(fileId: number, bytes: number): AsyncIterable<Buffer> {
    const { chunks } = this.backend;
    for (let offset = 0; offset < bytes; offset += PIECE_BYTES) {
      const length = Math.min(PIECE_BYTES, bytes - offset);
      const piece = await chunks.read(fileId, offset, length);
      if (piece.length < length) throw new DamageError(chunks.nameOf(fileId), offset + piece.length, "it ends early");
      yield encodePart(PartKind.chunk, String(fileId), piece);
    }
  }
}
