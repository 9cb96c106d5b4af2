import type { pb } from "../protocols/native/wire/frames.ts";
import type { Call } from "./call.ts";
import { brokerError } from "./errors.ts";
import { defer } from "./waiting.ts";

/** A promise and its place in a list. */
const MESSAGE_OVERHEAD_BYTES = 128;

/** The request that a batch of publishes becomes, with a promise for each message. */
export class PublishCall implements Call {
  requestId = 0;
  pieces: readonly Uint8Array[] = [];
  bytes = 0;
  publishBytes = 0;
  readonly isRepeatable = true;
  /** Called once the broker has read all the pieces. */
  onRead: (() => void) | undefined;
  readonly #answer = defer();
  #refusals: Map<number, Error> | undefined;
  #settledCount = 0;

  /** The promise of the next message. */
  expect(): Promise<void> {
    this.bytes += MESSAGE_OVERHEAD_BYTES;
    return this.#answer.promise.then(this.#settleNext);
  }

  onResponse({ ok, error, failures }: pb.Response): void {
    this.onRead?.();
    for (const failure of failures) {
      const refusal = brokerError(failure.error);
      this.#refusals ??= new Map();
      for (const index of failure.indexes ?? []) this.#refusals.set(index, refusal);
    }
    if (ok) this.#answer.resolve();
    else this.fail(brokerError(error));
  }

  fail(error: Error): void {
    this.#answer.reject(error);
  }

  // A promise's callbacks run in the order they were added, so one function serves every message.
  readonly #settleNext = (): void => {
    const refusal = this.#refusals?.get(this.#settledCount++);
    if (refusal) throw refusal;
  };
}
