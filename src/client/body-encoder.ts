import { describe } from "./checks.ts";
import type { Body } from "./message.ts";

const UTF8 = new TextEncoder();
const SHORT_TEXT_MAX_BYTES = 16 * 1024;
const BYTES_PER_CHARACTER_MAX = 3;

function viewOf(body: ArrayBuffer | ArrayBufferView): Uint8Array {
  if (ArrayBuffer.isView(body)) return new Uint8Array(body.buffer, body.byteOffset, body.byteLength);
  if (body instanceof ArrayBuffer) return new Uint8Array(body);
  throw new TypeError(`a body must be a string or bytes, not ${describe(body)}: send an object as JSON.stringify(it)`);
}

export class BodyEncoder {
  /** Encoding into this is many times faster than having a buffer made for each string. */
  #room: Uint8Array | undefined;

  /** The bytes are good until the next call. */
  bytesOf(body: Body): Uint8Array {
    if (body instanceof Uint8Array) return body;
    if (typeof body !== "string") return viewOf(body);
    if (body.length * BYTES_PER_CHARACTER_MAX > SHORT_TEXT_MAX_BYTES) return UTF8.encode(body);
    this.#room ??= new Uint8Array(SHORT_TEXT_MAX_BYTES);
    return this.#room.subarray(0, UTF8.encodeInto(body, this.#room).written);
  }
}
