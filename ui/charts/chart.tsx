import type { VNode } from "preact";
import { useContext, useEffect, useRef, useState } from "preact/hooks";
import Plot from "uplot";
import { ThemeContext } from "../app/theme.ts";
import { formatByteRate, formatBytes, formatCompact, formatCount, formatRate } from "../format.ts";
import type { Points } from "./series.ts";

const HEIGHT = 150;
const SPAN_MIN_SECONDS = 60;
const BINARY_STEPS = Array.from({ length: 51 }, (_, power) => 2 ** power);
const WHOLE_STEPS = Array.from({ length: 15 }, (_, power) => [1, 2, 5].map((digit) => digit * 10 ** power)).flat();
const CLOCK = new Intl.DateTimeFormat(undefined, { timeStyle: "short", hourCycle: "h23" });
const CLOCK_WITH_SECONDS = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" });

const UNITS = {
  count: { format: formatCount, tick: formatCompact, steps: WHOLE_STEPS, axisWidth: 48 },
  rate: { format: formatRate, tick: formatCompact, steps: [0.5, ...WHOLE_STEPS], axisWidth: 48 },
  bytes: { format: formatBytes, tick: formatBytes, steps: BINARY_STEPS, axisWidth: 66 },
  byteRate: { format: formatByteRate, tick: formatBytes, steps: BINARY_STEPS, axisWidth: 66 },
};

export interface Line {
  readonly label: string;
  readonly colour: "teal" | "blue" | "violet" | "amber" | "red";
  /** For a line that usually lies on top of another. */
  readonly isDashed?: boolean;
  readonly points: Points;
  readonly now: number | undefined;
}

interface ChartProps {
  readonly title: string;
  readonly note?: string;
  readonly unit: keyof typeof UNITS;
  readonly lines: readonly Line[];
}

/** As long as the history is, so that a broker that has just started does not show a sliver. */
function spanOf(times: ArrayLike<number>): [number, number] {
  const last = times[times.length - 1] ?? Date.now() / 1000;
  return [Math.min(times[0] ?? last, last - SPAN_MIN_SECONDS), last];
}

function optionsFor(element: HTMLElement, { unit, lines }: ChartProps): Plot.Options {
  const style = getComputedStyle(element);
  const colour = (name: string): string => style.getPropertyValue(`--${name}`);
  const axis = { stroke: colour("muted"), font: `11px ${style.fontFamily}`, ticks: { show: false } };
  const { tick, steps, axisWidth } = UNITS[unit];
  return {
    width: element.clientWidth,
    height: HEIGHT,
    padding: [8, 16, 0, 0],
    legend: { show: false },
    cursor: { y: false, drag: { x: false, y: false } },
    scales: {
      x: { range: ({ data: [times] }) => spanOf(times) },
      y: { range: (_plot, _least, most) => [0, Math.max((most ?? 0) * 1.1, 1)] },
    },
    axes: [
      {
        ...axis,
        size: 26,
        space: 64,
        incrs: [15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 14_400, 21_600, 43_200],
        grid: { show: false },
        values: (_plot, times, _axis, _space, step) =>
          times.map((time) => (step < 60 ? CLOCK_WITH_SECONDS : CLOCK).format(time * 1000)),
      },
      {
        ...axis,
        size: axisWidth,
        space: 26,
        incrs: steps,
        grid: { stroke: colour("line"), width: 1 },
        values: (_plot, values) => values.map(tick),
      },
    ],
    series: [
      {},
      ...lines.map((line) => ({
        stroke: colour(line.colour),
        fill: line.isDashed ? undefined : `${colour(line.colour)}12`,
        dash: line.isDashed ? [4 * devicePixelRatio, 4 * devicePixelRatio] : undefined,
        width: 1.5,
        points: { show: false },
      })),
    ],
  };
}

/** The legend gives the values now, or those under the pointer. */
export function Chart(props: ChartProps): VNode {
  const { title, note, unit, lines } = props;
  const theme = useContext(ThemeContext);
  const canvas = useRef<HTMLDivElement>(null);
  const plot = useRef<Plot | undefined>(undefined);
  const [pointedAt, setPointedAt] = useState<number | null>(null);
  const data = Plot.join(lines.map(({ points }) => points));

  useEffect(() => {
    const element = canvas.current as HTMLDivElement;
    const hooks = { setCursor: [({ cursor }: Plot) => setPointedAt(cursor.idx ?? null)] };
    const created = new Plot({ ...optionsFor(element, props), hooks }, data, element);
    const resizes = new ResizeObserver(() => created.setSize({ width: element.clientWidth, height: HEIGHT }));
    resizes.observe(element);
    plot.current = created;
    return () => {
      resizes.disconnect();
      created.destroy();
    };
  }, [theme]);
  useEffect(() => plot.current?.setData(data), [lines]);

  const pointedTime = pointedAt === null ? undefined : data[0][pointedAt];
  return (
    <section class="card chart" aria-label={title}>
      <header>
        <h2>{title}</h2>
        <span class="hint">{pointedTime === undefined ? note : CLOCK_WITH_SECONDS.format(pointedTime * 1000)}</span>
      </header>
      <dl class="legend">
        {lines.map(({ label, colour, now }, at) => (
          <div key={label} class={colour}>
            <dt>{label}</dt>
            <dd>{UNITS[unit].format((pointedAt === null ? now : data[at + 1]?.[pointedAt]) ?? 0)}</dd>
          </div>
        ))}
      </dl>
      <div class="plot" ref={canvas} />
    </section>
  );
}
