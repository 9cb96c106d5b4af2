import protobuf from "protobufjs/minimal.js";
import { FRAME_HEAD_BYTES } from "./frames.ts";
import { LOGIN_MAX_BYTES } from "./limits.ts";

// Memory for a long frame is taken as it arrives, not on the sender's word.
const FIRST_ROOM_BYTES = 256 * 1024;
const GROWTH = 8;

const NO_BYTES = new Uint8Array(0);

function uint32At(bytes: Uint8Array, at: number): number {
  let value = 0;
  for (let i = 0; i < 4; i++) value = value * 256 + (bytes[at + i] as number);
  return value;
}

/** Splits a stream of bytes into frames. After it throws, the stream cannot be read further. */
export class FrameReader {
  payloadMaxBytes = LOGIN_MAX_BYTES;
  readonly #onFrame: (type: number, payload: Uint8Array) => void;
  readonly #makeError: (detail: string) => Error;
  // A frame that spans reads.
  readonly #head = new Uint8Array(FRAME_HEAD_BYTES);
  #headBytes = 0;
  #payload: Uint8Array = NO_BYTES;
  #payloadBytes = 0;

  /** It never writes to a payload that it has handed over. */
  constructor(onFrame: (type: number, payload: Uint8Array) => void, makeError: (detail: string) => Error) {
    this.#onFrame = onFrame;
    this.#makeError = makeError;
  }

  /** What has arrived of a payload that is incomplete. */
  get unfinishedBytes(): number {
    return this.#payloadBytes;
  }

  read(bytes: Uint8Array): void {
    let at = this.#headBytes > 0 ? this.#readSpanning(bytes, 0) : 0;
    while (bytes.length - at >= FRAME_HEAD_BYTES) {
      const start = at + FRAME_HEAD_BYTES;
      const end = start + this.#lengthAt(bytes, at);
      if (end > bytes.length) break;
      this.#onFrame(uint32At(bytes, at), bytes.subarray(start, end));
      at = end;
    }
    if (at < bytes.length) this.#readSpanning(bytes, at);
  }

  /** For bytes that will be overwritten. */
  readCopying(bytes: Uint8Array): void {
    for (let at = 0; at < bytes.length; ) at = this.#readSpanning(bytes, at);
  }

  #lengthAt(bytes: Uint8Array, headAt: number): number {
    const length = uint32At(bytes, headAt + 4);
    if (length <= this.payloadMaxBytes) return length;
    throw this.#makeError(`a frame of ${length} bytes is longer than the limit of ${this.payloadMaxBytes}`);
  }

  /** Reads as much of one frame as there is, and returns where that ends. */
  #readSpanning(bytes: Uint8Array, from: number): number {
    const start = Math.min(bytes.length, from + FRAME_HEAD_BYTES - this.#headBytes);
    for (let at = from; at < start; at++) this.#head[this.#headBytes++] = bytes[at] as number;
    if (this.#headBytes < FRAME_HEAD_BYTES) return start;

    const length = this.#lengthAt(this.#head, 0);
    const end = Math.min(bytes.length, start + length - this.#payloadBytes);
    this.#append(bytes.subarray(start, end), length);
    if (this.#payloadBytes < length) return end;

    const payload = this.#payload;
    this.#payload = NO_BYTES;
    this.#headBytes = 0;
    this.#payloadBytes = 0;
    this.#onFrame(uint32At(this.#head, 0), payload);
    return end;
  }

  #append(piece: Uint8Array, length: number): void {
    const needed = this.#payloadBytes + piece.length;
    if (needed > this.#payload.length) {
      const larger = protobuf.util.newBuffer(Math.min(length, Math.max(FIRST_ROOM_BYTES, needed * GROWTH)));
      if (this.#payloadBytes > 0) larger.set(this.#payload.subarray(0, this.#payloadBytes));
      this.#payload = larger;
    }
    this.#payload.set(piece, this.#payloadBytes);
    this.#payloadBytes = needed;
  }
}
