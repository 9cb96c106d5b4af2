import { DamageError } from "../backend.ts";
import type { File } from "./file-system.ts";
import {
  BATCH_HEADER_BYTES,
  decodeBatchHeader,
  decodeFileHeader,
  HANDOVER_NUMBER,
  PAGE_BYTES,
  paddedBatchBytes,
  recordsChecksum,
} from "./journal-format.ts";

const WINDOW_BYTES = 1024 * 1024;

export interface FoundBatch {
  readonly kind: "batch";
  readonly offset: number;
  readonly endOffset: number;
  readonly number: number;
  /** Undefined if they do not match their checksum. */
  readonly records: Buffer | undefined;
}

/** The journal goes on in the next file, or this one is not as it should be at its end. */
export type FoundEnd = { readonly kind: "handover" } | { readonly kind: "cut"; readonly damage: DamageError };

/** For a file that a handover points to. */
export function missingFile(path: string): DamageError {
  return new DamageError(path, 0, "the journal goes on in this file, but it is missing");
}

/** Finds every batch of a journal file from an offset on, those after a damaged stretch too. */
export async function* findBatches(
  file: File,
  path: string,
  generation: number,
  from: number,
): AsyncGenerator<FoundBatch | FoundEnd> {
  const size = await file.size();
  const readAt = async (into: Buffer, offset: number): Promise<Buffer> =>
    into.subarray(0, await file.read(into, offset));
  const salt = decodeFileHeader(await readAt(Buffer.alloc(PAGE_BYTES), 0), generation, path);
  const windowMemory = Buffer.allocUnsafeSlow(Math.min(WINDOW_BYTES, size));
  let window: Buffer = Buffer.alloc(0);
  let windowAt = from;
  let endOffset = from;

  for (let offset = from; offset < size; ) {
    if (offset >= windowAt + window.length) {
      windowAt = offset;
      window = await readAt(windowMemory, offset);
    }
    const rest = window.subarray(offset - windowAt);
    const header = decodeBatchHeader(rest, salt);
    if (header === undefined) {
      offset += PAGE_BYTES;
      continue;
    }
    if (header.number === HANDOVER_NUMBER) {
      yield { kind: "handover" };
      return;
    }
    // A buffer of its own, since replayed messages will point into it.
    let records: Buffer = Buffer.allocUnsafeSlow(Math.min(header.length, size));
    if (rest.copy(records, 0, BATCH_HEADER_BYTES) < records.length)
      records = await readAt(records, offset + BATCH_HEADER_BYTES);
    const isIntact = records.length === header.length && recordsChecksum(records, salt) === header.recordsChecksum;
    endOffset = offset + paddedBatchBytes(header.length);
    yield { kind: "batch", offset, endOffset, number: header.number, records: isIntact ? records : undefined };
    offset = endOffset;
  }
  if (size < endOffset + PAGE_BYTES) yield { kind: "cut", damage: new DamageError(path, size, "its end is missing") };
}
