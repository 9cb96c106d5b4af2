import { setTimeout as sleep } from "node:timers/promises";
import type { Measurement, Row, Target } from "../row.ts";
import { Flow } from "./flow.ts";
import type { Shape } from "./shape.ts";

const WARM_UP_MS = 1000;
/** How long messages with a due time are held back in a fill, per million. */
const HOLD_MS_PER_MILLION = 5000;

type Measure = Row["measure"];

async function withFlow(target: Target, shape: Shape, run: (flow: Flow) => Promise<Measurement>): Promise<Measurement> {
  const flow = await Flow.open(target, shape);
  const measurement = await run(flow);
  await flow.close();
  return measurement;
}

export async function fill(flow: Flow, count: number): Promise<void> {
  flow.inFlight = Infinity;
  flow.publishUpTo(count);
  await flow.until(() => flow.confirmed === count);
}

/** Deliveries per second in a steady flow, after a warm-up. With a `backlog`, that many are queued all along. */
export function steady(shape: Shape, backlog = 0): Measure {
  return (target, seconds) =>
    withFlow(target, shape, async (flow) => {
      if (backlog > 0) await fill(flow, backlog);
      flow.inFlight = shape.inFlight + backlog;
      await flow.startConsumers();
      flow.publishUpTo(Infinity);
      await sleep(WARM_UP_MS);
      const [beganMs, before] = [performance.now(), flow.delivered];
      flow.latenciesMs = [];
      await sleep(seconds * 1000);
      const perSecond = ((flow.delivered - before) * 1000) / (performance.now() - beganMs);
      const latencies = Float64Array.from(flow.latenciesMs).sort();
      await flow.drain();
      if (backlog > 0 || latencies.length === 0) return { perSecond };
      return {
        perSecond,
        p50Ms: latencies[latencies.length >> 1],
        p99Ms: latencies[Math.floor(latencies.length * 0.99)],
      };
    });
}

/** Fills the queues with no consumer, then drains them. The rate is over both, less any wait for due times. */
export function fillAndDrain(shape: Shape, count: number): Measure {
  return (target) =>
    withFlow(target, shape, async (flow) => {
      flow.heldUntilMs = shape.dueAt ? Date.now() + (HOLD_MS_PER_MILLION * count) / 1e6 : 0;
      const fillBeganMs = performance.now();
      await fill(flow, count);
      const fillMs = performance.now() - fillBeganMs;
      await sleep(Math.max(0, flow.heldUntilMs - Date.now()));
      const drainBeganMs = performance.now();
      await flow.startConsumers();
      await flow.drain();
      return { perSecond: (flow.delivered * 1000) / (fillMs + performance.now() - drainBeganMs) };
    });
}

/** Operations per second, when each of `steps` is repeated one after another, all at once. A step returns how many it did. */
export async function repeat(steps: readonly (() => Promise<number>)[], seconds: number): Promise<Measurement> {
  const fromMs = performance.now() + WARM_UP_MS / 2;
  const untilMs = fromMs + seconds * 1000;
  let done = 0;
  await Promise.all(
    steps.map(async (step) => {
      while (performance.now() < untilMs) {
        const count = await step();
        if (performance.now() > fromMs) done += count;
      }
    }),
  );
  return { perSecond: (done * 1000) / (performance.now() - fromMs) };
}
