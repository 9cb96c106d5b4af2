import { TimeHeap } from "../collections/time-heap.ts";
import type { Services } from "../services.ts";
import { type MessageLog, State } from "../store.ts";
import type { Timer } from "../timers.ts";
import { Task } from "../turn.ts";

const SPAN_MAX_MESSAGES = 4096;
const FIRINGS_PER_TURN = 4096;
/** A span that is read gives up this many of its earliest messages, and any more that are due this soon. */
const READ_MIN_MESSAGES = 256;
const READ_AHEAD_MS = 60_000;
const PRUNE_MIN_ENTRIES = 1024;

// A span's id in the heap lies between two sequence numbers, so at equal times it sorts just before its first message.
const SPAN_OFFSET = 0.5;

function horizonMs(timesMs: readonly number[], nowMs: number): number {
  const soonMs = nowMs + READ_AHEAD_MS;
  if (timesMs.every((timeMs) => timeMs <= soonMs)) return soonMs;
  return Math.max(soonMs, Float64Array.from(timesMs).sort()[READ_MIN_MESSAGES - 1] ?? Infinity);
}

/**
 * Calls back for messages of a log when their time comes, in order of time, wherever they are in the log.
 *
 * Neighbouring messages are remembered as one span with their earliest time. Only when that arrives are their own
 * times read from the log's marks, the nearest first, so messages that are consumed first, or are far off, cost no memory.
 */
export class Timeline {
  readonly #services: Services;
  readonly #log: MessageLog;
  readonly #mark: "expiresMs" | "dueMs";
  readonly #onTime: (seq: number) => void;
  readonly #timer: Timer;
  readonly #task = new Task(() => this.#fire());
  #heap = new TimeHeap();
  readonly #spanEnds = new Map<number, number>();
  #openFirstSeq = 0;
  #openEndSeq = 0;
  #openEarliestMs = Infinity;
  #isReading = false;
  #pruneAtSize = PRUNE_MIN_ENTRIES;

  /** `onTime` is called only for messages that are not settled. */
  constructor(services: Services, log: MessageLog, mark: "expiresMs" | "dueMs", onTime: (seq: number) => void) {
    this.#services = services;
    this.#log = log;
    this.#mark = mark;
    this.#onTime = onTime;
    this.#timer = services.timers.create(() => services.turn.soon(this.#task));
  }

  /** Adds a message whose marks hold this time. Sequence numbers must rise from call to call. */
  addMarked(seq: number, timeMs: number): void {
    if (seq - this.#openFirstSeq >= SPAN_MAX_MESSAGES) this.#closeSpan();
    if (this.#openEarliestMs === Infinity) this.#openFirstSeq = seq;
    this.#openEndSeq = seq + 1;
    if (timeMs >= this.#openEarliestMs) return;
    this.#openEarliestMs = timeMs;
    this.#timer.setIfEarlier(timeMs);
  }

  add(seq: number, timeMs: number): void {
    this.#push(timeMs, seq);
    this.#timer.setIfEarlier(timeMs);
  }

  clear(): void {
    this.#heap = new TimeHeap();
    this.#spanEnds.clear();
    this.#openEarliestMs = Infinity;
    this.#timer.cancel();
  }

  #closeSpan(): void {
    if (this.#openEarliestMs === Infinity) return;
    this.#pushSpan(this.#openFirstSeq, this.#openEndSeq, this.#openEarliestMs);
    this.#openEarliestMs = Infinity;
  }

  #pushSpan(firstSeq: number, endSeq: number, earliestMs: number): void {
    this.#spanEnds.set(firstSeq, endSeq);
    this.#push(earliestMs, firstSeq - SPAN_OFFSET);
  }

  #push(timeMs: number, id: number): void {
    this.#heap.push(timeMs, id);
    if (this.#heap.size < this.#pruneAtSize || this.#heap.size < 2 * this.#log.liveCount) return;
    this.#heap.filter((entry) => this.#isLive(entry));
    this.#pruneAtSize = 2 * this.#heap.size + PRUNE_MIN_ENTRIES;
  }

  #isLive(id: number): boolean {
    if (Number.isInteger(id)) return (this.#log.stateOf(id) & State.settled) === 0;
    const firstSeq = id + SPAN_OFFSET;
    if (this.#log.nextLive(firstSeq) < (this.#spanEnds.get(firstSeq) as number)) return true;
    this.#spanEnds.delete(firstSeq);
    return false;
  }

  #fire(): void {
    if (this.#isReading) return;
    const nowMs = this.#services.clock.nowMs();
    if (this.#openEarliestMs <= nowMs) this.#closeSpan();
    for (let budget = FIRINGS_PER_TURN; this.#heap.firstMs <= nowMs; budget--) {
      if (budget === 0) {
        this.#services.turn.nextTurn(this.#task);
        return;
      }
      const timeMs = this.#heap.firstMs;
      const id = this.#heap.pop();
      if (!this.#isLive(id)) continue;
      if (!Number.isInteger(id)) {
        this.#readSpan(id + SPAN_OFFSET, timeMs).catch(this.#services.reportBug);
        return;
      }
      this.#onTime(id);
    }
    this.#timer.set(Math.min(this.#heap.firstMs, this.#openEarliestMs));
  }

  /** Its messages with a time before `fromMs` have been taken from it already. */
  async #readSpan(firstSeq: number, fromMs: number): Promise<void> {
    const endSeq = this.#spanEnds.get(firstSeq) as number;
    this.#spanEnds.delete(firstSeq);
    const seqs: number[] = [];
    const timesMs: number[] = [];
    this.#isReading = true;
    await this.#log.scan(firstSeq, endSeq, (seq, _count, marks) => {
      const timeMs = marks?.[this.#mark];
      if (!timeMs || timeMs === Infinity || timeMs < fromMs) return;
      seqs.push(seq);
      timesMs.push(timeMs);
    });
    const untilMs = horizonMs(timesMs, this.#services.clock.nowMs());
    let restFromMs = Infinity;
    for (const [index, timeMs] of timesMs.entries()) {
      if (timeMs <= untilMs) this.#push(timeMs, seqs[index] as number);
      else restFromMs = Math.min(restFromMs, timeMs);
    }
    if (restFromMs !== Infinity) this.#pushSpan(firstSeq, endSeq, restFromMs);
    this.#isReading = false;
    this.#services.turn.soon(this.#task);
  }
}
