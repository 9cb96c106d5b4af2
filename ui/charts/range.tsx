import type { VNode } from "preact";
import type { Query } from "../api/paths.ts";
import { Switch, useChoice } from "../components/page.tsx";

const LABELS = { "5m": "5 min", "1h": "1 hour", "1d": "1 day" } as const;
const RANGES = {
  "5m": { seconds: 300, stepSeconds: 5 },
  "1h": { seconds: 3600, stepSeconds: 60 },
  "1d": { seconds: 86_400, stepSeconds: 600 },
} as const;

type History = "lengths" | "msg_rates" | "data_rates" | "node_stats";

const useRange = (): (typeof RANGES)[keyof typeof RANGES] => RANGES[useChoice("range", LABELS)];

/** The parameters that ask the API for samples over the chosen range. */
export function useHistoryQuery(...histories: readonly History[]): Query {
  const { seconds, stepSeconds } = useRange();
  return Object.fromEntries(
    histories.flatMap((history) => [
      [`${history}_age`, seconds],
      [`${history}_incr`, stepSeconds],
    ]),
  );
}

export function RangeSwitch(): VNode {
  return <Switch look="segments" label="Range of the charts" parameter="range" choices={LABELS} />;
}
