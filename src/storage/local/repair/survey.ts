import { readFile } from "node:fs/promises";
import type { Clock } from "../../../broker/clock.ts";
import { SILENT_LOGGER } from "../../../broker/logger.ts";
import { LogKind } from "../../../broker/store.ts";
import { type Backend, DamageError } from "../../backend.ts";
import { DEFAULT_BUDGETS } from "../../budgets.ts";
import type { CheckpointRow } from "../../catalog-rows.ts";
import { type Chunk, ChunkFile } from "../../chunk-files.ts";
import { logIdOf } from "../../definition-changes.ts";
import { Shard } from "../../shard.ts";
import { Ballast } from "../ballast.ts";
import type { FileSystem } from "../file-system.ts";
import { JOURNAL_NAMES } from "../journal-format.ts";
import { FIRST_POSITION, type LocalPosition } from "../journal-replay.ts";
import { CHUNK_NAMES, LocalChunks, SET_ASIDE_NAMES } from "../local-chunks.ts";
import { nodeFileSystem } from "../node-file-system.ts";
import { CATALOG_NAME } from "../sqlite-catalog.ts";
import { Audit } from "./audit.ts";
import { Contents, LOST_AND_FOUND_VHOST, lostAndFoundQueue } from "./contents.ts";
import { readDatabase } from "./read-database.ts";
import { noteLostEnd, readJournal } from "./read-journal.ts";
import { counted, emptyReport, type Report } from "./report.ts";
import { findStraySegments } from "./stray-chunks.ts";

/** What is wrong with a folder, and what a sound one with all of its readable data would hold. */
export interface Survey {
  readonly report: Report;
  readonly oldCatalog: Buffer;
  readonly rows: ReadonlyMap<string, Buffer>;
  readonly position: LocalPosition;
  readonly batches: readonly Buffer[];
  readonly damagedChunkFiles: readonly string[];
}

function chunkOf(segment: { chunk: Chunk | undefined }): Chunk {
  return segment.chunk as Chunk;
}

/** Gives the messages that no row accounts for to queues of their own, one for each file. */
async function adoptStrays(files: FileSystem, fileIds: number[], contents: Contents, report: Report): Promise<void> {
  const chunks = contents.segments.map(chunkOf);
  for (const id of fileIds) {
    const name = CHUNK_NAMES.of(id);
    const bytes = await readFile(files.pathOf(name));
    const definitionId = contents.nextDefinitionId;
    const known = chunks.filter(({ file }) => file.id === id);
    const logId = logIdOf(definitionId, LogKind.messages);
    const strays = findStraySegments(new ChunkFile(id, bytes.length), bytes, known, logId);
    if (strays.length === 0) continue;
    const queue = `${name}-${definitionId}`;
    contents.define(definitionId, lostAndFoundQueue(queue));
    for (const segment of strays) contents.addSegment(segment);
    const count = strays.reduce((sum, { liveCount }) => sum + liveCount, 0);
    report.consequences.push(
      `Queue '${queue}' in vhost '${LOST_AND_FOUND_VHOST}' takes ${counted(count, "message")} that the catalog ` +
        "does not account for. Some may have been acknowledged already.",
    );
  }
}

/** Runs the ordinary recovery over what was read, with a backend that writes nothing. */
function recover(files: FileSystem, rows: Map<string, Buffer>, batches: Buffer[], clock: Clock): Promise<Shard> {
  const chunks = new LocalChunks(files, new Ballast(files));
  const refuse = (): Promise<never> => Promise.reject(new Error("a survey writes nothing"));
  const backend: Backend = {
    catalog: { load: async () => rows, commit: refuse },
    journal: {
      async replay(_from, onBatch) {
        for (const batch of batches) onBatch(batch);
      },
      append: async () => {},
      storedBytes: (bytes) => bytes,
      mark: refuse,
      release: refuse,
    },
    chunks,
    freeBytes: () => files.freeBytes(),
    close: () => chunks.close(),
  };
  return Shard.open({ backend, clock, logger: SILENT_LOGGER, budgets: DEFAULT_BUDGETS, onFailure() {} });
}

/** Reads a data folder's catalog, journal and chunks, and changes nothing. The caller holds its lock. */
export async function survey(folder: string, clock: Clock): Promise<Survey> {
  const files = nodeFileSystem(folder);
  const names = await files.list();
  const report = emptyReport();
  const catalog = await readDatabase(folder, CATALOG_NAME);
  if (catalog.damage) report.damage.push(catalog.damage);
  if (!catalog.isWhole) {
    report.consequences.push(
      "Queues, exchanges and bindings that only the damaged part of the catalog named are lost. Declare them again.",
    );
  }
  const contents = new Contents(catalog.rows);

  let from = contents.checkpoint?.position as LocalPosition | undefined;
  const firstName = JOURNAL_NAMES.of((from ?? FIRST_POSITION)[0]);
  if (names.includes(firstName)) from ??= FIRST_POSITION;
  else if (from || catalog.isWhole) {
    const problem = "it is missing, or the catalog has lost the checkpoint that replaced it";
    noteLostEnd(new DamageError(files.pathOf(firstName), 0, problem), report);
  }

  const fileIds = CHUNK_NAMES.among(names);
  const present = new Set(fileIds);
  const namedIds = new Set(contents.segments.map((segment) => chunkOf(segment).file.id));
  for (const id of [...namedIds].filter((each) => !present.has(each))) {
    const problem = "the catalog refers to it, but it is missing";
    report.damage.push(new DamageError(files.pathOf(CHUNK_NAMES.of(id)), 0, problem).message);
  }
  const missing = contents.segments.filter((segment) => !present.has(chunkOf(segment).file.id));
  contents.segments = contents.segments.filter((segment) => present.has(chunkOf(segment).file.id));
  const isCatalogInDoubt = report.damage.length > 0;

  const journal = await readJournal(files, from, report);
  contents.addJournal(journal.batches);
  // In a sound folder, a file that no row names holds nothing that is still wanted.
  const searched = fileIds.filter((id) => !catalog.isWhole || (isCatalogInDoubt && !namedIds.has(id)));
  await adoptStrays(files, searched, contents, report);

  const checkpoint: CheckpointRow = {
    position: journal.unusedPosition,
    nextDefinitionId: contents.nextDefinitionId,
    nextFileId: [...fileIds, ...SET_ASIDE_NAMES.among(names)].reduce(
      (next, id) => Math.max(next, id + 1),
      contents.checkpoint?.nextFileId ?? 1,
    ),
    isFinal: false,
  };
  const rows = contents.rows(checkpoint);
  const shard = await recover(files, rows, contents.batches, clock);
  const audit = new Audit(shard, report);
  await audit.run(missing).finally(() => shard.close());

  for (const id of SET_ASIDE_NAMES.among(names)) {
    report.notes.push(
      `${files.pathOf(SET_ASIDE_NAMES.of(id))} is a damaged file that the broker kept. It can be removed.`,
    );
  }
  return {
    report,
    oldCatalog: catalog.image,
    rows,
    position: journal.unusedPosition,
    batches: [...contents.batches, audit.corrections.records()],
    damagedChunkFiles: [...audit.damagedFileIds].map((id) => CHUNK_NAMES.of(id)),
  };
}
