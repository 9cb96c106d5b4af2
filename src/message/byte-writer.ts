import { Block, type ByteString, copyBytes, writeByteString } from "./block.ts";

/** Appends big-endian values to a block that grows as needed. */
export class ByteWriter {
  block: Block;
  length = 0;

  constructor(capacity = 256) {
    this.block = new Block(Buffer.allocUnsafe(capacity));
  }

  /** Claims `count` bytes and returns their offset. It may replace `block`, so read that afterwards. */
  claim(count: number): number {
    const at = this.length;
    this.length = at + count;
    if (this.length > this.block.size) this.#grow(at);
    return at;
  }

  #grow(used: number): void {
    const larger = Block.allocate(Math.max(this.length, this.block.size * 2));
    copyBytes(this.block, 0, used, larger, 0);
    this.block = larger;
  }

  uint8(value: number): void {
    const at = this.claim(1);
    this.block.view.setUint8(at, value);
  }

  uint16(value: number): void {
    const at = this.claim(2);
    this.block.view.setUint16(at, value);
  }

  uint32(value: number): void {
    const at = this.claim(4);
    this.block.view.setUint32(at, value);
  }

  uint64(value: number): void {
    const at = this.claim(8);
    setUint64(this.block.view, at, value);
  }

  bigInt64(value: bigint): void {
    const at = this.claim(8);
    this.block.view.setBigInt64(at, value);
  }

  float32(value: number): void {
    const at = this.claim(4);
    this.block.view.setFloat32(at, value);
  }

  float64(value: number): void {
    const at = this.claim(8);
    this.block.view.setFloat64(at, value);
  }

  copy(source: Block, from: number, length: number): void {
    const at = this.claim(length);
    copyBytes(source, from, length, this.block, at);
  }

  bytes(source: Uint8Array): void {
    const at = this.claim(source.length);
    this.block.bytes.set(source, at);
  }

  shortString(value: ByteString): void {
    if (value.length > 0xff) throw new RangeError(`a short string cannot hold ${value.length} bytes`);
    this.uint8(value.length);
    this.#characters(value);
  }

  longString(value: ByteString): void {
    this.uint32(value.length);
    this.#characters(value);
  }

  #characters(value: ByteString): void {
    const at = this.claim(value.length);
    writeByteString(this.block, at, value);
  }

  /** Starts a part that is preceded by its 32-bit size. Give the result to `endSized`. */
  beginSized(): number {
    return this.claim(4);
  }

  endSized(sizeAt: number): void {
    this.block.view.setUint32(sizeAt, this.length - sizeAt - 4);
  }

  /** A view of what was written, not a copy. */
  written(): Buffer {
    return this.block.bytes.subarray(0, this.length);
  }
}

export function setUint64(view: DataView, at: number, value: number): void {
  view.setUint32(at, value < 2 ** 32 ? 0 : Math.floor(value / 2 ** 32));
  view.setUint32(at + 4, value >>> 0);
}
