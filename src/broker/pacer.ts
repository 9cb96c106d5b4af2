import type { Clock } from "./clock.ts";

const SLICE_MS = 1;

/** Lets a long job share the event loop. It goes by real time, since that is what others wait. */
export class Pacer {
  readonly #clock: Clock;
  #dueAtMs = performance.now() + SLICE_MS;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  /** The job has had its share of this turn. */
  get isDue(): boolean {
    return performance.now() >= this.#dueAtMs;
  }

  async pause(): Promise<void> {
    await new Promise<void>((resolve) => this.#clock.giveWay(resolve));
    this.#dueAtMs = performance.now() + SLICE_MS;
  }

  async map<Item, Result>(items: readonly Item[], convert: (item: Item) => Result): Promise<Result[]> {
    const results: Result[] = [];
    for (const item of items) {
      results.push(convert(item));
      if (this.isDue) await this.pause();
    }
    return results;
  }
}
