import type { Clock } from "../clock.ts";
import { Pacer } from "../pacer.ts";
import { History, NO_READING, type Reading, type Tier } from "./history.ts";

export const SAMPLE_MS = 5000;

const MINUTE_MS = 60_000;
const HOUR_MS = 60 * MINUTE_MS;
const SAMPLES_PER_THINNING = 6;

function tiers(...pairs: [stepMs: number, spanMs: number][]): Tier[] {
  return pairs.map(([stepMs, spanMs]) => ({ stepMs, spanMs }));
}

/** The more subjects of a kind have a history, the less each keeps, so that memory stays about the same. */
const RETENTIONS = [
  { upTo: 200, tiers: tiers([SAMPLE_MS, 10 * MINUTE_MS], [MINUTE_MS, HOUR_MS], [10 * MINUTE_MS, 24 * HOUR_MS]) },
  { upTo: 2000, tiers: tiers([SAMPLE_MS, MINUTE_MS], [30_000, 10 * MINUTE_MS], [5 * MINUTE_MS, HOUR_MS]) },
  { upTo: 10_000, tiers: tiers([SAMPLE_MS, 2 * SAMPLE_MS], [MINUTE_MS, 10 * MINUTE_MS]) },
];
const LEAST_RETENTION = tiers([SAMPLE_MS, 2 * SAMPLE_MS]);

/** A subject's figures, now and in the past. */
export interface Figures {
  readonly now: Reading;
  readonly knownFromMs: number;
  at(timeMs: number): Reading;
}

function sumOfReadings(readings: readonly Reading[]): Reading {
  const sum: number[] = [];
  for (const reading of readings)
    for (const [index, value] of reading.entries()) sum[index] = (sum[index] ?? 0) + value;
  return sum;
}

export function sumOfFigures(parts: readonly Figures[]): Figures {
  return {
    now: sumOfReadings(parts.map(({ now }) => now)),
    knownFromMs: parts.reduce((latest, { knownFromMs }) => Math.max(latest, knownFromMs), -Infinity),
    at: (timeMs) => sumOfReadings(parts.map((part) => part.at(timeMs))),
  };
}

/** The histories of one kind of subject. One whose figures have always been 0 has none, and each goes with its subject. */
export class Series<Subject extends object> {
  readonly #subjects: () => Iterable<Subject>;
  readonly #read: (subject: Subject) => Reading;
  readonly #histories = new WeakMap<Subject, History>();
  #tiers = RETENTIONS[0]?.tiers ?? LEAST_RETENTION;

  constructor(subjects: () => Iterable<Subject>, read: (subject: Subject) => Reading) {
    this.#subjects = subjects;
    this.#read = read;
  }

  figuresOf(subject: Subject): Figures {
    const history = this.#histories.get(subject);
    return {
      now: this.#read(subject),
      knownFromMs: history?.knownFromMs ?? -Infinity,
      at: (timeMs) => history?.at(timeMs) ?? NO_READING,
    };
  }

  async sample(timeMs: number, pacer: Pacer): Promise<void> {
    const isThinning = (timeMs / SAMPLE_MS) % SAMPLES_PER_THINNING === 0 || this.#tiers === LEAST_RETENTION;
    let historyCount = 0;
    for (const subject of this.#subjects()) {
      const reading = this.#read(subject);
      let history = this.#histories.get(subject);
      const last = history?.at(Infinity) ?? NO_READING;
      if (reading.some((value, index) => value !== (last[index] ?? 0))) {
        history ??= new History();
        history.add(timeMs, reading);
        this.#histories.set(subject, history);
      }
      if (history && history.size > 1) {
        historyCount++;
        if (isThinning) history.thin(timeMs, this.#tiers);
      }
      if (pacer.isDue) await pacer.pause();
    }
    this.#tiers = RETENTIONS.find(({ upTo }) => historyCount <= upTo)?.tiers ?? LEAST_RETENTION;
  }
}

/** Takes a reading of every series at each multiple of `SAMPLE_MS`. */
export class Sampler {
  readonly clock: Clock;
  readonly startedMs: number;
  readonly #series: readonly Pick<Series<object>, "sample">[];
  readonly #onError: (error: unknown) => void;
  #cancel: (() => void) | undefined;
  #isStopped = false;

  constructor(clock: Clock, series: readonly Pick<Series<object>, "sample">[], onError: (error: unknown) => void) {
    this.clock = clock;
    this.startedMs = clock.nowMs();
    this.#series = series;
    this.#onError = onError;
    void this.#sample(this.startedMs);
  }

  stop(): void {
    this.#isStopped = true;
    this.#cancel?.();
  }

  async #sample(atMs: number): Promise<void> {
    const timeMs = Math.floor(atMs / SAMPLE_MS) * SAMPLE_MS;
    const pacer = new Pacer(this.clock);
    for (const series of this.#series) await series.sample(timeMs, pacer).catch(this.#onError);
    if (this.#isStopped) return;
    const waitMs = Math.min(SAMPLE_MS, Math.max(0, timeMs + SAMPLE_MS - this.clock.nowMs()));
    // Timers fire a little early at times.
    this.#cancel = this.clock.after(waitMs, () => void this.#sample(this.clock.nowMs() + SAMPLE_MS / 100));
  }
}
