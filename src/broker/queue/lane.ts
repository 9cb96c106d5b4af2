import { NumberDeque } from "../collections/number-deque.ts";
import { type MessageLog, State } from "../store.ts";

export const NO_SEQ = -1;

const GONE = State.settled | State.out;

/**
 * Ready messages of one priority, in the order they go out: returned ones first, in their original order, then the
 * rest as they came. Messages that expire meanwhile are skipped when they reach the front.
 */
export class Lane {
  readonly #log: MessageLog;
  // Runs of consecutive sequence numbers. A plain backlog is one run, however long it is.
  #nextSeq = 0;
  #endSeq = 0;
  #laterRuns: NumberDeque | undefined;
  // Highest first, so that the next one is popped off the end. Those from `#sortedCount` on are not yet in place.
  #returned: number[] = [];
  #sortedCount = 0;

  constructor(log: MessageLog) {
    this.#log = log;
  }

  push(seq: number, count: number): void {
    const runs = this.#laterRuns;
    if (runs !== undefined && runs.length > 0) {
      if (runs.at(runs.length - 1) === seq) runs.set(runs.length - 1, seq + count);
      else this.#pushRun(seq, count);
    } else if (this.#nextSeq >= this.#endSeq) {
      this.#nextSeq = seq;
      this.#endSeq = seq + count;
    } else if (this.#endSeq === seq) this.#endSeq += count;
    else this.#pushRun(seq, count);
  }

  pushReturned(seq: number): void {
    this.#returned.push(seq);
  }

  /** The next message, or `NO_SEQ`. */
  peek(): number {
    if (this.#returned.length > 0) {
      const seq = this.#peekReturned();
      if (seq !== NO_SEQ) return seq;
    }
    for (;;) {
      if (this.#nextSeq < this.#endSeq) {
        if ((this.#log.stateOf(this.#nextSeq) & GONE) === 0) return this.#nextSeq;
        this.#nextSeq = this.#log.nextLive(this.#nextSeq + 1);
      } else if (this.#laterRuns?.length) {
        this.#nextSeq = this.#laterRuns.shift();
        this.#endSeq = this.#laterRuns.shift();
      } else return NO_SEQ;
    }
  }

  /** Removes the message that `peek` has just returned. */
  shift(): void {
    if (this.#sortedCount === 0) this.#nextSeq++;
    else this.#popReturned();
  }

  /** Returns false if `want` has had enough. */
  upcoming(want: (seq: number) => boolean): boolean {
    this.peek();
    for (let i = this.#returned.length - 1; i >= 0; i--) if (!want(this.#returned[i] as number)) return false;
    for (let seq = this.#nextSeq; seq < this.#endSeq; seq++) if (!want(seq)) return false;
    const runs = this.#laterRuns;
    for (let i = 0; runs !== undefined && i < runs.length; i += 2) {
      for (let seq = runs.at(i); seq < runs.at(i + 1); seq++) if (!want(seq)) return false;
    }
    return true;
  }

  #pushRun(seq: number, count: number): void {
    this.#laterRuns ??= new NumberDeque();
    this.#laterRuns.push(seq);
    this.#laterRuns.push(seq + count);
  }

  #peekReturned(): number {
    if (this.#sortedCount < this.#returned.length) this.#sortReturned();
    while (this.#sortedCount > 0) {
      const seq = this.#returned[this.#sortedCount - 1] as number;
      if ((this.#log.stateOf(seq) & GONE) === 0) return seq;
      this.#popReturned();
    }
    return NO_SEQ;
  }

  #popReturned(): void {
    this.#returned.pop();
    this.#sortedCount--;
  }

  /** Merges from the end, where the lowest are: what was just returned is usually the lowest of all. */
  #sortReturned(): void {
    const returned = this.#returned;
    const added = returned.slice(this.#sortedCount).sort((a, b) => a - b);
    let old = this.#sortedCount - 1;
    let to = returned.length - 1;
    for (const seq of added) {
      while (old >= 0 && (returned[old] as number) < seq) returned[to--] = returned[old--] as number;
      returned[to--] = seq;
    }
    this.#sortedCount = returned.length;
  }
}
