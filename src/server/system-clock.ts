import type { Clock } from "../broker/clock.ts";

// Deadlines are wall-clock times. Waking this often notices a clock that was set forward, and stays in setTimeout's range.
const SLEEP_MAX_MS = 60_000;

/** One turn is not enough for a client that waits for each reply: each of its steps would wait for a slice of the job. */
const CLIENTS_SHARE_MS = 3;

function giveWay(callback: () => void): void {
  const untilMs = performance.now() + CLIENTS_SHARE_MS;
  const { events } = performance.nodeTiming.uvMetricsInfo;
  setImmediate(() => {
    const restMs = untilMs - performance.now();
    if (restMs > 0 && performance.nodeTiming.uvMetricsInfo.events > events) setTimeout(callback, restMs);
    else callback();
  });
}

export const SYSTEM_CLOCK: Clock = {
  nowMs: () => Date.now(),
  after(delayMs, callback) {
    const timer = setTimeout(callback, Math.min(delayMs, SLEEP_MAX_MS));
    return () => clearTimeout(timer);
  },
  defer: (callback) => void setImmediate(callback),
  giveWay,
};
