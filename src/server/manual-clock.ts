import { setImmediate as nextTurn } from "node:timers/promises";
import type { Clock } from "../broker/clock.ts";

// A client in this process needs a few turns to get what it has been asked to send through the loopback socket.
const QUIET_TURNS = 6;

interface Alarm {
  readonly atMs: number;
  readonly callback: () => void;
}

/** A clock that starts at the real time and moves only when told to. */
export class ManualClock implements Clock {
  #nowMs = Date.now();
  readonly #alarms = new Set<Alarm>();
  #advancing: Promise<void> = Promise.resolve();

  nowMs(): number {
    return this.#nowMs;
  }

  after(delayMs: number, callback: () => void): () => void {
    if (delayMs === 0) {
      const immediate = setImmediate(callback);
      return () => clearImmediate(immediate);
    }
    const alarm = { atMs: this.#nowMs + delayMs, callback };
    this.#alarms.add(alarm);
    return () => this.#alarms.delete(alarm);
  }

  defer(callback: () => void): void {
    setImmediate(callback);
  }

  giveWay(callback: () => void): void {
    this.defer(callback);
  }

  /** Stops at each deadline on the way, and lets what it sets off finish, so chained timers each fire at their time. */
  advance(ms: number, isIdle: () => boolean): Promise<void> {
    if (!(ms >= 0 && Number.isFinite(ms)))
      return Promise.reject(new RangeError(`cannot advance the clock by ${ms} ms`));
    const settle = async (turns: number): Promise<void> => {
      for (let quiet = 0; quiet < turns; quiet = isIdle() ? quiet + 1 : 0) await nextTurn();
    };
    this.#advancing = this.#advancing.then(async () => {
      const targetMs = this.#nowMs + ms;
      await settle(QUIET_TURNS);
      for (let alarm = this.#earliest(); alarm && alarm.atMs <= targetMs; alarm = this.#earliest()) {
        this.#alarms.delete(alarm);
        this.#nowMs = Math.max(this.#nowMs, alarm.atMs);
        alarm.callback();
        if (!isIdle()) await settle(QUIET_TURNS);
      }
      this.#nowMs = targetMs;
    });
    return this.#advancing;
  }

  #earliest(): Alarm | undefined {
    return [...this.#alarms].sort((a, b) => a.atMs - b.atMs)[0];
  }
}
