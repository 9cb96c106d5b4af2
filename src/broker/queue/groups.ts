import { HashIndex } from "../collections/hash-index.ts";
import { SeqColumn } from "../collections/seq-column.ts";
import { type MessageLog, State } from "../store.ts";
import { NO_SEQ } from "./lane.ts";

/**
 * Chains the messages of each group, so that only the first is in the lineup. When that one is settled the next joins
 * the back of the lineup, which is how groups take turns.
 */
export class Groups {
  readonly #log: MessageLog;
  /** Not kept for a message that is behind another: it gets it when its turn comes. */
  readonly #groupOf = new SeqColumn();
  /** How far off the next in the chain is, or 0. Set from when a message joins: a scheduled one does when it is due. */
  readonly #stepOf = new SeqColumn();
  readonly #lastOfGroup = new HashIndex();
  /** No message before this one is behind another. */
  #behindFromSeq = 0;

  constructor(log: MessageLog) {
    this.#log = log;
  }

  isIdle(group: number): boolean {
    return this.#lastOfGroup.get(group) === undefined;
  }

  assign(seq: number, group: number): void {
    this.#groupOf.set(seq, group);
  }

  /** Returns whether the message may go out now. */
  join(seq: number): boolean {
    const group = this.#groupOf.get(seq);
    if (group === undefined) return true;
    const last = this.#lastOfGroup.get(group);
    this.#lastOfGroup.set(group, seq);
    this.#stepOf.set(seq, 0);
    if (last === undefined) return true;
    this.#stepOf.set(last, seq - last);
    this.#groupOf.delete(seq);
    this.#behindFromSeq = Math.min(this.#behindFromSeq, seq);
    return false;
  }

  /** A message in this state has been settled. Returns the one that may go out in its place, or `NO_SEQ`. */
  leave(seq: number, state: number): number {
    const group = this.#groupOf.get(seq);
    // One in the middle of a chain keeps its link until the front gets there.
    if (group === undefined || state & State.behind) return NO_SEQ;
    this.#groupOf.delete(seq);
    if (this.#stepOf.get(seq) === undefined) return NO_SEQ;
    let next = seq;
    do {
      const gone = next;
      next = this.#nextOf(gone);
      this.#stepOf.delete(gone);
    } while (next !== NO_SEQ && this.#log.stateOf(next) & State.settled);
    if (next === NO_SEQ) this.#lastOfGroup.delete(group);
    else this.#groupOf.set(next, group);
    return next;
  }

  /** The oldest message that waits behind another, or `NO_SEQ`. */
  oldestBehind(): number {
    const log = this.#log;
    for (let seq = log.nextLive(this.#behindFromSeq); seq < log.nextSeq; seq = log.nextLive(seq + 1)) {
      this.#behindFromSeq = seq;
      if ((log.stateOf(seq) & (State.behind | State.out)) === State.behind) return seq;
    }
    return NO_SEQ;
  }

  /** Offers what follows these messages, a step down each chain at a time. */
  upcomingAfter(firsts: readonly number[], want: (seq: number) => boolean): void {
    for (let round = firsts; round.length > 0; ) {
      round = round.map((seq) => this.#nextOf(seq)).filter((seq) => seq !== NO_SEQ);
      if (!round.every((seq) => want(seq))) return;
    }
  }

  /** Everything is settled but the messages that are `out`, which go on blocking their groups. */
  clear(out: readonly number[]): void {
    const firsts = out.filter((seq) => this.#stepOf.get(seq) !== undefined && !(this.#log.stateOf(seq) & State.behind));
    this.#groupOf.keepOnly(firsts);
    this.#stepOf.keepOnly([]);
    this.#lastOfGroup.clear();
    for (const seq of firsts) this.join(seq);
  }

  #nextOf(seq: number): number {
    const step = this.#stepOf.get(seq);
    return step ? seq + step : NO_SEQ;
  }
}
