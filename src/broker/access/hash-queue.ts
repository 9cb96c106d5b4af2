/** Nearly a minute of hashing. A fleet that reconnects at once must fit, since clients take a refusal as final. */
export const HASHES_WAITING_MAX = 1000;
export const HASHES_WAITING_PER_PLACE_MAX = 250;
const DECOYS_WAITING_MAX = 16;

interface Line {
  waiting: number;
  last: Promise<unknown>;
}

function newLine(): Line {
  return { waiting: 0, last: Promise.resolve() };
}

function inTurn<Result>(line: Line, job: () => Promise<Result>): Promise<Result> {
  const result = line.last.then(job);
  line.last = result.catch(() => {});
  return result;
}

/**
 * Runs slow hashes one at a time, because the threads that hash are the ones that sync the journal. The places that
 * logins come from take turns, so a flood from one delays the others by a single hash.
 */
export class HashQueue {
  readonly #all = newLine();
  readonly #byPlace = new Map<string, Line>();

  /** For a hash that is done only to take time. In a crowd it waits as long without a turn, so it crowds nobody out. */
  async runDecoy(place: string, job: () => Promise<unknown>): Promise<void> {
    if (this.#all.waiting < DECOYS_WAITING_MAX) await this.run(place, job);
    else await (this.#byPlace.get(place) ?? this.#all).last;
  }

  /** Resolves to undefined, without running the job, if too many are waiting. */
  async run<Result>(place: string, job: () => Promise<Result>): Promise<Result | undefined> {
    const all = this.#all;
    const own = this.#byPlace.get(place) ?? newLine();
    if (all.waiting >= HASHES_WAITING_MAX || own.waiting >= HASHES_WAITING_PER_PLACE_MAX) return undefined;
    this.#byPlace.set(place, own);
    all.waiting++;
    own.waiting++;
    try {
      return await inTurn(own, () => inTurn(all, job));
    } finally {
      all.waiting--;
      if (--own.waiting === 0) this.#byPlace.delete(place);
    }
  }
}
