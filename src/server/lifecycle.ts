/** Stops what has been started, in the reverse order: on request, on a failure, and when starting fails. */
export class Lifecycle {
  /** Resolves when every step has run, to the first failure if there was one. */
  readonly stopped: Promise<Error | undefined>;
  failure: Error | undefined;
  readonly #steps: (() => unknown)[] = [];
  #requestStop = (): void => {};
  #isStarted = false;

  constructor() {
    this.stopped = new Promise<void>((resolve) => {
      this.#requestStop = resolve;
    }).then(() => this.#runSteps());
  }

  onStop(step: () => unknown): void {
    this.#steps.push(step);
  }

  /** Runs `startParts`. If it throws, or a part fails meanwhile, what it had started is stopped. */
  async start<Result>(startParts: () => Promise<Result>): Promise<Result> {
    try {
      const result = await startParts();
      if (this.failure) throw this.failure;
      this.#isStarted = true;
      return result;
    } catch (error) {
      this.#requestStop();
      await this.stopped;
      throw error;
    }
  }

  /** A part cannot go on. */
  fail(error: Error): void {
    this.failure ??= error;
    if (this.#isStarted) this.#requestStop();
  }

  /** Rejects if a part has failed. */
  async stop(): Promise<void> {
    this.#requestStop();
    if (await this.stopped) throw this.failure;
  }

  async #runSteps(): Promise<Error | undefined> {
    for (let step = this.#steps.pop(); step; step = this.#steps.pop()) {
      try {
        await step();
      } catch (error) {
        this.failure ??= error as Error;
      }
    }
    return this.failure;
  }
}
