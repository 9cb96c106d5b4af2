import { setTimeout as sleep } from "node:timers/promises";
import { Flow } from "../load/flow.ts";
import { fillAndDrain } from "../load/measures.ts";
import { DUE, UNIQUE } from "../load/publishes.ts";
import { Request, uniqueName } from "../load/requests.ts";
import { ACKED, DURABLE, type Shape } from "../load/shape.ts";
import { WireClient } from "../load/wire-client.ts";
import type { LocalBroker } from "../local-broker.ts";
import { topicShape } from "../rows/core.ts";
import { descriptorCount, diskMiB, type Figures, residentMiB, type Trial } from "./trial.ts";

const MINUTES = 20;
const PERIODS = 4;
const TICK_MS = 20;
const PUBLISHES_PER_TICK = 100;

/** These keep their connections and queues from start to end. */
const STEADY: readonly Shape[] = [
  { ...DURABLE, bodyBytes: 1024, queues: 20, channels: 4 },
  { ...DURABLE, deadLetters: true, answer: "reject", copies: 2 },
  {
    ...DURABLE,
    answer: "requeue",
    copies: 2,
    queueArguments: { "x-delayed-retry-type": "all", "x-delayed-retry-min": 50 },
  },
  { ...DURABLE, properties: () => ({ headers: { "x-deliver-at": DUE } }), dueAt: () => Date.now() + 500 },
  {
    ...DURABLE,
    queueArguments: {
      "x-group-header": "x-deduplication-header",
      "x-message-deduplication": true,
      "x-cache-size": 100_000,
    },
    properties: () => ({ headers: { "x-deduplication-header": UNIQUE } }),
  },
  {
    ...DURABLE,
    queueArguments: { "x-queue-type": "stream", "x-max-length-bytes": 20_000_000 },
    consumerArguments: { "x-stream-offset": "first" },
  },
  topicShape(500),
];

/** A client that declares, binds and consumes, and then vanishes. */
async function visit({ url }: LocalBroker): Promise<void> {
  const [client, queue] = [await WireClient.open(url), uniqueName()];
  await client.call(1, Request.declareQueue(queue, { "x-expires": 1000 }));
  await client.call(1, Request.binding("queue.bind", queue, "amq.topic", `${queue}.#`));
  await client.call(1, Request.consume(queue, "c", false));
  client.drop();
}

async function monitor({ httpUrl }: LocalBroker): Promise<void> {
  const { origin, username, password } = new URL(httpUrl);
  const headers = { authorization: `Basic ${btoa(`${username}:${password}`)}` };
  for (const path of ["/api/overview", "/api/queues", "/api/connections", "/metrics"]) {
    const response = await fetch(origin + path, { headers });
    if (!response.ok) throw new Error(`${path} answered ${response.status}`);
    await response.arrayBuffer();
  }
}

/** The median of each gauge in each period. */
function summarize(samples: readonly Figures[]): Figures {
  const figures: Figures = {};
  for (const gauge of Object.keys(samples[0] ?? {})) {
    for (let period = 0; period < PERIODS; period++) {
      const values = samples
        .slice((period * samples.length) / PERIODS, ((period + 1) * samples.length) / PERIODS)
        .map((sample) => sample[gauge] as number)
        .sort((a, b) => a - b);
      figures[`to minute ${((period + 1) * MINUTES) / PERIODS} ${gauge}`] = values[values.length >> 1] as number;
    }
  }
  return figures;
}

async function soak(broker: LocalBroker): Promise<Figures> {
  const endMs = performance.now() + MINUTES * 60_000;
  const every = async (pauseMs: number, work: () => unknown): Promise<void> => {
    for (; performance.now() < endMs; await sleep(pauseMs)) await work();
  };
  const flows = await Promise.all(STEADY.map((shape) => Flow.open(broker, shape)));
  for (const flow of flows) await flow.startConsumers();
  const samples: Figures[] = [];

  await Promise.all([
    ...flows.map((flow) => every(TICK_MS, () => flow.publishUpTo(flow.published + PUBLISHES_PER_TICK))),
    every(15_000, () => fillAndDrain(DURABLE, 300_000)(broker, 0)),
    every(15_000, () => fillAndDrain({ ...ACKED, bodyBytes: 1_000_000, confirms: 8, prefetch: 8 }, 100)(broker, 0)),
    every(TICK_MS, () => visit(broker)),
    every(1000, () => monitor(broker)),
    every(1000, () =>
      samples.push({ MiB: residentMiB(broker), descriptors: descriptorCount(broker), "disk MiB": diskMiB(broker) }),
    ),
  ]);
  for (const flow of flows) await flow.drain();
  return { deliveries: flows.reduce((sum, flow) => sum + flow.delivered, 0), ...summarize(samples) };
}

export const SOAK_TRIALS: Record<string, Trial> = { [`soak/${MINUTES}-minutes`]: soak };
