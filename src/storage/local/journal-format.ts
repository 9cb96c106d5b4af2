import { crc32 } from "node:zlib";
import { DamageError, FORMAT_VERSION } from "../backend.ts";
import { checksumAfter } from "./checksum.ts";
import { NumberedNames } from "./file-system.ts";

/*
 * A journal file is a header page, then batches, each padded to whole pages so that no synced page is written again.
 * Files are reused, so checksums are salted anew for each use: neither an old batch nor a message body can pass for one.
 * A batch is written only once the one before it is synced, so a valid batch vouches for all with lower numbers.
 *
 * The end cannot go missing unnoticed. At least one page follows the last batch, so a file that ends sooner was cut.
 * Before the next file gets a batch, that page becomes a handover: a batch header with the number 0.
 */
export const PAGE_BYTES = 4096;
export const JOURNAL_NAMES = new NumberedNames("journal-");

const MAGIC = "LVRTJRNL";
const FILE_HEADER = { versionAt: 8, saltAt: 12, generationAt: 16, checksumAt: 24 } as const;
const BATCH_HEADER = { numberAt: 0, lengthAt: 8, recordsChecksumAt: 12, saltAt: 16, checksumAt: 20 } as const;
export const BATCH_HEADER_BYTES = 24;
export const HANDOVER_NUMBER = 0;

export interface BatchHeader {
  readonly number: number;
  readonly length: number;
  readonly recordsChecksum: number;
}

export function paddedBatchBytes(recordBytes: number): number {
  return Math.ceil((BATCH_HEADER_BYTES + recordBytes) / PAGE_BYTES) * PAGE_BYTES;
}

export function encodeFileHeader(generation: number, salt: number): Buffer {
  const page = Buffer.alloc(PAGE_BYTES);
  page.write(MAGIC);
  page.writeUInt32BE(FORMAT_VERSION, FILE_HEADER.versionAt);
  page.writeUInt32BE(salt, FILE_HEADER.saltAt);
  page.writeDoubleBE(generation, FILE_HEADER.generationAt);
  page.writeUInt32BE(crc32(page.subarray(0, FILE_HEADER.checksumAt)), FILE_HEADER.checksumAt);
  return page;
}

/** Returns the file's salt. */
export function decodeFileHeader(page: Buffer, generation: number, path: string): number {
  const isIntact =
    page.length === PAGE_BYTES &&
    page.toString("latin1", 0, MAGIC.length) === MAGIC &&
    page.readUInt32BE(FILE_HEADER.checksumAt) === crc32(page.subarray(0, FILE_HEADER.checksumAt));
  if (!isIntact) throw new DamageError(path, 0, "its header is not that of a journal file");
  const version = page.readUInt32BE(FILE_HEADER.versionAt);
  if (version !== FORMAT_VERSION) throw new Error(`${path} has format ${version}, which needs a newer Leveret`);
  if (page.readDoubleBE(FILE_HEADER.generationAt) !== generation) throw new DamageError(path, 0, "it has been renamed");
  return page.readUInt32BE(FILE_HEADER.saltAt);
}

export function recordsChecksum(records: Buffer, salt: number): number {
  return checksumAfter(salt, records);
}

export function encodeBatchHeader(number: number, records: Buffer, salt: number): Buffer {
  const header = Buffer.allocUnsafe(BATCH_HEADER_BYTES);
  header.writeDoubleBE(number, BATCH_HEADER.numberAt);
  header.writeUInt32BE(records.length, BATCH_HEADER.lengthAt);
  header.writeUInt32BE(recordsChecksum(records, salt), BATCH_HEADER.recordsChecksumAt);
  header.writeUInt32BE(salt, BATCH_HEADER.saltAt);
  header.writeUInt32BE(crc32(header.subarray(0, BATCH_HEADER.checksumAt)), BATCH_HEADER.checksumAt);
  return header;
}

/** The salt that a batch header claims, for when the file's own header is damaged. */
export function saltOfBatch(bytes: Buffer): number {
  return bytes.readUInt32BE(BATCH_HEADER.saltAt);
}

/** Undefined unless a batch of this use of the file begins here. */
export function decodeBatchHeader(bytes: Buffer, salt: number): BatchHeader | undefined {
  if (bytes.length < BATCH_HEADER_BYTES || bytes.readUInt32BE(BATCH_HEADER.saltAt) !== salt) return undefined;
  if (bytes.readUInt32BE(BATCH_HEADER.checksumAt) !== crc32(bytes.subarray(0, BATCH_HEADER.checksumAt)))
    return undefined;
  return {
    number: bytes.readDoubleBE(BATCH_HEADER.numberAt),
    length: bytes.readUInt32BE(BATCH_HEADER.lengthAt),
    recordsChecksum: bytes.readUInt32BE(BATCH_HEADER.recordsChecksumAt),
  };
}
