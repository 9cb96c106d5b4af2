import type { ChannelCore } from "./channel-core.ts";
import { assertKnown, whole } from "./checks.ts";
import type { HandlerOptions } from "./consume-options.ts";
import type { Delivery } from "./delivery.ts";
import { callSafely } from "./emitter.ts";
import { HandlerError } from "./errors.ts";
import { FAILED } from "./settle-batch.ts";

/** What follows when a handler throws. */
export class FailurePolicy {
  readonly #channel: ChannelCore;
  readonly #queue: string;
  readonly #onError: (error: HandlerError) => void;
  readonly #retry;

  constructor(channel: ChannelCore, queue: string, { backoff = {}, onError }: HandlerOptions) {
    assertKnown(backoff, ["minMs", "maxMs"]);
    const minMs = whole("backoff.minMs", backoff.minMs ?? Math.min(200, backoff.maxMs ?? Infinity), 1);
    const maxMs = whole("backoff.maxMs", backoff.maxMs ?? Math.max(minMs, 60_000), minMs);
    this.#channel = channel;
    this.#queue = queue;
    this.#onError = onError ?? channel.connection.report;
    this.#retry = { ...FAILED, backoff: { minMs, maxMs } };
  }

  /** The message waits in the broker, so it takes up no room here meanwhile. */
  retryAtBroker(delivery: Delivery, cause: unknown): void {
    if (!delivery.isSettled) this.#channel.settle(delivery, this.#retry);
    this.report(delivery, cause);
  }

  report(delivery: Delivery, cause: unknown): void {
    callSafely(this.#onError, new HandlerError(this.#queue, delivery, cause));
  }

  delayMsAfter(failures: number): number {
    const { minMs, maxMs } = this.#retry.backoff;
    return Math.min(minMs * 2 ** (failures - 1), maxMs);
  }
}
