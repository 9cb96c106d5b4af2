import type { Services } from "../services.ts";
import { type Marks, type MessageLog, State } from "../store.ts";
import { AgeLimit } from "./age-limit.ts";
import type { DeathReason } from "./death-history.ts";
import { Groups } from "./groups.ts";
import { NO_SEQ } from "./lane.ts";
import { LengthLimit } from "./length-limit.ts";
import { Lineup } from "./lineup.ts";
import { walkLog } from "./log-walk.ts";
import type { QueueSettings } from "./queue-settings.ts";
import { sentenceOf } from "./sentence.ts";
import { Timeline } from "./timeline.ts";

export interface BacklogListener {
  /** A message has become ready, or been found to take up room, without the listener's doing. */
  onReady(): void;
  /** The message is now out, and must be settled. */
  onDead(seq: number, reason: DeathReason): void;
}

/**
 * Moves a queue's messages between waiting, ready, out and settled, and keeps the counts. It deals in sequence
 * numbers alone, so it works the same when the messages are on disk. Each part exists only if the queue needs it.
 */
export class Backlog {
  readyCount = 0;
  waitingCount = 0;
  limit: LengthLimit | undefined;
  ageLimit: AgeLimit | undefined;
  readonly #services: Services;
  readonly #log: MessageLog;
  readonly #listener: BacklogListener;
  readonly #lineup: Lineup;
  readonly #groups: Groups | undefined;
  #expiries: Timeline | undefined;
  #schedule: Timeline | undefined;
  #isRestored: boolean;

  constructor(services: Services, log: MessageLog, settings: QueueSettings, listener: BacklogListener) {
    this.#services = services;
    this.#log = log;
    this.#listener = listener;
    this.#isRestored = log.liveCount === 0;
    this.#lineup = new Lineup(log, settings.type === "quorum");
    this.#groups = settings.groupHeader === undefined ? undefined : new Groups(log);
  }

  /** Applies the limits on age and length, to what is already here too. */
  configure(settings: QueueSettings): void {
    const { maxLength, maxLengthBytes, messageTtlMs } = settings;
    const countedBytes = this.limit?.countsBytes;
    this.limit = maxLength === Infinity && maxLengthBytes === Infinity ? undefined : (this.limit ?? new LengthLimit());
    this.limit?.configure(settings);
    if (!countedBytes && this.#isRestored) this.#measure();

    if (messageTtlMs === (this.ageLimit?.ttlMs ?? Infinity)) return;
    this.ageLimit?.stop();
    const onTooOld = (seq: number): void => {
      if ((this.#log.stateOf(seq) & State.out) === 0) this.#expire(seq);
    };
    this.ageLimit =
      messageTtlMs === Infinity ? undefined : new AgeLimit(this.#services, this.#log, messageTtlMs, onTooOld);
  }

  /** Takes in what the log held at start-up. */
  async restore(): Promise<void> {
    await this.#log.scan(0, Infinity, (seq, count, marks) => {
      const attempts = this.#log.attemptsOf(seq);
      if (attempts === undefined) {
        this.add(seq, count, marks);
        return;
      }
      const sentence = sentenceOf(attempts);
      if (sentence !== undefined) {
        this.#log.setState(seq, this.#log.stateOf(seq) | State.out);
        this.#listener.onDead(seq, sentence);
        return;
      }
      // It has been out before, so it is past its schedule, and first in its group.
      if (marks) this.#index(seq, marks);
      // Not as a returned one, which would overtake older messages that were out when the broker stopped.
      if (attempts.dueMs === 0) this.#admit(seq);
      else if (this.#groups?.join(seq) === false) this.#putBehind(seq);
      else this.#return(seq, attempts.dueMs);
    });
    this.#isRestored = true;
    this.#measure();
  }

  /** Whether a new message with these marks would be the next to go out. */
  wouldBeNext(marks: Marks | undefined): boolean {
    if (marks !== undefined && (marks.dueMs > 0 || this.#groups?.isIdle(marks.group) === false)) return false;
    return this.readyCount === 0 || this.#lineup.peek() === NO_SEQ;
  }

  add(seq: number, count: number, marks: Marks | undefined): void {
    if (marks === undefined) {
      this.readyCount += count;
      this.#lineup.push(seq, count);
      return;
    }
    this.#index(seq, marks);
    if (marks.dueMs > 0) this.#startWaiting(seq).addMarked(seq, marks.dueMs);
    else this.#admit(seq);
  }

  /** Takes in a message that went straight to a consumer. */
  addOut(seq: number, marks: Marks): void {
    this.#index(seq, marks);
    this.#groups?.join(seq);
  }

  /** The next message to go out, or `NO_SEQ`. */
  peek(): number {
    return this.#lineup.peek();
  }

  /** Puts the message that `peek` has just returned out, adds `flags` to its state, and returns its earlier state. */
  take(seq: number, flags: number): number {
    const state = this.#log.stateOf(seq);
    this.#lineup.shift();
    this.#countReady(seq, -1);
    this.#log.setState(seq, state | State.out | flags);
    return state;
  }

  /** Puts out the ready message that a full queue gives up, and returns it, or `NO_SEQ`. */
  takeOldest(): number {
    let seq = this.#lineup.peek();
    if (seq !== NO_SEQ) {
      this.take(seq, 0);
      return seq;
    }
    // Every ready message is behind one of its group that is out.
    seq = this.#groups?.oldestBehind() ?? NO_SEQ;
    if (seq !== NO_SEQ) this.pullOut(seq);
    return seq;
  }

  /** Takes back a message that is out. With a `dueMs`, it waits until then. */
  putBack(seq: number, dueMs: number): void {
    const state = this.#log.stateOf(seq);
    if (state & State.overdue || this.ageLimit?.isTooOld(seq)) {
      this.#listener.onDead(seq, "expired");
      return;
    }
    this.#log.setState(seq, state & ~State.out);
    this.#return(seq, dueMs);
  }

  /** Stops tracking a message that is leaving for good. `state` is its last state. */
  release(seq: number, state: number): void {
    if ((state & State.out) === 0) this.#uncount(seq, state);
    this.#lineup.forget(seq);
    this.limit?.forget(seq);
    this.ageLimit?.forget(seq);
    const next = this.#groups?.leave(seq, state) ?? NO_SEQ;
    if (next === NO_SEQ) return;
    this.#log.setState(next, this.#log.stateOf(next) & ~State.behind);
    this.#lineup.push(next, 1);
    this.#listener.onReady();
  }

  upcoming(want: (seq: number) => boolean): void {
    if (this.#groups === undefined) {
      this.#lineup.upcoming(want);
      return;
    }
    const firsts: number[] = [];
    if (this.#lineup.upcoming((seq) => firsts.push(seq) > 0 && want(seq))) this.#groups.upcomingAfter(firsts, want);
  }

  /** Settles every message that is not out, and returns how many there were. */
  purge(): number {
    const count = this.readyCount + this.waitingCount;
    const out = this.#log.purge(Infinity);
    this.#lineup.clear(out);
    this.#groups?.clear(out);
    this.limit?.clear(out);
    this.ageLimit?.clear(out);
    this.#schedule?.clear();
    if (out.length === 0) this.#expiries?.clear();
    this.readyCount = 0;
    this.waitingCount = 0;
    return count;
  }

  /** Puts a message out from wherever it is. Its lane will skip it. */
  pullOut(seq: number): void {
    const state = this.#log.stateOf(seq);
    this.#uncount(seq, state);
    this.#log.setState(seq, state | State.out);
  }

  /** Reads the sizes that a limit on bytes lacks. Until it is done, the limit errs toward keeping messages. */
  #measure(): void {
    const { limit } = this;
    if (!limit?.countsBytes || this.#log.liveCount === 0) return;
    walkLog(this.#services, this.#log, {
      fromSeq: 0,
      endSeq: this.#log.nextSeq,
      wants: (seq) => limit.lacksSize(seq),
      visit: (seq, { bodyBytes }) => {
        const state = this.#log.stateOf(seq);
        limit.setSize(seq, bodyBytes);
        if (state & State.out) return true;
        if (state & State.waiting) limit.countWaiting(seq, 1);
        else limit.countReady(seq, 1);
        this.#listener.onReady();
        return true;
      },
      isCalledOff: () => this.limit !== limit || !limit.countsBytes,
    }).catch(this.#services.reportBug);
  }

  #index(seq: number, marks: Marks): void {
    if (marks.priority > 0) this.#lineup.setPriority(seq, marks.priority);
    if (marks.group > 0) this.#groups?.assign(seq, marks.group);
    this.limit?.setSize(seq, marks.bodyBytes);
    if (marks.expiresMs === Infinity) return;
    this.#expiries ??= new Timeline(this.#services, this.#log, "expiresMs", (due) => this.#expire(due));
    this.#expiries.addMarked(seq, marks.expiresMs);
  }

  #admit(seq: number): void {
    if (this.#groups?.join(seq) === false) {
      this.#putBehind(seq);
      return;
    }
    this.#countReady(seq, 1);
    this.#lineup.push(seq, 1);
  }

  #putBehind(seq: number): void {
    this.#countReady(seq, 1);
    this.#log.setState(seq, this.#log.stateOf(seq) | State.behind);
  }

  #return(seq: number, dueMs: number): void {
    if (dueMs > 0) {
      this.#startWaiting(seq).add(seq, dueMs);
      return;
    }
    this.#countReady(seq, 1);
    this.#lineup.pushReturned(seq);
  }

  #startWaiting(seq: number): Timeline {
    this.#countWaiting(seq, 1);
    this.#log.setState(seq, this.#log.stateOf(seq) | State.waiting);
    this.#schedule ??= new Timeline(this.#services, this.#log, "dueMs", (due) => this.#stopWaiting(due));
    return this.#schedule;
  }

  #stopWaiting(seq: number): void {
    const state = this.#log.stateOf(seq);
    const attempts = this.#log.attemptsOf(seq);
    // The timeline may still hold the time for which a message now waiting for a retry was first scheduled.
    if ((state & (State.waiting | State.out)) !== State.waiting) return;
    if (attempts !== undefined && attempts.dueMs > this.#services.clock.nowMs()) return;
    this.#countWaiting(seq, -1);
    this.#log.setState(seq, state & ~State.waiting);
    if (attempts === undefined) this.#admit(seq);
    else this.#return(seq, 0);
    this.#listener.onReady();
  }

  #expire(seq: number): void {
    const state = this.#log.stateOf(seq);
    if (state & State.out) {
      this.#log.setState(seq, state | State.overdue);
      return;
    }
    this.pullOut(seq);
    this.#listener.onDead(seq, "expired");
    // Drops what has gone from the front, which nothing else does while there is no consumer.
    this.#lineup.peek();
  }

  #uncount(seq: number, state: number): void {
    if (state & State.waiting) this.#countWaiting(seq, -1);
    else this.#countReady(seq, -1);
  }

  #countReady(seq: number, change: number): void {
    this.readyCount += change;
    this.limit?.countReady(seq, change);
  }

  #countWaiting(seq: number, change: number): void {
    this.waitingCount += change;
    this.limit?.countWaiting(seq, change);
  }
}
