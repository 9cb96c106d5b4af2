import type { ChannelCore } from "./channel-core.ts";
import { assertKnown, whole } from "./checks.ts";
import type { HandlerOptions } from "./consume-options.ts";
import type { Delivery } from "./delivery.ts";
import { callSafely } from "./emitter.ts";
import { HandlerError } from "./errors.ts";
import { FAILED } from "./settle-batch.ts";

export type FailurePolicy = (delivery: Delivery, cause: unknown) => void;

/** What follows when a handler throws. The message waits in the broker, so it takes up no room here meanwhile. */
export function failurePolicy(channel: ChannelCore, queue: string, options: HandlerOptions): FailurePolicy {
  const { backoff = {}, onError = channel.connection.report } = options;
  assertKnown(backoff, ["minMs", "maxMs"]);
  const minMs = whole("backoff.minMs", backoff.minMs ?? Math.min(200, backoff.maxMs ?? Infinity), 1);
  const maxMs = whole("backoff.maxMs", backoff.maxMs ?? Math.max(minMs, 60_000), minMs);
  const retry = { ...FAILED, backoff: { minMs, maxMs } };
  return (delivery, cause) => {
    if (!delivery.isSettled) channel.settle(delivery, retry);
    callSafely(onError, new HandlerError(queue, delivery, cause));
  };
}
