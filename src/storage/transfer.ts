import { decodeDefinition } from "../broker/definitions.ts";
import { type Backend, DamageError } from "./backend.ts";
import {
  type CheckpointRow,
  decodeJsonRow,
  decodeSegmentRow,
  encodeJsonRow,
  encodeSegmentRow,
  parseRowKey,
  RowKey,
} from "./catalog-rows.ts";
import { ChunkFile } from "./chunk-files.ts";
import { definitionIdOf, logIdOf } from "./definition-changes.ts";

const COPY_BYTES = 4 * 1024 * 1024;

export type Progress = (copiedBytes: number, totalBytes: number) => void;

interface FileCopy {
  readonly source: Backend;
  readonly sourceId: number;
  readonly file: ChunkFile;
}

/** What one target is to hold. Definitions and files are numbered anew, since several sources may use a number. */
class Cargo {
  readonly rows = new Map<string, Buffer | undefined>();
  readonly copies: FileCopy[] = [];
  nextDefinitionId = 1;
  readonly #files = new Map<Backend, Map<number, ChunkFile>>();

  fileFor(source: Backend, sourceId: number, bytes: number): ChunkFile {
    const ofSource = this.#files.get(source) ?? new Map<number, ChunkFile>();
    this.#files.set(source, ofSource);
    const file = ofSource.get(sourceId) ?? new ChunkFile(this.copies.length + 1, bytes);
    if (!ofSource.has(sourceId)) this.copies.push({ source, sourceId, file });
    ofSource.set(sourceId, file);
    return file;
  }
}

/** Reads the catalog and the journal after it, as a backend expects before anything else. */
async function look(backend: Backend): Promise<{ rows: Map<string, Buffer>; isSettled: boolean }> {
  const rows = await backend.catalog.load();
  const row = rows.get(RowKey.checkpoint);
  const checkpoint = row && decodeJsonRow<CheckpointRow>(row);
  let isSettled = checkpoint?.isFinal === true;
  await backend.journal.replay(checkpoint?.position, () => {
    isSettled = false;
  });
  return { rows, isSettled };
}

async function pack(source: Backend, cargoOf: (vhost: string) => Cargo): Promise<void> {
  const { rows, isSettled } = await look(source);
  if (!isSettled) throw new Error("the source could not be shut down cleanly; is its disk full?");
  const entries = [...rows].map(([key, value]) => ({ ...parseRowKey(key), value }));
  const places = new Map<number, { cargo: Cargo; id: number }>();
  for (const { id, value } of entries.filter(({ kind }) => kind === "definition").sort((a, b) => a.id - b.id)) {
    const cargo = cargoOf(decodeDefinition(value.toString()).vhost);
    places.set(id, { cargo, id: cargo.nextDefinitionId });
    cargo.rows.set(RowKey.definition(cargo.nextDefinitionId++), value);
  }
  for (const { kind, id, firstSeq, value } of entries.filter(({ kind }) => kind === "log" || kind === "segment")) {
    const place = places.get(definitionIdOf(id));
    // A repair keeps the counter of an empty queue whose definition was lost.
    if (place === undefined && kind === "log") continue;
    if (place === undefined) throw new Error("the source holds messages of a queue that it has no definition of");
    const { cargo } = place;
    const logId = logIdOf(place.id, id - logIdOf(definitionIdOf(id), 0));
    if (kind === "log") cargo.rows.set(RowKey.log(logId), value);
    else {
      const segment = decodeSegmentRow(logId, firstSeq, value, (fileId, bytes) => cargo.fileFor(source, fileId, bytes));
      cargo.rows.set(RowKey.segment(segment), encodeSegmentRow(segment));
    }
  }
}

async function copyFile(
  { source, sourceId, file }: FileCopy,
  target: Backend,
  onCopied: (bytes: number) => void,
): Promise<void> {
  const writer = await target.chunks.create(file.id);
  for (let at = 0; at < file.bytes; ) {
    const bytes = await source.chunks.read(sourceId, at, Math.min(COPY_BYTES, file.bytes - at));
    if (bytes.length === 0) throw new DamageError(source.chunks.nameOf(sourceId), at, "it ends too soon");
    await writer.write(bytes);
    at += bytes.length;
    onCopied(bytes.length);
  }
  await writer.finish(true);
}

async function unload(cargo: Cargo, target: Backend, onCopied: (bytes: number) => void): Promise<void> {
  // An earlier transfer may have been interrupted.
  const stale = [...(await look(target)).rows.keys()].filter((key) => key !== RowKey.checkpoint);
  await target.catalog.commit(new Map(stale.map((key) => [key, undefined])));
  for (const fileId of await target.chunks.list()) await target.chunks.remove(fileId);

  for (const copy of cargo.copies) await copyFile(copy, target, onCopied);
  const position = await target.journal.mark();
  const { nextDefinitionId, copies, rows } = cargo;
  const checkpoint = { position, nextDefinitionId, nextFileId: copies.length + 1, isFinal: true };
  await target.catalog.commit(rows.set(RowKey.checkpoint, encodeJsonRow(checkpoint)));
  await target.journal.release(position);
}

/**
 * Copies shards that were shut down cleanly into others, replacing what those held. Each virtual host goes whole to the
 * target that `targetOf` names. Messages keep their sequence numbers, and are not decoded.
 */
export async function transfer(
  sources: readonly Backend[],
  targets: readonly Backend[],
  targetOf: (vhost: string) => Backend,
  onProgress: Progress,
): Promise<void> {
  const cargoes = new Map(targets.map((target) => [target, new Cargo()]));
  for (const source of sources) await pack(source, (vhost) => cargoes.get(targetOf(vhost)) as Cargo);
  const copies = [...cargoes.values()].flatMap((cargo) => cargo.copies);
  const totalBytes = copies.reduce((sum, { file }) => sum + file.bytes, 0);
  let copiedBytes = 0;
  for (const [target, cargo] of cargoes) {
    await unload(cargo, target, (bytes) => {
      copiedBytes += bytes;
      onProgress(copiedBytes, totalBytes);
    });
  }
}
