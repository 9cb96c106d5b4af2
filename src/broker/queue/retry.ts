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

export function readRetry(args: Arguments): RetrySettings | undefined {
  const appliesTo = args.oneOf("x-delayed-retry-type", ["disabled", "all", "failed", "returned"]) ?? "disabled";
  const minMs = args.integer("x-delayed-retry-min", 0, DURATION_MAX_MS);
  const maxMs = args.integer("x-delayed-retry-max", 0, DURATION_MAX_MS) ?? DURATION_MAX_MS;
  const multiplier = args.number("x-delayed-retry-multiplier", 1);
  if (appliesTo === "disabled") return undefined;
  if (minMs === undefined) throw args.invalid("x-delayed-retry-min", `"required when x-delayed-retry-type is set"`);
  return { appliesTo, minMs, maxMs, multiplier };
}

export function retryDelayMs(retry: RetrySettings | undefined, kind: ReturnKind, attempts: number): number {
  if (retry === undefined || retry.minMs === 0 || (retry.appliesTo !== "all" && retry.appliesTo !== kind)) return 0;
  const factor = retry.multiplier === undefined ? attempts : retry.multiplier ** (attempts - 1);
  return Math.min(Math.round(retry.minMs * factor), retry.maxMs);
}
