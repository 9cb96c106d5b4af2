import { SeqColumn } from "../collections/seq-column.ts";
import { firstIndexWhere } from "../collections/sorted.ts";
import type { Services } from "../services.ts";
import type { Extent, MessageLog } from "../store.ts";
import type { Timer } from "../timers.ts";
import { Task } from "../turn.ts";
import { readyMsOf } from "./marks.ts";
import { ReadAhead } from "./read-ahead.ts";
import { Timeline } from "./timeline.ts";

const EXPIRIES_PER_TURN = 4096;

/** What is known of an extent without reading its messages. */
interface Survey {
  readonly endSeq: number;
  readonly newestMs: number;
  readonly dueMsOf: ReadonlyMap<number, number>;
}

/**
 * A queue's own time to live. Messages lie in the log in order of age, so one cursor finds those that are too old.
 * Nothing about it is stored with them, which is why it can be set, changed or lifted over any backlog.
 */
export class AgeLimit {
  readonly ttlMs: number;
  readonly #services: Services;
  readonly #log: MessageLog;
  readonly #onTooOld: (seq: number) => void;
  readonly #task = new Task(() => this.#sweep());
  readonly #timer: Timer;
  readonly #readAhead: ReadAhead;
  /** Scheduled messages that the cursor has passed, whose time counts from when they are due. */
  readonly #spared = new SeqColumn();
  #sparedTimes: Timeline | undefined;
  #survey: Survey | undefined;
  #seq = 0;
  #isSurveying = false;
  #isStopped = false;

  /** `onTooOld` is called once for each message that is not settled, whatever its state. */
  constructor(services: Services, log: MessageLog, ttlMs: number, onTooOld: (seq: number) => void) {
    this.ttlMs = ttlMs;
    this.#services = services;
    this.#log = log;
    this.#onTooOld = onTooOld;
    this.#timer = services.timers.create(() => services.turn.soon(this.#task));
    const upcoming = (want: (seq: number) => boolean): void => {
      for (let seq = this.#seq; seq < log.nextSeq && want(seq); ) seq++;
    };
    this.#readAhead = new ReadAhead(services, log, upcoming, this.#task.run);
    services.turn.soon(this.#task);
  }

  noteArrival(publishedMs: number): void {
    this.#timer.setIfEarlier(publishedMs + this.ttlMs);
  }

  isTooOld(seq: number): boolean {
    return seq < this.#seq && this.#spared.get(seq) === undefined;
  }

  /** The message is settled. */
  forget(seq: number): void {
    if (this.#sparedTimes !== undefined) this.#spared.delete(seq);
  }

  /** Everything is settled but the messages that are `out`. */
  clear(out: readonly number[]): void {
    this.#spared.keepOnly(out);
  }

  stop(): void {
    this.#isStopped = true;
    this.#timer.cancel();
    this.#sparedTimes?.clear();
  }

  #sweep(): void {
    if (this.#isStopped || this.#isSurveying || this.#services.isStopping) return;
    const nowMs = this.#services.clock.nowMs();
    for (let budget = EXPIRIES_PER_TURN; budget > 0; budget--) {
      this.#seq = this.#log.nextLive(this.#seq);
      const readyMs = this.#seq < this.#log.nextSeq ? this.#readyMsIfOld(this.#seq, nowMs - this.ttlMs) : undefined;
      if (readyMs === undefined) return;
      const seq = this.#seq++;
      if (readyMs + this.ttlMs > nowMs) this.#spare(seq, readyMs + this.ttlMs);
      else this.#onTooOld(seq);
    }
    this.#services.turn.nextTurn(this.#task);
  }

  /** Undefined unless the message is known to have come by `limitMs`. The sweep then runs again when more is known. */
  #readyMsIfOld(seq: number, limitMs: number): number | undefined {
    const survey = this.#survey;
    if (survey && seq < survey.endSeq) return survey.dueMsOf.get(seq) ?? Math.min(survey.newestMs, limitMs);
    const message = this.#log.peek(seq);
    if (message && message.publishedMs <= limitMs) return readyMsOf(message);
    if (message) {
      this.noteArrival(message.publishedMs);
      return undefined;
    }
    const { extents } = this.#log;
    const extent = extents[firstIndexWhere(0, extents.length, (i) => (extents[i] as Extent).endSeq > seq)] as Extent;
    if (extent.newestMs > limitMs) void this.#readAhead.fetch();
    else this.#takeSurvey(extent).catch(this.#services.reportBug);
    return undefined;
  }

  /** All of the extent is old enough, so its bodies need not be read. */
  async #takeSurvey({ firstSeq, endSeq, newestMs }: Extent): Promise<void> {
    const dueMsOf = new Map<number, number>();
    this.#isSurveying = true;
    await this.#log.scan(firstSeq, endSeq, (seq, _count, marks) => marks?.dueMs && dueMsOf.set(seq, marks.dueMs));
    this.#isSurveying = false;
    this.#survey = { endSeq, newestMs, dueMsOf };
    this.#services.turn.nextTurn(this.#task);
  }

  #spare(seq: number, untilMs: number): void {
    this.#sparedTimes ??= new Timeline(this.#services, this.#log, "expiresMs", (due) => {
      this.#spared.delete(due);
      this.#onTooOld(due);
    });
    this.#spared.set(seq, untilMs);
    this.#sparedTimes.add(seq, untilMs);
  }
}
