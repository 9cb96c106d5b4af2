import { PUBLISH_WINDOW_BYTES } from "../protocols/native/wire/limits.ts";
import { BufferFullError } from "./errors.ts";
import { type Deferred, defer } from "./waiting.ts";

/** Counts the memory that a connection's unanswered calls hold. */
export class Budget {
  readonly #maxBytes: number;
  /** Enough to keep the broker busy. */
  readonly #ampleBytes: number;
  #bytes = 0;
  #room: Deferred<void> | undefined;

  constructor(maxBytes: number) {
    this.#maxBytes = maxBytes;
    this.#ampleBytes = Math.min(2 * PUBLISH_WINDOW_BYTES, maxBytes / 2);
  }

  assertRoom(): void {
    if (this.#bytes < this.#maxBytes) return;
    throw new BufferFullError(
      `calls that wait for the broker already hold ${this.#maxBytes} bytes: await them or channel.ready(), or raise maxBufferedBytes`,
    );
  }

  /** Undefined if there is no need to wait. */
  whenRoomy(): Promise<void> | undefined {
    if (this.#bytes < this.#ampleBytes) return undefined;
    this.#room ??= defer();
    return this.#room.promise;
  }

  take(bytes: number): void {
    this.#bytes += bytes;
  }

  release(bytes: number): void {
    this.#bytes -= bytes;
    if (this.#room === undefined || this.#bytes >= this.#ampleBytes) return;
    this.#room.resolve();
    this.#room = undefined;
  }
}
