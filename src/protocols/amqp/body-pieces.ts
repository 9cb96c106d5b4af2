import type { Block } from "../../message/block.ts";
import { LARGE_BODY_BYTES } from "../../message/message.ts";

const GATHER_BYTES = 32 * 1024;

/**
 * Collects a large body as it arrives. Big pieces are kept as views of the read buffers, since joining them would
 * triple the cost. Small ones are gathered, or each could keep a whole read buffer alive.
 */
export class BodyPieces {
  readonly #pieces: Buffer[] = [];
  #gather: Buffer | undefined;
  #gatherFrom = 0;
  #gatherTo = 0;

  /** `missingBytes` counts this piece too. */
  add({ bytes, buffer }: Block, start: number, end: number, missingBytes: number): void {
    if (end - start >= Math.max(LARGE_BODY_BYTES, buffer.byteLength / 4)) {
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

  #closeGathered(): void {
    if (this.#gather === undefined || this.#gatherTo === this.#gatherFrom) return;
    this.#pieces.push(this.#gather.subarray(this.#gatherFrom, this.#gatherTo));
    this.#gatherFrom = this.#gatherTo;
  }
}
