import type { Reading } from "../../../broker/stats/history.ts";
import { type Figures, SAMPLE_MS } from "../../../broker/stats/sampler.ts";
import { Length, Passage } from "../../../broker/stats/statistics.ts";
import { Counter } from "../../../broker/stats/traffic.ts";
import { badRequest } from "../errors.ts";
import type { Call } from "../route.ts";
import { numberIn } from "../schemas.ts";

const SAMPLES_MAX = 1500;
const RATE_MIN_MS = 1000;

const FAMILIES = {
  lengths: "queue lengths",
  msg_rates: "message counts",
  data_rates: "bytes sent and received",
  node_stats: "memory and disk",
} as const;

type Family = keyof typeof FAMILIES;
type Fields = Record<string, unknown>;

export function samplesQuery(...families: Family[]): Record<string, string> {
  return Object.fromEntries(
    families.flatMap((family) => [
      [`${family}_age`, `Add samples of ${FAMILIES[family]} from this many seconds ago until now.`],
      [`${family}_incr`, "The seconds between those samples."],
    ]),
  );
}

const DELIVERED = [Counter.deliver, Counter.deliver_no_ack, Counter.get, Counter.get_no_ack];
const CONSUMING = ["deliver", "deliver_no_ack", "get", "get_no_ack", "get_empty", "redeliver", "ack"] as const;
const PUBLISHING = ["publish", "confirm", "return_unroutable", "drop_unroutable"] as const;

interface Figure {
  readonly name: string;
  readonly detailsName: string;
  /** The places in a reading that add up to it. */
  readonly places: readonly number[];
}

type Layout = readonly Figure[];

function figureOf(name: string, places: readonly number[]): Figure {
  return { name, detailsName: `${name}_details`, places };
}

function valueIn(reading: Reading, places: readonly number[]): number {
  let sum = 0;
  for (const place of places) sum += reading[place] ?? 0;
  return sum;
}

function layoutOf(places: Readonly<Record<string, number>>, names = Object.keys(places)): Layout {
  return names.map((name) => figureOf(name, [places[name] as number]));
}

function trafficOf(...names: (keyof typeof Counter)[]): Layout {
  return [...layoutOf(Counter, [...names, ...CONSUMING]), figureOf("deliver_get", DELIVERED)];
}

const LENGTHS = layoutOf(Length);

const TRAFFIC = {
  queue: trafficOf("publish", "dead_letter"),
  channel: trafficOf(...PUBLISHING),
  vhost: trafficOf(...PUBLISHING, "dead_letter"),
  exchange: layoutOf(Passage),
};

function perSecond(change: number, ms: number): number {
  return Math.round((10_000 * change) / Math.max(RATE_MIN_MS, ms)) / 10;
}

/** Shows figures as RabbitMQ does: each beside its `_details`, with a rate and the samples that the query asks for. */
export class Rates {
  readonly #call: Call;
  readonly #onlyPath: readonly string[] | undefined;
  readonly #sampleTimes = new Map<string, number[]>();

  /** With `onlyPath`, it shows no figure but one that is named there, and no samples. */
  constructor(call: Call, onlyPath?: readonly string[]) {
    this.#call = call;
    this.#onlyPath = onlyPath;
    if (onlyPath) return;
    const { clock, startedMs } = call.node.statistics.sampler;
    for (const family of Object.keys(FAMILIES)) {
      const ageSeconds = numberIn(call.query, `${family}_age`, 1);
      if (ageSeconds === undefined) continue;
      const stepMs = 1000 * (numberIn(call.query, `${family}_incr`, 1) ?? SAMPLE_MS / 1000);
      const length = Math.floor((1000 * ageSeconds) / stepMs) + 1;
      if (length > SAMPLES_MAX) throw badRequest(`${family}_age asks for more than ${SAMPLES_MAX} samples`);
      const newestMs = Math.floor(clock.nowMs() / stepMs) * stepMs;
      const times = Array.from({ length }, (_, index) => newestMs - index * stepMs);
      // Nothing is known of the time before the start, but the first reading stands for it.
      const firstMs = Math.floor(startedMs / SAMPLE_MS) * SAMPLE_MS;
      const known = times.filter((timeMs) => timeMs >= firstMs);
      this.#sampleTimes.set(family, known.length > 0 ? known : [firstMs]);
    }
  }

  lengths(figures: Figures): Fields {
    return this.#show("lengths", LENGTHS, figures);
  }

  traffic(kind: keyof typeof TRAFFIC, figures: Figures): Fields {
    return this.#show("msg_rates", TRAFFIC[kind], figures);
  }

  others(family: Family, places: Readonly<Record<string, number>>, figures: Figures): Fields {
    return this.#show(family, layoutOf(places), figures);
  }

  /** A rate runs from the last sample that is five seconds old up to this moment, so it does not lag. */
  #show(family: Family, layout: Layout, figures: Figures): Fields {
    const { clock, startedMs } = this.#call.node.statistics.sampler;
    const nowMs = clock.nowMs();
    const sinceMs = Math.max(startedMs, (Math.floor(nowMs / SAMPLE_MS) - 1) * SAMPLE_MS);
    const before = figures.at(sinceMs);
    const past = this.#sampleTimes
      .get(family)
      ?.filter((timestamp, index) => index === 0 || timestamp >= figures.knownFromMs)
      .map((timestamp) => ({ timestamp, reading: figures.at(timestamp) }));
    const only = this.#onlyPath;
    const fields: Fields = {};
    for (const { name, detailsName, places } of layout) {
      if (only && !only.includes(name) && !only.includes(detailsName)) continue;
      const value = valueIn(figures.now, places);
      const rate = perSecond(value - valueIn(before, places), nowMs - sinceMs);
      const samples = past?.map(({ timestamp, reading }) => ({ sample: valueIn(reading, places), timestamp }));
      fields[name] = value;
      fields[detailsName] = samples ? { rate, samples, ...averagesOf(samples) } : { rate };
    }
    return fields;
  }
}

type Sample = { readonly sample: number; readonly timestamp: number };

function averagesOf(samples: readonly Sample[]): Fields {
  const [newest, oldest] = [samples[0] as Sample, samples.at(-1) as Sample];
  return {
    avg: samples.reduce((sum, { sample }) => sum + sample, 0) / samples.length,
    avg_rate: perSecond(newest.sample - oldest.sample, newest.timestamp - oldest.timestamp),
  };
}
