import { SeqColumn } from "../collections/seq-column.ts";
import type { MessageLog } from "../store.ts";
import { Lane, NO_SEQ } from "./lane.ts";

// As in RabbitMQ's quorum queues, two high-priority messages go out for each normal one.
const FAIR_HIGH_STREAK = 2;

/** Decides which ready message goes out next: a lane for each priority in use, the highest first. */
export class Lineup {
  readonly #log: MessageLog;
  readonly #isFair: boolean;
  #normal: Lane;
  /** Highest first. */
  #raised: { readonly priority: number; readonly lane: Lane }[] = [];
  #priorities: SeqColumn | undefined;
  #peeked: Lane;
  #highStreak = 0;

  /** A fair lineup never starves normal messages. */
  constructor(log: MessageLog, isFair: boolean) {
    this.#log = log;
    this.#isFair = isFair;
    this.#normal = new Lane(log);
    this.#peeked = this.#normal;
  }

  setPriority(seq: number, priority: number): void {
    this.#priorities ??= new SeqColumn();
    this.#priorities.set(seq, priority);
  }

  /** The message is settled. */
  forget(seq: number): void {
    this.#priorities?.delete(seq);
  }

  push(seq: number, count: number): void {
    this.#laneOf(seq).push(seq, count);
  }

  pushReturned(seq: number): void {
    this.#laneOf(seq).pushReturned(seq);
  }

  /** The next message, or `NO_SEQ`. */
  peek(): number {
    if (this.#raised.length > 0) {
      const isNormalsTurn = this.#isFair && this.#highStreak >= FAIR_HIGH_STREAK && this.#normal.peek() !== NO_SEQ;
      for (let i = 0; !isNormalsTurn && i < this.#raised.length; i++) {
        this.#peeked = (this.#raised[i] as { lane: Lane }).lane;
        const seq = this.#peeked.peek();
        if (seq !== NO_SEQ) return seq;
      }
      this.#peeked = this.#normal;
    }
    return this.#normal.peek();
  }

  /** Removes the message that `peek` has just returned. */
  shift(): void {
    this.#highStreak = this.#peeked === this.#normal ? 0 : this.#highStreak + 1;
    this.#peeked.shift();
  }

  /** Returns false if `want` has had enough. */
  upcoming(want: (seq: number) => boolean): boolean {
    // In a fair lineup, the lane whose turn it is need not be the highest.
    this.peek();
    const first = this.#peeked;
    const others = [...this.#raised.map(({ lane }) => lane), this.#normal].filter((lane) => lane !== first);
    return [first, ...others].every((lane) => lane.upcoming(want));
  }

  /** Everything is settled but the messages that are `out`. */
  clear(out: readonly number[]): void {
    this.#normal = new Lane(this.#log);
    this.#peeked = this.#normal;
    this.#raised = [];
    this.#priorities?.keepOnly(out);
  }

  #laneOf(seq: number): Lane {
    const priority = this.#priorities?.get(seq);
    if (priority === undefined) return this.#normal;
    for (const level of this.#raised) if (level.priority === priority) return level.lane;
    const lane = new Lane(this.#log);
    this.#raised.push({ priority, lane });
    this.#raised.sort((a, b) => b.priority - a.priority);
    return lane;
  }
}
