import { steady } from "../load/measures.ts";
import { ACKED, AUTO_ACKED, DURABLE, type Shape } from "../load/shape.ts";
import type { Row } from "../row.ts";

const KIB = 1024;

// RabbitMQ's classic queues confirm without syncing. Its quorum queues make the promise that Leveret makes.
const SYNCED: Shape = { ...DURABLE, bodyBytes: KIB, peerQueueArguments: { "x-queue-type": "quorum" } };

export function topicShape(bindings: number): Shape {
  const exchange = {
    type: "topic",
    bindings,
    binding: (index: number) => ({ key: index % 2 ? `app.${index}.*.#` : `*.${index}.event.*` }),
    routingKey: (variant: number) => `app.${variant}.event.created`,
  };
  return { ...AUTO_ACKED, queues: 10, consumers: 2, variants: bindings, exchange };
}

const SHAPES: Record<string, Shape> = {
  small: { ...AUTO_ACKED, bodyBytes: 16, inFlight: 50_000 },
  "acked-1k": { ...ACKED, bodyBytes: KIB },
  "durable-1k": { ...DURABLE, bodyBytes: KIB },
  "synced-1k": SYNCED,
  "synced-one": { ...SYNCED, confirms: 1 },
  "synced-100-queues": { ...SYNCED, queues: 100, publishers: 10, consumers: 10, confirms: 100 },
  "fanout-20": {
    ...DURABLE,
    queues: 20,
    consumers: 20,
    copies: 20,
    variants: 1,
    inFlight: 50_000,
    exchange: { type: "fanout" },
  },
  "topic-5000": topicShape(5000),
  "prefetch-1": { ...ACKED, prefetch: 1, consumers: 16, inFlight: 1000 },
  "connections-1000": { ...ACKED, queues: 500, publishers: 500, consumers: 500, inFlight: 5000 },
  "large-1m": { ...ACKED, bodyBytes: KIB * KIB, prefetch: 16, inFlight: 32 },
  "latency-at-30000": { ...ACKED, rate: 30_000 },
};

export const CORE_ROWS: Row[] = Object.entries(SHAPES).map(([name, shape]) => ({
  name: `core/${name}`,
  measure: steady(shape),
}));
