import type { Logger } from "../../broker/logger.ts";
import { DamageError, type JournalPosition } from "../backend.ts";
import type { FileSystem } from "./file-system.ts";
import { JOURNAL_NAMES, PAGE_BYTES } from "./journal-format.ts";
import { findBatches, missingFile } from "./journal-reader.ts";

export type LocalPosition = readonly [generation: number, offset: number, batchNumber: number];

export const FIRST_POSITION: LocalPosition = [1, PAGE_BYTES, 1];

/** Reads the batches after a position, and returns where the next belongs. Throws if a synced one is damaged or gone. */
export async function replayJournal(
  files: FileSystem,
  logger: Logger,
  generations: readonly number[],
  from: JournalPosition,
  onBatch: (records: Buffer) => void,
): Promise<LocalPosition> {
  const [firstGeneration, firstOffset, firstNumber] = from as LocalPosition;
  const pathOf = (generation: number): string => files.pathOf(JOURNAL_NAMES.of(generation));
  if (!generations.includes(firstGeneration)) {
    const problem = `it is missing, or ${files.pathOf("catalog.db")} has lost the checkpoint that replaced it`;
    throw new DamageError(pathOf(firstGeneration), 0, problem);
  }

  let expected = { generation: firstGeneration, offset: firstOffset, number: firstNumber };
  let lastGeneration = firstGeneration;
  let torn: { file: string; offset: number } | undefined;
  for (const generation of generations.filter((each) => each >= firstGeneration)) {
    const start = generation === firstGeneration ? firstOffset : PAGE_BYTES;
    const file = await files.open(JOURNAL_NAMES.of(generation), "write");
    try {
      // After a crash of the process alone, what is read here may not be on the disk yet.
      await file.sync();
      for await (const found of findBatches(file, pathOf(generation), generation, start)) {
        if (found.kind === "cut") throw found.damage;
        if (found.kind === "handover") {
          if (!generations.includes(generation + 1)) throw missingFile(pathOf(generation + 1));
          lastGeneration = generation + 1;
          continue;
        }
        const { offset, endOffset, number, records } = found;
        if (number !== expected.number) {
          const isFirstOfFile = generation !== expected.generation && offset > start;
          const place = torn ?? (isFirstOfFile ? { file: pathOf(generation), offset: start } : undefined);
          const problem = `batch ${expected.number} was synced, but cannot be read`;
          throw new DamageError(place?.file ?? pathOf(expected.generation), place?.offset ?? expected.offset, problem);
        }
        torn = records ? undefined : { file: pathOf(generation), offset };
        if (records === undefined) continue;
        onBatch(records);
        expected = { generation, offset: endOffset, number: number + 1 };
      }
    } finally {
      await file.close();
    }
  }
  if (torn) logger.warn(torn, "the last journal write was cut short before it was confirmed, and is dropped");
  const { generation, offset, number } = expected;
  // A start that failed after its handover counts as a run, so that a checkpoint follows and frees the file it left.
  if (number === firstNumber && lastGeneration > firstGeneration) onBatch(Buffer.alloc(0));
  return lastGeneration > generation ? [lastGeneration, PAGE_BYTES, number] : [generation, offset, number];
}
