import type { Details } from "../api/shapes.ts";

/** Times in seconds, oldest first, and the value at each. */
export type Points = [times: number[], values: number[]];

export function levelsOf(details: Details | undefined): Points {
  const samples = details?.samples?.toReversed() ?? [];
  return [samples.map(({ timestamp }) => timestamp / 1000), samples.map(({ sample }) => sample)];
}

/** Turns the samples of a counter into how fast it rose between each and the one before. */
export function ratesOf(details: Details | undefined): Points {
  const [times, counts] = levelsOf(details);
  const rise = (values: number[], at: number): number => (values[at + 1] as number) - (values[at] as number);
  const ends = times.slice(1);
  return [ends, ends.map((_, at) => Math.max(0, rise(counts, at) / rise(times, at)))];
}
