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
    if (this.#loading === undefined) {
      this.#loading = this.#load();
      // Most callers do not wait. One that does must see the failure, or it would ask again without end.
      this.#loading.catch(this.#services.reportBug);
    }
    return this.#loading;
  }

  /** Half-way through a load, the next one starts. */
  noteTaken(): void {
    if (this.#takesUntilNext > 0 && --this.#takesUntilNext === 0) void this.fetch();
  }

  async #load(): Promise<void> {
    try {
      this.#takesUntilNext = Math.ceil((await this.#log.load(this.#upcoming)) / 2);
    } finally {
      this.#loading = undefined;
    }
    this.#onLoaded();
  }
}
