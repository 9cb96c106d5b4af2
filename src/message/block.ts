/** Bytes held in a string, one per character (latin1): cheap to compare, and lossless where text would not be. */
export type ByteString = string;

const NOT_ASCII = /[\u0080-\uffff]/;

export function isAscii(text: string): boolean {
  return !NOT_ASCII.test(text);
}

export function toByteString(text: string): ByteString {
  return NOT_ASCII.test(text) ? Buffer.from(text).toString("latin1") : text;
}

export function toText(bytes: ByteString): string {
  return NOT_ASCII.test(bytes) ? Buffer.from(bytes, "latin1").toString() : bytes;
}

/** A buffer that messages point into. One message keeps all of it alive, so the store counts its holders. */
export class Block {
  readonly bytes: Buffer;
  readonly view: DataView;
  readonly buffer: ArrayBufferLike;
  readonly offset: number;
  readonly size: number;
  holders = 0;

  constructor(bytes: Buffer) {
    this.bytes = bytes;
    this.buffer = bytes.buffer;
    this.offset = bytes.byteOffset;
    this.size = bytes.length;
    this.view = new DataView(this.buffer, this.offset, bytes.length);
  }

  static allocate(length: number): Block {
    return new Block(Buffer.allocUnsafeSlow(length));
  }

  /** A plain view is several times cheaper to make than `Buffer.subarray`. */
  slice(at: number, length: number): Uint8Array {
    return new Uint8Array(this.buffer, this.offset + at, length);
  }
}

// Below this, making the view that `set` needs costs more than the copy.
const LOOP_COPY_MAX_BYTES = 96;

export function copyBytes(source: Block, from: number, length: number, target: Block, to: number): void {
  if (length > LOOP_COPY_MAX_BYTES) {
    target.bytes.set(source.slice(from, length), to);
    return;
  }
  const input = source.view;
  const output = target.view;
  if (length < 4) {
    for (let i = 0; i < length; i++) output.setUint8(to + i, input.getUint8(from + i));
    return;
  }
  const last = length - 4;
  for (let i = 0; i < last; i += 4) output.setInt32(to + i, input.getInt32(from + i, true), true);
  output.setInt32(to + last, input.getInt32(from + last, true), true);
}

const LOOP_WRITE_MAX_CHARACTERS = 48;

export function writeByteString({ bytes }: Block, at: number, value: ByteString): void {
  if (value.length > LOOP_WRITE_MAX_CHARACTERS) bytes.write(value, at, "latin1");
  else for (let i = 0; i < value.length; i++) bytes[at + i] = value.charCodeAt(i);
}

export function bytesEqual(block: Block, at: number, length: number, expected: ByteString): boolean {
  if (length !== expected.length) return false;
  const bytes = block.bytes;
  for (let i = 0; i < length; i++) if (bytes[at + i] !== expected.charCodeAt(i)) return false;
  return true;
}

const ARENA_BLOCK_MIN_BYTES = 1024;
const ARENA_BLOCK_MAX_BYTES = 64 * 1024;

/** Hands out room for small messages from shared blocks, since a buffer each would cost more than the message. */
export class Arena {
  /** The block of the latest `reserve`. */
  block = Block.allocate(0);
  #used = 0;

  /** Returns where in `block` the room begins. */
  reserve(length: number): number {
    const capacity = this.block.bytes.length;
    if (this.#used + length > capacity) {
      const usual = Math.min(Math.max(capacity * 2, ARENA_BLOCK_MIN_BYTES), ARENA_BLOCK_MAX_BYTES);
      this.block = Block.allocate(Math.max(usual, length));
      this.#used = 0;
    }
    this.#used += length;
    return this.#used - length;
  }
}
