import type { File } from "./file-system.ts";
import {
  BATCH_HEADER_BYTES,
  decodeBatchHeader,
  decodeFileHeader,
  PAGE_BYTES,
  paddedBatchBytes,
  recordsChecksum,
} from "./journal-format.ts";

const WINDOW_BYTES = 1024 * 1024;

export interface FoundBatch {
  readonly offset: number;
  readonly endOffset: number;
  readonly number: number;
  /** Undefined if they do not match their checksum. */
  readonly records: Buffer | undefined;
}

/** Finds every batch of a journal file from an offset on, those after a damaged stretch too. */
export async function* findBatches(
  file: File,
  path: string,
  generation: number,
  from: number,
): AsyncGenerator<FoundBatch> {
  const size = await file.size();
  const readAt = async (into: Buffer, offset: number): Promise<Buffer> =>
    into.subarray(0, await file.read(into, offset));
  const salt = decodeFileHeader(await readAt(Buffer.alloc(PAGE_BYTES), 0), generation, path);
  const windowMemory = Buffer.allocUnsafeSlow(Math.min(WINDOW_BYTES, size));
  let window: Buffer = Buffer.alloc(0);
  let windowAt = from;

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
    // A buffer of its own, since replayed messages will point into it.
    let records: Buffer = Buffer.allocUnsafeSlow(Math.min(header.length, size));
    if (rest.copy(records, 0, BATCH_HEADER_BYTES) < records.length)
      records = await readAt(records, offset + BATCH_HEADER_BYTES);
    const isIntact = records.length === header.length && recordsChecksum(records, salt) === header.recordsChecksum;
    const endOffset = offset + paddedBatchBytes(header.length);
    yield { offset, endOffset, number: header.number, records: isIntact ? records : undefined };
    offset = endOffset;
  }
}
