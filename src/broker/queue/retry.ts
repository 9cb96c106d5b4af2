import { type Arguments, DURATION_MAX_MS } from "../arguments.ts";

/** `failed` is basic.reject or a lost channel; `returned` is basic.nack or basic.recover. */
export type ReturnKind = "failed" | "returned";

export interface RetrySettings {
  readonly appliesTo: ReturnKind | "all";
  readonly minMs: number;
  readonly maxMs: number;
  /** Without one, the delay grows linearly. */
  readonly multiplier: number | undefined;
}

/** Settings stand for `failed`, with the delay that the client wants unless the queue sets one. */
export type Requeue = ReturnKind | RetrySettings;

export function readRetry(args: Arguments): RetrySettings | undefined {
  const appliesTo = args.oneOf("x-delayed-retry-type", ["disabled", "all", "failed", "returned"]) ?? "disabled";
  const minMs = args.integer("x-delayed-retry-min", 0, DURATION_MAX_MS);
  const maxMs = args.integer("x-delayed-retry-max", 0, DURATION_MAX_MS) ?? DURATION_MAX_MS;
  const multiplier = args.number("x-delayed-retry-multiplier", 1);
  if (appliesTo === "disabled") return undefined;
  if (minMs === undefined) throw args.invalid("x-delayed-retry-min", `"required when x-delayed-retry-type is set"`);
  return { appliesTo, minMs, maxMs, multiplier };
}

export function retryDelayMs(retry: RetrySettings | undefined, how: Requeue, attempts: number): number {
  if (typeof how === "object") return retryDelayMs(retry, "failed", attempts) || retryDelayMs(how, "failed", attempts);
  if (retry === undefined || retry.minMs === 0 || (retry.appliesTo !== "all" && retry.appliesTo !== how)) return 0;
  const factor = retry.multiplier === undefined ? attempts : retry.multiplier ** (attempts - 1);
  return Math.min(Math.round(retry.minMs * factor), retry.maxMs);
}
