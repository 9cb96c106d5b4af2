import { DamageError } from "../backend.ts";

/*
 * SQLite's write-ahead log (sqlite.org/fileformat2.html, section 4): a header, then frames that each hold a page.
 * SQLite takes the first bad frame for the end of the log, and so would drop synced commits in silence. The catalog
 * therefore follows each synced commit with a seal, a commit of page 1 alone. A bad frame before a seal is damage.
 */
export const DATABASE_PAGE_BYTES = 4096;

const HEADER = { saltAt: 16, checksumAt: 24, bytes: 32 } as const;
const FRAME = { pageCountAt: 4, saltAt: 8, checksumAt: 16, pageAt: 24, bytes: 24 + DATABASE_PAGE_BYTES } as const;
const BIG_ENDIAN_MAGIC = 0x377f0683;

export interface LoggedPage {
  readonly number: number;
  readonly bytes: Buffer;
}

export interface WriteAheadLog {
  /** Where the first damage to a synced commit is. */
  readonly damageAt: number | undefined;
  /** The pages of every commit, oldest first, damaged ones too. */
  readonly pages: readonly LoggedPage[];
}

export function logDamage(path: string, offset: number): DamageError {
  return new DamageError(path, offset, "a synced commit does not match its checksum");
}

/** Each checksum carries on from the one stored before it. */
function checksumMatches(log: Buffer, earlierAt: number | undefined, parts: Buffer[], checksumAt: number): boolean {
  const isLittleEndian = log.readUInt32BE(0) !== BIG_ENDIAN_MAGIC;
  let first = earlierAt === undefined ? 0 : log.readInt32BE(earlierAt);
  let second = earlierAt === undefined ? 0 : log.readInt32BE(earlierAt + 4);
  for (const part of parts) {
    const view = new DataView(part.buffer, part.byteOffset, part.length);
    for (let at = 0; at < part.length; at += 8) {
      first = (first + view.getInt32(at, isLittleEndian) + second) | 0;
      second = (second + view.getInt32(at + 4, isLittleEndian) + first) | 0;
    }
  }
  return first === log.readInt32BE(checksumAt) && second === log.readInt32BE(checksumAt + 4);
}

export function readWriteAheadLog(log: Buffer): WriteAheadLog {
  if (log.length < HEADER.bytes + FRAME.bytes) return { damageAt: undefined, pages: [] };
  const frames = Array.from({ length: Math.floor((log.length - HEADER.bytes) / FRAME.bytes) }, (_, index) => {
    const at = HEADER.bytes + index * FRAME.bytes;
    const bytes = log.subarray(at + FRAME.pageAt, at + FRAME.bytes);
    const earlierAt = index === 0 ? HEADER.checksumAt : at - FRAME.bytes + FRAME.checksumAt;
    return {
      at,
      bytes,
      number: log.readUInt32BE(at),
      salt: log.readBigUInt64BE(at + FRAME.saltAt),
      isCommit: log.readUInt32BE(at + FRAME.pageCountAt) > 0,
      isIntact: checksumMatches(log, earlierAt, [log.subarray(at, at + FRAME.saltAt), bytes], at + FRAME.checksumAt),
    };
  });
  const isHeaderIntact = checksumMatches(log, undefined, [log.subarray(0, HEADER.checksumAt)], HEADER.checksumAt);
  // The file is reused from its start, so frames with another salt are left over.
  const salt = isHeaderIntact
    ? log.readBigUInt64BE(HEADER.saltAt)
    : frames.find((frame) => frame.isIntact && frame.number > 0)?.salt;
  const badAt = isHeaderIntact ? (frames.find((frame) => !frame.isIntact || frame.salt !== salt)?.at ?? Infinity) : 0;
  const commits = frames.filter((frame) => frame.isCommit && frame.salt === salt);
  const isDamaged = commits.some((frame) => frame.number === 1 && frame.at > badAt);
  const lastAt = commits.findLast((frame) => (isDamaged ? frame.number === 1 : frame.at < badAt))?.at ?? 0;
  return {
    damageAt: isDamaged ? badAt : undefined,
    pages: frames.filter((frame) => frame.at <= lastAt && frame.salt === salt),
  };
}
