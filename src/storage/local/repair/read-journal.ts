import { DamageError } from "../../backend.ts";
import type { File, FileSystem } from "../file-system.ts";
import { decodeBatchHeader, encodeFileHeader, JOURNAL_NAMES, PAGE_BYTES, saltOfBatch } from "../journal-format.ts";
import { type FoundBatch, type FoundEnd, findBatches, missingFile } from "../journal-reader.ts";
import type { LocalPosition } from "../journal-replay.ts";
import type { Report } from "./report.ts";

export interface ReadJournal {
  readonly batches: readonly Buffer[];
  /** Past every file and batch that there is. */
  readonly unusedPosition: LocalPosition;
}

/** Each batch repeats the salt of its file, so a damaged header can be made again from the first that is left. */
async function withNewHeader(file: File, generation: number): Promise<File | undefined> {
  const page = Buffer.alloc(PAGE_BYTES);
  for (let offset = PAGE_BYTES; (await file.read(page, offset)) === PAGE_BYTES; offset += PAGE_BYTES) {
    if (decodeBatchHeader(page, saltOfBatch(page)) === undefined) continue;
    const header = encodeFileHeader(generation, saltOfBatch(page));
    const read: File["read"] = async (into, position) =>
      position === 0 ? header.copy(into) : file.read(into, position);
    return Object.create(file, { read: { value: read }, size: { value: () => file.size() } });
  }
  return undefined;
}

async function* batchesIn(
  files: FileSystem,
  generation: number,
  from: number,
  report: Report,
): AsyncGenerator<FoundBatch | FoundEnd> {
  const path = files.pathOf(JOURNAL_NAMES.of(generation));
  const file = await files.open(JOURNAL_NAMES.of(generation), "read");
  try {
    yield* findBatches(file, path, generation, from);
  } catch (error) {
    if (!(error instanceof DamageError)) throw error;
    report.damage.push(error.message);
    const mended = await withNewHeader(file, generation);
    if (mended) yield* findBatches(mended, path, generation, from);
  } finally {
    await file.close();
  }
}

export function noteLostEnd(damage: DamageError, report: Report): void {
  report.damage.push(damage.message);
  report.consequences.push(
    `Whatever was published or declared in the missing part of ${damage.file} is lost. ` +
      "What was acknowledged or deleted there comes back.",
  );
}

/** Reads every intact batch after a position, or without one, every intact batch. */
export async function readJournal(
  files: FileSystem,
  from: LocalPosition | undefined,
  report: Report,
): Promise<ReadJournal> {
  const generations = JOURNAL_NAMES.among(await files.list());
  const [firstGeneration = 0, firstOffset, firstNumber] = from ?? [];
  const batches: Buffer[] = [];
  let nextNumber = firstNumber;
  /** Where the batch of that number should be. */
  let place = { generation: firstGeneration, offset: firstOffset ?? PAGE_BYTES };
  let isTorn = false;
  const pathOfPlace = (): string => files.pathOf(JOURNAL_NAMES.of(place.generation));

  for (const generation of generations.filter((each) => each >= firstGeneration)) {
    const start = generation === firstGeneration ? place.offset : PAGE_BYTES;
    for await (const found of batchesIn(files, generation, start, report)) {
      if (found.kind !== "batch") {
        if (found.kind === "cut") noteLostEnd(found.damage, report);
        else if (!generations.includes(generation + 1))
          noteLostEnd(missingFile(files.pathOf(JOURNAL_NAMES.of(generation + 1))), report);
        continue;
      }
      const { number, offset, endOffset, records } = found;
      nextNumber ??= number;
      if (number < nextNumber) continue;
      if (number > nextNumber) {
        if (!isTorn && generation !== place.generation && offset > start) place = { generation, offset: start };
        const lost = number - nextNumber === 1 ? `batch ${nextNumber}` : `batches ${nextNumber} to ${number - 1}`;
        report.damage.push(new DamageError(pathOfPlace(), place.offset, `${lost} cannot be read`).message);
        report.consequences.push(
          `What was published or declared in journal ${lost} is lost. What was acknowledged or deleted there comes back.`,
        );
      }
      isTorn = records === undefined;
      nextNumber = isTorn ? number : number + 1;
      place = { generation, offset: isTorn ? offset : endOffset };
      if (records?.length) batches.push(records);
    }
  }
  if (isTorn) report.notes.push(`The last write to ${pathOfPlace()} was cut short before it was confirmed.`);
  // A number is left out, so that a repair that is cut short leaves a folder that still refuses to start.
  return {
    batches,
    unusedPosition: [Math.max(firstGeneration, ...generations) + 1, PAGE_BYTES, (nextNumber ?? 1) + 2],
  };
}
