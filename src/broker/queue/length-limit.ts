import { SeqColumn } from "../collections/seq-column.ts";
import type { QueueSettings } from "./queue-settings.ts";

/** `x-max-length` and `x-max-length-bytes`. Sizes are kept in memory, since a message that leaves may be on disk. */
export class LengthLimit {
  #maxLength = Infinity;
  #maxBytes = Infinity;
  readonly #sizes = new SeqColumn();
  #readyBytes = 0;
  #waitingBytes = 0;

  get countsBytes(): boolean {
    return this.#maxBytes !== Infinity;
  }

  configure({ maxLength, maxLengthBytes }: QueueSettings): void {
    this.#maxLength = maxLength;
    this.#maxBytes = maxLengthBytes;
    if (!this.countsBytes) this.clear([]);
  }

  /** It came before there was a limit on bytes, and counts as empty until its size is set. */
  lacksSize(seq: number): boolean {
    return this.countsBytes && this.#sizes.get(seq) === undefined;
  }

  setSize(seq: number, bodyBytes: number): void {
    if (this.countsBytes) this.#sizes.set(seq, bodyBytes);
  }

  forget(seq: number): void {
    this.#sizes.delete(seq);
  }

  /** `change` is 1 when the message becomes ready and -1 when it stops being so. */
  countReady(seq: number, change: number): void {
    this.#readyBytes += change * (this.#sizes.get(seq) ?? 0);
  }

  countWaiting(seq: number, change: number): void {
    this.#waitingBytes += change * (this.#sizes.get(seq) ?? 0);
  }

  isExceeded(readyCount: number): boolean {
    return readyCount > this.#maxLength || this.#readyBytes > this.#maxBytes;
  }

  hasRoom(heldCount: number, bodyBytes: number): boolean {
    return heldCount < this.#maxLength && this.#readyBytes + this.#waitingBytes + bodyBytes <= this.#maxBytes;
  }

  /** Everything is settled but the messages that are `out`. */
  clear(out: readonly number[]): void {
    this.#sizes.keepOnly(out);
    this.#readyBytes = 0;
    this.#waitingBytes = 0;
  }
}
