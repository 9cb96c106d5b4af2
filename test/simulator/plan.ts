import type { ExchangeDeclaration, QueueDeclaration } from "../../src/broker/definitions.ts";
import type { Budgets } from "../../src/storage/budgets.ts";
import { GROUP_HEADER, tableOf } from "./letters.ts";
import type { Random } from "./random.ts";

const KIB = 1024;

export interface Deduplication {
  readonly cacheSize: number;
  readonly ttlMs?: number;
}

export interface QueueSpec {
  readonly name: string;
  readonly type: "classic" | "quorum" | "stream";
  readonly isDurable: boolean;
  readonly ttlMs?: number;
  readonly maxLength?: number;
  readonly maxBytes?: number;
  readonly maxAgeMs?: number;
  readonly overflow?: "drop-head" | "reject-publish" | "reject-publish-dlx";
  /** Always a later queue, so there are no cycles. */
  readonly deadLetterTo?: string;
  readonly isAtLeastOnce?: boolean;
  readonly maxPriority?: number;
  readonly deliveryLimit?: number;
  readonly retry?: { readonly type: "all" | "failed" | "returned"; readonly minMs: number };
  readonly isGrouped?: boolean;
  readonly deduplication?: Deduplication;
}

/** Each is a durable fanout. */
export interface ExchangeSpec {
  readonly name: string;
  readonly delays?: boolean;
  readonly deduplication?: Deduplication;
  readonly alternate?: string;
}

/** What is fixed for one seed. Each leaves out some features and faults, so that the others get to go deep. */
export interface Plan {
  readonly budgets: Budgets;
  readonly queues: readonly QueueSpec[];
  readonly exchanges: readonly ExchangeSpec[];
  /** How likely a queue or a message is to use each feature. */
  readonly featureShare: number;
  readonly transientShare: number;
  readonly largeShare: number;
  readonly hasBitRot: boolean;
  readonly hasOperator: boolean;
}

function chooseDeduplication(random: Random): Deduplication {
  return { cacheSize: random.pick([3, 1000]), ttlMs: random.pick([undefined, 2000]) };
}

/** Chooses anew what can change on a live queue. Dead letters go only to `later` queues, so never in a cycle. */
export function chooseArguments(random: Random, spec: QueueSpec, later: readonly string[], share: number): QueueSpec {
  const maybe = <Value>(...values: Value[]) => random.maybe(share, values);
  if (spec.type === "stream") return { ...spec, maxBytes: maybe(8 * KIB), maxAgeMs: maybe(3000) };
  const isClassic = spec.type === "classic";
  const deadLetterTo = random.maybe(2 * share, later);
  return {
    ...spec,
    deadLetterTo,
    isAtLeastOnce: deadLetterTo !== undefined && random.chance(0.5),
    ttlMs: maybe(0, 40, 3000, 3000),
    maxLength: maybe(1, 8, 40),
    maxBytes: maybe(undefined, 8 * KIB),
    overflow: random.pick(["drop-head", "reject-publish", isClassic ? "reject-publish-dlx" : "drop-head"] as const),
    deliveryLimit: maybe(0, 2) ?? (isClassic ? undefined : 20),
    retry: maybe({ type: random.pick(["all", "failed", "returned"] as const), minMs: random.pick([5, 400]) }),
  };
}

function chooseQueue(random: Random, name: string, later: readonly string[], share: number): QueueSpec {
  const type = random.maybe(share, ["quorum", "quorum", "stream"] as const) ?? "classic";
  if (type === "stream") return chooseArguments(random, { name, type, isDurable: true }, later, share);
  const fixed: QueueSpec = {
    name,
    type,
    isDurable: type === "quorum" || random.chance(0.85),
    maxPriority: type === "classic" ? random.maybe(share, [2, 9]) : undefined,
    isGrouped: random.maybe(share, [true]),
    deduplication: random.maybe(share, [chooseDeduplication(random)]),
  };
  return chooseArguments(random, fixed, later, share);
}

export function choosePlan(random: Random): Plan {
  const featureShare = random.pick([0, 0.1, 0.25, 0.4]);
  const names = Array.from({ length: random.between(1, 4) }, (_, index) => `q${index}`);
  const gates = [
    { name: "later", delays: true },
    { name: "once", deduplication: chooseDeduplication(random), alternate: "all" },
  ];
  const queues = names.map((name, index) => chooseQueue(random, name, names.slice(index + 1), featureShare));
  return {
    budgets: {
      memoryBytes: random.pick([2, 8, 32, 256]) * KIB,
      journalBytes: random.pick([12, 32, 32, 128, 128, 400]) * KIB,
      cacheBytes: random.pick([1, 8, 64]) * KIB,
      segmentSlots: random.pick([2, 8, 64]),
      chunkFileBytes: random.pick([4, 1024, 1024]) * KIB,
    },
    queues,
    exchanges: [{ name: "all" }, ...gates.filter(() => random.chance(2 * featureShare))],
    featureShare,
    transientShare: random.pick([0, 0.2, 0.6]),
    largeShare: random.pick([0, 0, 0.04]),
    hasBitRot: random.chance(0.2),
    hasOperator: random.chance(0.5),
  };
}

function deduplicationArguments(deduplication: Deduplication | undefined) {
  const { cacheSize, ttlMs } = deduplication ?? {};
  return { "x-message-deduplication": deduplication && true, "x-cache-size": cacheSize, "x-cache-ttl": ttlMs };
}

/** The broker ignores `incarnation`, which tells a queue from a deleted one of the same name. */
export function queueDeclaration(spec: QueueSpec, incarnation: number): QueueDeclaration {
  const table = tableOf({
    incarnation,
    "x-queue-type": spec.type,
    "x-message-ttl": spec.ttlMs,
    "x-max-length": spec.maxLength,
    "x-max-length-bytes": spec.maxBytes,
    "x-max-age": spec.maxAgeMs && `${spec.maxAgeMs / 1000}s`,
    "x-overflow": spec.overflow,
    "x-dead-letter-exchange": spec.deadLetterTo && "",
    "x-dead-letter-routing-key": spec.deadLetterTo,
    "x-dead-letter-strategy": spec.isAtLeastOnce ? "at-least-once" : undefined,
    "x-max-priority": spec.maxPriority,
    "x-delivery-limit": spec.deliveryLimit,
    "x-delayed-retry-type": spec.retry?.type,
    "x-delayed-retry-min": spec.retry?.minMs,
    "x-group-header": spec.isGrouped && GROUP_HEADER,
    ...deduplicationArguments(spec.deduplication),
  });
  return { name: spec.name, durable: spec.isDurable, exclusive: false, autoDelete: false, arguments: table };
}

export function exchangeDeclaration(spec: ExchangeSpec, incarnation: number): ExchangeDeclaration {
  const { name, delays, deduplication, alternate } = spec;
  const table = tableOf({
    incarnation,
    "x-delayed-type": delays && "fanout",
    "alternate-exchange": alternate,
    ...deduplicationArguments(deduplication),
  });
  const type = delays ? "x-delayed-message" : "fanout";
  return { name, type, durable: true, autoDelete: false, internal: false, arguments: table };
}
