import type { Clock } from "../broker/clock.ts";

// Deadlines are wall-clock times. Waking this often notices a clock that was set forward, and stays in setTimeout's range.
const SLEEP_MAX_MS = 60_000;

export const SYSTEM_CLOCK: Clock = {
  nowMs: () => Date.now(),
  after(delayMs, callback) {
    const timer = setTimeout(callback, Math.min(delayMs, SLEEP_MAX_MS));
    return () => clearTimeout(timer);
  },
  defer: (callback) => void setImmediate(callback),
};
