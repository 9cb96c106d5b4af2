import type { Clock } from "./clock.ts";

/** Work that runs once however often it was asked for. */
export class Task {
  isQueued = false;
  readonly run: () => void;

  constructor(run: () => void) {
    this.run = run;
  }
}

/**
 * Orders one turn of the event loop: all input is parsed, then the work it caused is done, then each socket gets one
 * write. That is what makes batches out of single messages.
 */
export class Turn {
  readonly #clock: Clock;
  readonly #onError: (error: unknown) => void;
  readonly #work: Task[] = [];
  readonly #output: Task[] = [];
  readonly #postponed: Task[] = [];
  #isScheduled = false;
  #isRunning = false;

  constructor(clock: Clock, onError: (error: unknown) => void) {
    this.#clock = clock;
    this.#onError = onError;
  }

  get isIdle(): boolean {
    return !this.#isScheduled;
  }

  soon(task: Task): void {
    if (!task.isQueued) this.#add(this.#work, task);
  }

  /** Runs after this turn's work. */
  atEnd(task: Task): void {
    if (!task.isQueued) this.#add(this.#output, task);
  }

  /** For work that has used its share of this turn. */
  nextTurn(task: Task): void {
    if (!task.isQueued) this.#add(this.#postponed, task);
  }

  /** Does the queued work now, so that a request sees the effects of those before it. */
  catchUp(): void {
    this.#runAll(this.#work);
  }

  /** Work only piles up before this. */
  start(): void {
    this.#isRunning = true;
    this.#schedule();
  }

  stop(): void {
    this.#isRunning = false;
  }

  #add(list: Task[], task: Task): void {
    task.isQueued = true;
    list.push(task);
    this.#schedule();
  }

  #schedule(): void {
    if (this.#isScheduled || !this.#isRunning) return;
    this.#isScheduled = true;
    this.#clock.defer(this.#finish);
  }

  readonly #finish = (): void => {
    if (!this.#isRunning) return;
    while (this.#work.length + this.#output.length > 0) {
      this.#runAll(this.#work);
      this.#runAll(this.#output);
    }
    this.#isScheduled = false;
    if (this.#postponed.length === 0) return;
    for (const task of this.#postponed.splice(0)) this.#work.push(task);
    this.#schedule();
  };

  #runAll(list: Task[]): void {
    if (list.length === 0) return;
    for (const task of list) {
      task.isQueued = false;
      try {
        task.run();
      } catch (error) {
        this.#onError(error);
      }
    }
    list.length = 0;
  }
}
