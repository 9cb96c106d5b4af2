import { SeqColumn } from "../collections/seq-column.ts";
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
  // Each later run is two entries, its distance from the one before and its length, which mostly fit a byte each.
  #laterRuns: SeqColumn | undefined;
  #laterFrom = 0;
  #laterTo = 0;
  #lastEndSeq = 0;
  // Highest first, so that the next one is popped off the end. Those from `#sortedCount` on are not yet in place.
  #returned: number[] = [];
  #sortedCount = 0;

  constructor(log: MessageLog) {
    this.#log = log;
  }

  push(seq: number, count: number): void {
    if (this.#laterFrom < this.#laterTo) this.#pushLater(seq, count);
    else if (this.#nextSeq >= this.#endSeq) {
      this.#nextSeq = seq;
      this.#endSeq = seq + count;
    } else if (this.#endSeq === seq) this.#endSeq += count;
    else {
      this.#lastEndSeq = this.#endSeq;
      this.#pushLater(seq, count);
    }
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
      } else if (this.#laterFrom < this.#laterTo) {
        this.#nextSeq = this.#endSeq + this.#shiftLater();
        this.#endSeq = this.#nextSeq + this.#shiftLater();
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
    for (let at = this.#laterFrom, endSeq = this.#endSeq; at < this.#laterTo; at += 2) {
      let seq = endSeq + this.#laterAt(at);
      for (endSeq = seq + this.#laterAt(at + 1); seq < endSeq; seq++) if (!want(seq)) return false;
    }
    return true;
  }

  #pushLater(seq: number, count: number): void {
    this.#laterRuns ??= new SeqColumn();
    if (seq === this.#lastEndSeq) this.#laterRuns.set(this.#laterTo - 1, this.#laterAt(this.#laterTo - 1) + count);
    else {
      this.#laterRuns.set(this.#laterTo++, seq - this.#lastEndSeq);
      this.#laterRuns.set(this.#laterTo++, count);
    }
    this.#lastEndSeq = seq + count;
  }

  #laterAt(index: number): number {
    return this.#laterRuns?.get(index) as number;
  }

  #shiftLater(): number {
    const value = this.#laterAt(this.#laterFrom);
    this.#laterRuns?.delete(this.#laterFrom++);
    return value;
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
