import type { Clock } from "../clock.ts";

export const FREE_FAILURES = 10;
export const FAILURE_PAUSE_MS = 200;
/** Five seconds of pauses. Any more would outlast a client's patience. */
export const WAITING_MAX = 25;
export const FORGET_AFTER_MS = 60_000;
const SOURCES_MAX = 10_000;

interface Source {
  failures: number;
  lastFailureMs: number;
  waiting: number;
  lastAttempt: Promise<unknown>;
}

/**
 * Makes the logins of one source take turns, so that guessing in parallel gains nothing, and pauses after each failure
 * once there have been many. Nobody is locked out: a right password passes when its turn comes.
 */
export class LoginThrottle {
  readonly #clock: Clock;
  /** Least recently used first. */
  readonly #sources = new Map<string, Source>();

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  /** `check` resolves to whether the login is right. It is not asked if too many are waiting. */
  async attempt(key: string, check: () => Promise<boolean>): Promise<"accepted" | "refused" | "throttled"> {
    const source = this.#sourceOf(key);
    source.waiting++;
    const mustRefuse = this.#isSuspect(source) && source.waiting > WAITING_MAX;
    try {
      if (mustRefuse) return "throttled";
      const attempt = source.lastAttempt.then(() => this.#take(source, check));
      source.lastAttempt = attempt.catch(() => {});
      return await attempt;
    } finally {
      source.waiting--;
    }
  }

  async #take(source: Source, check: () => Promise<boolean>): Promise<"accepted" | "refused" | "throttled"> {
    // A burst that arrived before its first failures were known.
    if (this.#isSuspect(source) && source.waiting > WAITING_MAX + 1) return "throttled";
    if (await check()) return "accepted";
    const mustPause = this.#isSuspect(source);
    source.failures++;
    source.lastFailureMs = this.#clock.nowMs();
    if (mustPause) await new Promise<void>((resolve) => this.#clock.after(FAILURE_PAUSE_MS, resolve));
    return "refused";
  }

  #isSuspect(source: Source): boolean {
    if (source.failures > 0 && this.#clock.nowMs() - source.lastFailureMs > FORGET_AFTER_MS) source.failures = 0;
    return source.failures >= FREE_FAILURES;
  }

  #sourceOf(key: string): Source {
    const source = this.#sources.get(key) ?? {
      failures: 0,
      lastFailureMs: 0,
      waiting: 0,
      lastAttempt: Promise.resolve(),
    };
    this.#sources.delete(key);
    this.#sources.set(key, source);
    if (this.#sources.size > SOURCES_MAX) this.#sources.delete(this.#sources.keys().next().value as string);
    return source;
  }
}
