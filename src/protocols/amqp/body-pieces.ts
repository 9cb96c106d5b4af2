import type { Block } from "../../message/block.ts";

const GATHER_BYTES = 32 * 1024;
const VIEW_MIN_BYTES = 8 * 1024;
const KEPT_PER_BODY_BYTE = 4;
const READ_MAX_BYTES = 1024 * 1024;
const FRAMING_BYTES = 4 * 1024;

/** How much is worth reading at once while this much of a body is missing. */
export function readBytesFor(missingBytes: number): number {
  return Math.min(missingBytes + FRAMING_BYTES, READ_MAX_BYTES);
}

/**
 * Collects a large body as it arrives. Big pieces are kept as views of the read buffers, since joining them would
 * triple the cost. Others are gathered, where they would keep far more of those buffers alive than the body's size.
 */
export class BodyPieces {
  readonly #pieces: Buffer[] = [];
  /** How much more of read buffers it may keep alive. It starts with one read. */
  #allowedBytes: number;
  #lastKept: ArrayBufferLike | undefined;
  #gather: Buffer | undefined;
  #gatherFrom = 0;
  #gatherTo = 0;

  constructor(bodyBytes: number) {
    this.#allowedBytes = readBytesFor(bodyBytes);
  }

  /** `missingBytes` counts this piece too. */
  add({ bytes, buffer }: Block, start: number, end: number, missingBytes: number): void {
    this.#allowedBytes += KEPT_PER_BODY_BYTE * (end - start);
    if (end - start >= VIEW_MIN_BYTES && this.#mayKeep(buffer)) {
      this.#closeGathered();
      this.#pieces.push(bytes.subarray(start, end));
      return;
    }
    for (let at = start; at < end; ) {
      if (this.#gather === undefined || this.#gatherTo === this.#gather.length) {
        this.#closeGathered();
        this.#gather = Buffer.allocUnsafeSlow(Math.min(GATHER_BYTES, missingBytes - (at - start)));
        this.#gatherFrom = 0;
        this.#gatherTo = 0;
      }
      const copied = bytes.copy(this.#gather, this.#gatherTo, at, end);
      this.#gatherTo += copied;
      at += copied;
    }
  }

  finish(): Buffer[] {
    this.#closeGathered();
    return this.#pieces;
  }

  #mayKeep(buffer: ArrayBufferLike): boolean {
    if (buffer === this.#lastKept) return true;
    if (buffer.byteLength > this.#allowedBytes) return false;
    this.#allowedBytes -= buffer.byteLength;
    this.#lastKept = buffer;
    return true;
  }

  #closeGathered(): void {
    if (this.#gather === undefined || this.#gatherTo === this.#gatherFrom) return;
    this.#pieces.push(this.#gather.subarray(this.#gatherFrom, this.#gatherTo));
    this.#gatherFrom = this.#gatherTo;
  }
}
