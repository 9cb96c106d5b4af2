import type { DirectoryStore } from "../../broker/access/directory.ts";
import { type Backend, type ChunkFileWriter, FORMAT_VERSION } from "../backend.ts";
import { type CheckpointRow, decodeJsonRow, encodeJsonRow, RowKey } from "../catalog-rows.ts";
import { decodeParts, type Manifest, PartKind } from "./backup-format.ts";

export type UnpackProgress = (doneBytes: number, totalBytes: number) => void;

function readManifest(json: Buffer): Manifest {
  const manifest: Manifest = JSON.parse(json.toString());
  if (manifest.format === FORMAT_VERSION) return manifest;
  throw new Error(`the broker stores format ${manifest.format}, and this command format ${FORMAT_VERSION}`);
}

/** Writes a backup into storage that is new. All of it is synced when this resolves. */
export async function unpackBackup(
  source: AsyncIterable<Buffer>,
  backend: Backend & { readonly directory: DirectoryStore },
  onProgress: UnpackProgress,
): Promise<void> {
  const { journal, catalog, chunks, directory } = backend;
  await directory.load();
  await catalog.load();
  await journal.replay(undefined, () => {});
  const position = await journal.mark();

  const directoryRows = new Map<string, Buffer>();
  const rows = new Map<string, Buffer>();
  let file: { readonly id: string; readonly writer: ChunkFileWriter } | undefined;
  let totalBytes = 0;
  let doneBytes = 0;
  try {
    for await (const { kind, key, value } of decodeParts(source)) {
      if (kind === PartKind.start) totalBytes = readManifest(value).bytes;
      else if (kind === PartKind.directoryRow) directoryRows.set(key, value);
      else if (kind === PartKind.catalogRow) rows.set(key, value);
      else {
        if (kind === PartKind.chunk && file?.id !== key) {
          await file?.writer.finish(true);
          file = { id: key, writer: await chunks.create(Number(key)) };
        }
        await (kind === PartKind.batch ? journal.append(value, false) : file?.writer.write(value));
        doneBytes += value.length;
      }
      onProgress(doneBytes, totalBytes);
    }
    await file?.writer.finish(true);
  } catch (error) {
    await file?.writer.discard();
    throw error;
  }

  // An empty batch vouches for the last real one, so that damage to that is not taken for a torn write.
  await journal.append(Buffer.alloc(0), false);
  const checkpoint = decodeJsonRow<CheckpointRow>(rows.get(RowKey.checkpoint) as Buffer);
  await catalog.commit(rows.set(RowKey.checkpoint, encodeJsonRow({ ...checkpoint, position })));
  await directory.commit(directoryRows);
}
