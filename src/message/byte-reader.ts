import type { Block, ByteString } from "./block.ts";
import { syntaxError } from "./errors.ts";

/** Reads big-endian values from part of a block, and never past its end. */
export class ByteReader {
  readonly block: Block;
  at: number;
  end: number;

  constructor(block: Block, at = 0, end = block.bytes.length) {
    this.block = block;
    this.at = at;
    this.end = end;
  }

  /** Steps over `count` bytes and returns their offset. */
  skip(count: number): number {
    const at = this.at;
    if (count > this.end - at) throw syntaxError("a field runs past the end of what holds it");
    this.at = at + count;
    return at;
  }

  uint8(): number {
    return this.block.view.getUint8(this.skip(1));
  }

  uint16(): number {
    return this.block.view.getUint16(this.skip(2));
  }

  uint32(): number {
    return this.block.view.getUint32(this.skip(4));
  }

  uint64(): number {
    return getUint64(this.block.view, this.skip(8));
  }

  float64(): number {
    return this.block.view.getFloat64(this.skip(8));
  }

  bytes(count: number): Buffer {
    return this.block.bytes.subarray(this.skip(count), this.at);
  }

  shortString(): ByteString {
    return this.block.bytes.toString("latin1", this.skip(this.uint8()), this.at);
  }

  longString(): ByteString {
    return this.block.bytes.toString("latin1", this.skip(this.uint32()), this.at);
  }
}

/** Exact up to 2^53, which no count or size reaches; larger values still compare as huge. */
export function getUint64(view: DataView, at: number): number {
  const high = view.getUint32(at);
  const low = view.getUint32(at + 4);
  return high === 0 ? low : high * 2 ** 32 + low;
}
