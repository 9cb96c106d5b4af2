import { firstIndexWhere } from "../collections/sorted.ts";

/** Up to the age of `spanMs`, one reading is kept in each `stepMs`. */
export interface Tier {
  readonly stepMs: number;
  readonly spanMs: number;
}

/** Some figures at one moment. One that is missing is 0. */
export type Reading = readonly number[];

export const NO_READING: Reading = [];

/** How some figures have changed. Only changes are kept, and fewer of them the older they are. */
export class History {
  /** What came before this has been forgotten. */
  knownFromMs = -Infinity;
  #timesMs: number[] = [];
  #readings: Reading[] = [];

  get size(): number {
    return this.#readings.length;
  }

  at(timeMs: number): Reading {
    const times = this.#timesMs;
    return this.#readings[firstIndexWhere(0, times.length, (i) => (times[i] as number) > timeMs) - 1] ?? NO_READING;
  }

  add(timeMs: number, reading: Reading): void {
    // A clock that was set back leaves readings from the future.
    while ((this.#timesMs.at(-1) ?? -Infinity) >= timeMs) {
      this.#timesMs.pop();
      this.#readings.pop();
    }
    this.#timesMs.push(timeMs);
    this.#readings.push(reading);
  }

  /** Keeps the last reading of each step, and of all that are older than every tier. */
  thin(nowMs: number, tiers: readonly Tier[]): void {
    const stepEndOf = (timeMs: number): number => {
      const tier = tiers.find(({ spanMs }) => nowMs - timeMs <= spanMs);
      return tier ? Math.ceil(timeMs / tier.stepMs) * tier.stepMs : -Infinity;
    };
    const ends = this.#timesMs.map(stepEndOf);
    const isKept = (_: unknown, index: number): boolean => ends[index] !== ends[index + 1];
    const oldestKept = ends.lastIndexOf(-Infinity);
    if (oldestKept > 0) this.knownFromMs = this.#timesMs[oldestKept] as number;
    this.#timesMs = this.#timesMs.filter(isKept);
    this.#readings = this.#readings.filter(isKept);
  }
}
