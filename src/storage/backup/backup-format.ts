import { crc32 } from "node:zlib";

/*
 * A backup travels as a series of parts, in the order of their kinds. Each is a header, a key and a value, under one
 * checksum. Only `end` shows that nothing is missing.
 */
export const PartKind = {
  /** Its value is a `Manifest`, as JSON. */
  start: 1,
  directoryRow: 2,
  catalogRow: 3,
  batch: 4,
  /** The next piece of the chunk file whose id is the key. */
  chunk: 5,
  end: 6,
} as const;

export interface Manifest {
  readonly format: number;
  /** Of all batches and chunks. */
  readonly bytes: number;
}

export interface Part {
  readonly kind: number;
  readonly key: string;
  readonly value: Buffer;
}

const HEADER = { checksumAt: 0, kindAt: 4, keyBytesAt: 5, valueBytesAt: 7, bytes: 11 } as const;

export function encodePart(kind: number, key = "", value: Buffer = Buffer.alloc(0)): Buffer {
  const part = Buffer.concat([Buffer.alloc(HEADER.bytes), Buffer.from(key), value]);
  part.writeUInt8(kind, HEADER.kindAt);
  part.writeUInt16BE(Buffer.byteLength(key), HEADER.keyBytesAt);
  part.writeUInt32BE(value.length, HEADER.valueBytesAt);
  part.writeUInt32BE(crc32(part.subarray(HEADER.kindAt)), HEADER.checksumAt);
  return part;
}

/** The length of the part that these bytes begin, or of a header if that has not all come. */
function wantedBytes(bytes: Buffer): number {
  if (bytes.length < HEADER.bytes) return HEADER.bytes;
  return HEADER.bytes + bytes.readUInt16BE(HEADER.keyBytesAt) + bytes.readUInt32BE(HEADER.valueBytesAt);
}

function decodePart(bytes: Buffer): Part {
  if (bytes.readUInt32BE(HEADER.checksumAt) !== crc32(bytes.subarray(HEADER.kindAt))) {
    throw new Error("the backup was damaged on its way here");
  }
  const valueAt = HEADER.bytes + bytes.readUInt16BE(HEADER.keyBytesAt);
  const key = bytes.toString("utf8", HEADER.bytes, valueAt);
  return { kind: bytes.readUInt8(HEADER.kindAt), key, value: bytes.subarray(valueAt) };
}

/** Yields every part before `end`, and throws if the bytes stop short of that. */
export async function* decodeParts(source: AsyncIterable<Buffer>): AsyncIterable<Part> {
  let pieces: Buffer[] = [];
  let missing: number = HEADER.bytes;
  for await (const piece of source) {
    pieces.push(piece);
    missing -= piece.length;
    if (missing > 0) continue;
    let bytes = Buffer.concat(pieces);
    for (let length = wantedBytes(bytes); length <= bytes.length; length = wantedBytes(bytes)) {
      const part = decodePart(bytes.subarray(0, length));
      if (part.kind === PartKind.end) return;
      yield part;
      bytes = bytes.subarray(length);
    }
    pieces = [bytes];
    missing = wantedBytes(bytes) - bytes.length;
  }
  throw new Error("the backup broke off before its end");
}
