import type { Clock } from "../../../src/broker/clock.ts";
import type { Random } from "../random.ts";
import type { Report } from "../report.ts";

const START_MS = 1_800_000_000_000;
const STALL_MS = 60_000;
const SPIN_EVENTS = 200_000;

interface Event {
  readonly atMs: number;
  readonly kind: "timer" | "io" | "deferred";
  readonly run: () => void;
}

/** The simulated process's time and event loop. Events that are due together run in a random order. */
export class EventLoop implements Clock {
  /** The process has died: nothing that it was waiting for will happen. */
  isHalted = false;
  /** Runs after each event and the promises that it resolved. */
  afterEvent = (): void => {};
  readonly #random: Random;
  readonly #report: Report;
  readonly #slowIoMs: number;
  #nowMs = START_MS;
  /** Soonest first. */
  #events: Event[] = [];

  constructor(random: Random, report: Report) {
    this.#random = random;
    this.#report = report;
    this.#slowIoMs = random.pick([0, 2, 20, 200]);
  }

  get pendingCount(): number {
    return this.#events.length;
  }

  /** Nothing will happen until time passes. */
  get isIdle(): boolean {
    return this.#events.every(({ kind, atMs }) => kind === "timer" && atMs > this.#nowMs);
  }

  nowMs(): number {
    return this.#nowMs;
  }

  after(delayMs: number, run: () => void): () => void {
    const event = this.#add({ atMs: this.#nowMs + Math.ceil(delayMs), kind: "timer", run });
    return () => {
      this.#events = this.#events.filter((other) => other !== event);
    };
  }

  defer(run: () => void): void {
    this.#add({ atMs: this.#nowMs, kind: "deferred", run });
  }

  giveWay(run: () => void): void {
    this.defer(run);
  }

  /** Resolves when a device gets round to a request. */
  io(): Promise<void> {
    const delayMs = this.#random.chance(0.05) ? this.#random.between(0, this.#slowIoMs) : 0;
    return new Promise((run) => this.#add({ atMs: this.#nowMs + delayMs, kind: "io", run }));
  }

  halt(): void {
    this.isHalted = true;
    this.#events = [];
  }

  /** For a new process, `downMs` after the last one ended. */
  reboot(downMs: number): void {
    this.isHalted = false;
    this.#events = [];
    this.#nowMs += downMs;
  }

  /** Runs events until the condition holds or the process dies. */
  async runUntil(what: string, isDone: () => boolean): Promise<void> {
    const giveUpMs = this.#nowMs + STALL_MS;
    await this.#runPromises();
    for (let count = 0; !this.isHalted && !isDone(); count++) {
      const isStalled = this.#events.length === 0 || this.#nowMs > giveUpMs || count > SPIN_EVENTS;
      if (isStalled) this.#report.fail(`stalled waiting for ${what}`);
      const event = this.#takeNext();
      this.#nowMs = event.atMs;
      event.run();
      await this.#runPromises();
    }
  }

  runEvents(count: number): Promise<void> {
    let left = count;
    return this.runUntil("events", () => left-- === 0 || this.#events.length === 0);
  }

  runFor(durationMs: number): Promise<void> {
    let isOver = false;
    this.after(durationMs, () => {
      isOver = true;
    });
    return this.runUntil("time to pass", () => isOver);
  }

  #add(event: Event): Event {
    if (!this.isHalted) this.#events.splice(this.#events.findLastIndex(({ atMs }) => atMs <= event.atMs) + 1, 0, event);
    return event;
  }

  #takeNext(): Event {
    const events = this.#events;
    const dueCount = events.findLastIndex(({ atMs }) => atMs === events[0].atMs) + 1;
    let index = this.#random.between(0, dueCount - 1);
    // Like setImmediate, deferred calls keep their order.
    if (events[index].kind === "deferred") index = events.findIndex(({ kind }) => kind === "deferred");
    return events.splice(index, 1)[0];
  }

  async #runPromises(): Promise<void> {
    // A tick that is asked for by a promise's callback runs once no such callback is left.
    await undefined;
    await new Promise((resolve) => process.nextTick(resolve));
    if (this.#report.violation) throw this.#report.violation;
    this.afterEvent();
  }
}
