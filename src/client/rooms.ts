import protobuf from "protobufjs/minimal.js";
import { PUBLISH_WINDOW_BYTES } from "../protocols/native/wire/limits.ts";

export const ROOM_BYTES = 60 * 1024;

const FREE_MAX = PUBLISH_WINDOW_BYTES / ROOM_BYTES;

/** Buffers in which the bodies of a batch are gathered and sent. New ones for each batch keep the collector busy. */
export class Rooms {
  readonly #free: Uint8Array[] = [];

  take(): Uint8Array {
    return this.#free.pop() ?? protobuf.util.newBuffer(ROOM_BYTES);
  }

  /** No socket may still be reading from it. */
  give(room: Uint8Array): void {
    if (this.#free.length < FREE_MAX) this.#free.push(room);
  }
}
