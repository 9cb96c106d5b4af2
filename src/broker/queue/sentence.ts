import type { Attempts } from "../store.ts";
import { DEATH_REASONS, type DeathReason } from "./death-history.ts";

/**
 * A dead letter may have to wait for the disk or for a target, and must not come back to life if the broker restarts
 * meanwhile. It will never be attempted again, so its reason is stored in place of its attempts, as a negative count.
 */
export function asSentence(reason: DeathReason): Attempts {
  return { count: ~DEATH_REASONS.indexOf(reason), dueMs: 0 };
}

/** Undefined unless the message is condemned. */
export function sentenceOf({ count }: Attempts): DeathReason | undefined {
  return count < 0 ? DEATH_REASONS[~count] : undefined;
}
