import type { VNode } from "preact";
import type { Details } from "../api/shapes.ts";
import { levelsOf } from "./series.ts";

const WIDTH = 88;
const HEIGHT = 20;
const MARGIN = 2;
/** So that the few messages in flight through a healthy queue do not look like a backlog. */
const SCALE_MIN = 50;

export function Sparkline({ of }: { of: Details | undefined }): VNode {
  const [, levels] = levelsOf(of);
  const values = levels.length > 1 ? levels : [levels[0] ?? 0, levels[0] ?? 0];
  const peak = Math.max(...values);
  const yOf = (value: number): number => HEIGHT - MARGIN - (value / Math.max(peak, SCALE_MIN)) * (HEIGHT - 2 * MARGIN);
  const line = values.map((value, at) => `${(at * WIDTH) / (values.length - 1)},${yOf(value)}`).join(" ");
  return (
    <svg class={peak === 0 ? "sparkline flat" : "sparkline"} width={WIDTH} height={HEIGHT} aria-hidden="true">
      <polygon points={`0,${yOf(0)} ${line} ${WIDTH},${yOf(0)}`} />
      <polyline points={line} />
    </svg>
  );
}
