import type { Clock } from "./clock.ts";

export class Timer {
  atMs = Infinity;
  heapIndex = -1;
  readonly fire: () => void;
  readonly #timers: Timers;

  constructor(timers: Timers, fire: () => void) {
    this.#timers = timers;
    this.fire = fire;
  }

  set(atMs: number): void {
    if (atMs !== this.atMs) this.#timers.move(this, atMs);
  }

  setIfEarlier(atMs: number): void {
    if (atMs < this.atMs) this.#timers.move(this, atMs);
  }

  cancel(): void {
    this.set(Infinity);
  }
}

/** Every deadline of a broker, in one heap under one real timer. */
export class Timers {
  readonly #clock: Clock;
  readonly #onError: (error: unknown) => void;
  readonly #heap: Timer[] = [];
  #wakeAtMs = Infinity;
  #cancelWake: (() => void) | undefined;
  #isRunning = false;

  constructor(clock: Clock, onError: (error: unknown) => void) {
    this.#clock = clock;
    this.#onError = onError;
  }

  create(fire: () => void): Timer {
    return new Timer(this, fire);
  }

  /** Nothing fires before this, so no timer meets a broker that is half restored. */
  start(): void {
    this.#isRunning = true;
    this.#arm();
  }

  stop(): void {
    this.#isRunning = false;
    this.#cancelWake?.();
  }

  move(timer: Timer, atMs: number): void {
    const heap = this.#heap;
    timer.atMs = atMs;
    if (atMs !== Infinity) {
      this.#place(timer, timer.heapIndex < 0 ? heap.push(timer) - 1 : timer.heapIndex);
      this.#arm();
      return;
    }
    const last = heap.pop() as Timer;
    if (last !== timer) this.#place(last, timer.heapIndex);
    timer.heapIndex = -1;
  }

  #place(timer: Timer, start: number): void {
    const heap = this.#heap;
    let index = start;
    for (;;) {
      let other = index > 0 ? heap[(index - 1) >> 1] : undefined;
      if (other === undefined || other.atMs <= timer.atMs) {
        const left = heap[2 * index + 1];
        const right = heap[2 * index + 2];
        other = left && right && right.atMs < left.atMs ? right : left;
        if (other === undefined || other.atMs >= timer.atMs) break;
      }
      const vacated = other.heapIndex;
      heap[index] = other;
      other.heapIndex = index;
      heap[vacated] = timer;
      index = vacated;
    }
    heap[index] = timer;
    timer.heapIndex = index;
  }

  #arm(): void {
    const atMs = this.#heap[0]?.atMs ?? Infinity;
    if (atMs >= this.#wakeAtMs || !this.#isRunning) return;
    this.#cancelWake?.();
    this.#wakeAtMs = atMs;
    this.#cancelWake = this.#clock.after(Math.max(0, atMs - this.#clock.nowMs()), () => this.#wake());
  }

  #wake(): void {
    const nowMs = this.#clock.nowMs();
    for (let timer = this.#heap[0]; timer && timer.atMs <= nowMs; timer = this.#heap[0]) {
      timer.cancel();
      try {
        timer.fire();
      } catch (error) {
        this.#onError(error);
      }
    }
    this.#wakeAtMs = Infinity;
    this.#arm();
  }
}
