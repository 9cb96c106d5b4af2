import { steady } from "../load/measures.ts";
import { UNIQUE } from "../load/publishes.ts";
import { ACKED, AUTO_ACKED, DURABLE, type Shape } from "../load/shape.ts";
import { times } from "../load/topology.ts";
import { startTlsBroker } from "../local-broker.ts";
import type { Row, Target } from "../row.ts";
import { topicShape } from "./core.ts";

const LARGE: Shape = { ...DURABLE, confirms: 100, prefetch: 100, inFlight: 200 };

/** A row at a usual size, and one at ten times that. */
export function atTwoSizes(
  name: string,
  size: number,
  measureAt: (size: number) => Row["measure"],
  unit?: string,
): Row[] {
  return [size, 10 * size].map((each) => ({ name: `wide/${name}-${each}`, unit, measure: measureAt(each) }));
}

function richHeaders(count: number): Shape {
  const headers = Object.fromEntries(
    times(count, (index) => [`header-${index}`, index % 2 ? index : `value of header ${index}`]),
  );
  const properties = {
    contentType: "application/json",
    headers,
    correlationId: UNIQUE,
    messageId: "8f14e45f-ceea-467f",
    type: "order.created",
    appId: "shop",
  };
  return { ...ACKED, properties: () => properties };
}

function uniqueKeys(bindings: number): Shape {
  const shape = topicShape(bindings);
  const routingKey = (variant: number): string => `app.${variant}.event.${UNIQUE}`;
  return { ...shape, exchange: shape.exchange && { ...shape.exchange, routingKey } };
}

function headersExchange(bindings: number): Shape {
  const headersOf = (index: number): Record<string, string> => ({
    region: `region-${index % 10}`,
    customer: `customer-${index}`,
  });
  const exchange = { type: "headers", bindings, binding: (index: number) => ({ arguments: headersOf(index) }) };
  return {
    ...AUTO_ACKED,
    inFlight: 1000,
    queues: 10,
    variants: bindings,
    exchange,
    properties: (variant) => ({ headers: headersOf(variant) }),
  };
}

function over(urlOf: (target: Target) => string): (bodyBytes: number) => Row["measure"] {
  return (bodyBytes) => (target, seconds) =>
    steady({ ...DURABLE, bodyBytes })({ ...target, url: urlOf(target) }, seconds);
}

const overTls = over(({ tlsUrl }) => tlsUrl as string);
// RabbitMQ has no AMQP 0-9-1 over WebSocket, so it gets plain TCP.
const overWebSocket = over(({ name, url, httpUrl }) => (name === "peer" ? url : httpUrl.replace("http", "ws")));

export const WIDE_ROWS: Row[] = [
  ...atTwoSizes("rich-headers", 10, (count) => steady(richHeaders(count))),
  ...atTwoSizes("unique-keys-bindings", 500, (count) => steady(uniqueKeys(count))),
  ...atTwoSizes("headers-bindings", 1000, (count) => steady(headersExchange(count))),
  ...atTwoSizes("channels", 100, (channels) => steady({ ...DURABLE, channels, queues: 10 })),
  ...atTwoSizes("reversed-acks-prefetch", 1000, (prefetch) => steady({ ...DURABLE, prefetch, answer: "ack-reversed" })),
  ...atTwoSizes("requeues-prefetch", 1000, (prefetch) =>
    steady({ ...DURABLE, prefetch, answer: "requeue", copies: 2, inFlight: 4 * prefetch }),
  ),
  ...atTwoSizes("queues", 1000, (queues) => steady({ ...DURABLE, queues, consumers: 10 })),
  ...atTwoSizes("connections", 1000, (count) =>
    steady({ ...ACKED, queues: 500, publishers: count / 2, consumers: count / 2, inFlight: 5000 }),
  ),
  ...atTwoSizes("standing-backlog", 100_000, (backlog) => steady(DURABLE, backlog)),
  ...atTwoSizes("tls-body-bytes", 200, overTls).map((row) => ({ ...row, needsTls: true, start: startTlsBroker })),
  ...atTwoSizes("websocket-body-bytes", 200, overWebSocket),
  ...atTwoSizes("durable-body-bytes", 20_000, (bodyBytes) => steady({ ...LARGE, bodyBytes })),
  ...atTwoSizes("synced-body-bytes", 20_000, (bodyBytes) =>
    steady({ ...LARGE, bodyBytes, peerQueueArguments: { "x-queue-type": "quorum" } }),
  ),
];
