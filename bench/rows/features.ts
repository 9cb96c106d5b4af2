import { Field } from "../../src/message/field-value.ts";
import { fillAndDrain, steady } from "../load/measures.ts";
import { DUE, UNIQUE } from "../load/publishes.ts";
import { DURABLE, type Shape } from "../load/shape.ts";
import type { Row } from "../row.ts";

const DEPTH = 1_000_000;
const HOUR_MS = 3_600_000;
const TENANTS = 1000;
/** Messages that wait out a delay use up the window, which would then be what is measured. */
const WAITING_IN_FLIGHT = 30_000;

type Feature = Partial<Shape> & { readonly leveretOnly?: true; readonly deep?: Partial<Shape> };

const FEATURES: Record<string, Feature> = {
  plain: {},
  "message-ttl": { queueArguments: { "x-message-ttl": HOUR_MS } },
  expiration: { variants: 1000, properties: (variant) => ({ expiration: `${HOUR_MS + ((variant * 7919) % 1000)}` }) },
  "queue-expiry": { queueArguments: { "x-expires": HOUR_MS } },
  "max-length": { queueArguments: { "x-max-length": 2 * DEPTH } },
  "max-length-bytes": { queueArguments: { "x-max-length-bytes": 1000 * DEPTH, "x-overflow": "reject-publish" } },
  "dead-letter-rejected": { deadLetters: true, answer: "reject", copies: 2 },
  "dead-letter-expired": { deadLetters: true, queueArguments: { "x-message-ttl": 1 } },
  "dead-letter-overflow": { deadLetters: true, queueArguments: { "x-max-length": 0 } },
  priority: {
    queueArguments: { "x-max-priority": 9 },
    variants: 10,
    properties: (variant) => ({ priority: (variant * 7) % 10 }),
  },
  "consumer-priority": { consumers: 4, consumerArguments: { "x-priority": 5 } },
  "single-active-consumer": { consumers: 4, queueArguments: { "x-single-active-consumer": true } },
  "consumer-timeout": { queueArguments: { "x-consumer-timeout": HOUR_MS } },
  "alternate-exchange": { exchange: { type: "fanout", isAlternate: true } },
  bcc: {
    exchange: { type: "direct", binding: () => ({ key: "copy" }) },
    properties: () => ({ headers: { BCC: Field.array([Field.string("copy")]) } }),
  },
  quorum: { queueArguments: { "x-queue-type": "quorum" } },
  "delivery-limit": {
    queueArguments: { "x-queue-type": "quorum", "x-delivery-limit": 5 },
    answer: "requeue",
    copies: 2,
  },
  stream: { queueArguments: { "x-queue-type": "stream" }, consumerArguments: { "x-stream-offset": "first" } },
  "consistent-hash": {
    queues: 4,
    exchange: { type: "x-consistent-hash", binding: () => ({ key: "1" }), routingKey: () => UNIQUE },
  },
  "modulus-hash": { leveretOnly: true, queues: 4, exchange: { type: "x-modulus-hash", routingKey: () => UNIQUE } },
  "delayed-exchange": {
    leveretOnly: true,
    inFlight: WAITING_IN_FLIGHT,
    exchange: { type: "x-delayed-message", arguments: { "x-delayed-type": "fanout" } },
    properties: () => ({ headers: { "x-delay": 5 } }),
    deep: { properties: () => ({ headers: { "x-delay": 1000 } }) },
  },
  schedule: {
    leveretOnly: true,
    inFlight: WAITING_IN_FLIGHT,
    properties: () => ({ headers: { "x-deliver-at": DUE } }),
    // Due in another order than they were published in.
    dueAt: (heldUntilMs) => (heldUntilMs || Date.now()) + 1 + Math.floor(Math.random() * 8),
  },
  retry: {
    leveretOnly: true,
    queueArguments: { "x-delayed-retry-type": "all", "x-delayed-retry-min": 5 },
    answer: "requeue",
    copies: 2,
  },
  groups: {
    leveretOnly: true,
    queueArguments: { "x-group-header": "tenant" },
    variants: TENANTS,
    properties: (variant) => ({ headers: { tenant: `tenant-${variant}` } }),
  },
  deduplication: {
    leveretOnly: true,
    queueArguments: { "x-message-deduplication": true },
    properties: () => ({ headers: { "x-deduplication-header": `order-${UNIQUE}` } }),
  },
};

/** Each feature on persistent, confirmed, acked messages: in a steady flow, and with a million queued and drained. */
export const FEATURE_ROWS: Row[] = Object.entries(FEATURES).flatMap(([name, { leveretOnly, deep, ...shape }]) => {
  const row = (group: string, measure: Row["measure"]): Row => {
    return {
      name: `${group}/${name}`,
      leveretOnly,
      baseline: name === "plain" ? undefined : `${group}/plain`,
      measure,
    };
  };
  return [
    row("shallow", steady({ ...DURABLE, ...shape })),
    row("deep", fillAndDrain({ ...DURABLE, ...shape, ...deep }, DEPTH)),
  ];
});
