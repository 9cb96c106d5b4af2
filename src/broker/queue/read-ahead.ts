import type { Services } from "../services.ts";
import type { MessageLog, Upcoming } from "../store.ts";

/** Keeps the messages that a reader of a log will need next in memory. */
export class ReadAhead {
  readonly #services: Services;
  readonly #log: MessageLog;
  readonly #upcoming: Upcoming;
  readonly #onLoaded: () => void;
  #loading: Promise<void> | undefined;
  #takesUntilNext = 0;

  constructor(services: Services, log: MessageLog, upcoming: Upcoming, onLoaded: () => void) {
    this.#services = services;
    this.#log = log;
    this.#upcoming = upcoming;
    this.#onLoaded = onLoaded;
  }

  /** Starts a load unless one is under way. `onLoaded` runs before anything can evict what it brought. */
  fetch(): Promise<void> {
    this.#loading ??= this.#log
      .load(this.#upcoming)
      .then((count) => {
        this.#loading = undefined;
        this.#takesUntilNext = Math.ceil(count / 2);
        this.#onLoaded();
      })
      .catch(this.#services.reportBug);
    return this.#loading;
  }

  /** Half-way through a load, the next one starts. */
  noteTaken(): void {
    if (this.#takesUntilNext > 0 && --this.#takesUntilNext === 0) void this.fetch();
  }
}
