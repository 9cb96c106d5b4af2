import { type ByteString, toText } from "../../message/block.ts";
import { preconditionFailed } from "../../message/errors.ts";
import { type FieldTable, stringOf } from "../../message/field-value.ts";
import { Arguments, DURATION_MAX_MS, parseInterval } from "../arguments.ts";
import type { QueueDeclaration } from "../definitions.ts";
import { type DeduplicationSettings, readDeduplication } from "./deduplicator.ts";
import { type RetrySettings, readRetry } from "./retry.ts";

const QUEUE_TYPES = ["classic", "quorum", "stream"] as const;
const QUORUM_DELIVERY_LIMIT = 20;

export type QueueType = (typeof QUEUE_TYPES)[number];

export interface DeadLetterSettings {
  readonly exchange: ByteString;
  readonly routingKey: ByteString | undefined;
  readonly atLeastOnce: boolean;
}

/** A queue's arguments, checked. Infinity stands for no limit. */
export interface QueueSettings {
  readonly type: QueueType;
  readonly expiresMs: number;
  readonly messageTtlMs: number;
  readonly maxLength: number;
  readonly maxLengthBytes: number;
  readonly overflow: "drop-head" | "reject-publish" | "reject-publish-dlx";
  readonly deadLetter: DeadLetterSettings | undefined;
  readonly maxPriority: number;
  readonly singleActiveConsumer: boolean;
  readonly consumerTimeoutMs: number;
  readonly deliveryLimit: number;
  /** Nobody asked for the limit: it comes with the queue's type. */
  readonly isDeliveryLimitImplied: boolean;
  readonly retry: RetrySettings | undefined;
  readonly groupHeader: ByteString | undefined;
  readonly deduplication: DeduplicationSettings | undefined;
  readonly maxAgeMs: number;
  readonly segmentBytes: number | undefined;
}

const EVERY_TYPE = ["x-max-length-bytes", "x-queue-leader-locator"];
const ALL_BUT_STREAMS = [
  ...EVERY_TYPE,
  "x-expires",
  "x-message-ttl",
  "x-dead-letter-exchange",
  "x-dead-letter-routing-key",
  "x-dead-letter-strategy",
  "x-max-length",
  "x-overflow",
  "x-single-active-consumer",
  "x-delivery-limit",
  "x-delayed-retry-type",
  "x-delayed-retry-min",
  "x-delayed-retry-max",
  "x-delayed-retry-multiplier",
  "x-group-header",
  "x-message-deduplication",
  "x-cache-size",
  "x-cache-ttl",
];

/** The arguments of each type. A redeclare must repeat them, and another type's are refused. */
export const ARGUMENTS_OF: Readonly<Record<QueueType, readonly string[]>> = {
  classic: [...ALL_BUT_STREAMS, "x-max-priority", "x-queue-mode", "x-queue-version", "x-queue-master-locator"],
  quorum: [...ALL_BUT_STREAMS, "x-max-in-memory-length", "x-max-in-memory-bytes", "x-quorum-initial-group-size"],
  stream: [...EVERY_TYPE, "x-max-age", "x-stream-max-segment-size-bytes", "x-initial-cluster-size"],
};

export function declaredType(table: FieldTable): string {
  return toText(stringOf(table.get("x-queue-type")) ?? "classic");
}

/** Refuses an argument that means something elsewhere, but not for this type of queue. */
export function refuseForeign(args: Arguments, type: QueueType, names: readonly string[]): void {
  const name = names.find((candidate) => args.table.has(candidate));
  if (name) throw preconditionFailed(`invalid arg '${name}' for ${args.subject} of queue type rabbit_${type}_queue`);
}

function readDeadLetter(args: Arguments): DeadLetterSettings | undefined {
  const exchange = args.exchangeName("x-dead-letter-exchange");
  const routingKey = args.shortString("x-dead-letter-routing-key");
  const strategy = args.oneOf("x-dead-letter-strategy", ["at-most-once", "at-least-once"], "invalid_dlx_strategy");
  if (exchange !== undefined) return { exchange, routingKey, atLeastOnce: strategy === "at-least-once" };
  if (routingKey !== undefined) throw args.invalid("x-dead-letter-routing-key", "routing_key_but_no_dlx_defined");
  return undefined;
}

function readMaxAge(args: Arguments): number {
  const text = args.shortString("x-max-age");
  const ageMs = text === undefined ? Infinity : parseInterval(text);
  if (ageMs === undefined) throw args.invalid("x-max-age", "invalid_max_age");
  return ageMs;
}

/** These tune RabbitMQ's storage and replicas, and mean nothing here. */
function checkIgnored(args: Arguments): void {
  args.oneOf("x-queue-mode", ["default", "lazy"]);
  args.integer("x-queue-version", 1, 2);
  args.oneOf("x-queue-leader-locator", ["client-local", "balanced", "random", "least-leaders"]);
  args.integer("x-max-in-memory-length", 0);
  args.integer("x-max-in-memory-bytes", 0);
  args.integer("x-quorum-initial-group-size", 1);
  args.integer("x-initial-cluster-size", 1);
  args.integer("x-stream-filter-size-bytes", 16, 255);
}

function checkReplicatedFlags({ autoDelete, exclusive, durable }: QueueDeclaration, label: string): void {
  const flag = (autoDelete && "auto-delete") || (exclusive && "exclusive-owner") || (!durable && "non-durable");
  if (flag) throw preconditionFailed(`invalid property '${flag}' for ${label}`);
}

export function readQueueSettings(declaration: QueueDeclaration, label: string): QueueSettings {
  const args = new Arguments(declaration.arguments, label);
  const unsupported = `"unsupported queue type '${declaredType(args.table)}'"`;
  const type = args.oneOf("x-queue-type", QUEUE_TYPES, unsupported) ?? "classic";
  const deliveryLimit = args.integer("x-delivery-limit", -Infinity) ?? (type === "quorum" ? QUORUM_DELIVERY_LIMIT : -1);
  const maxPriority = args.integer("x-max-priority", 0, 255);
  const settings: QueueSettings = {
    type,
    expiresMs: args.integer("x-expires", 1, DURATION_MAX_MS) ?? Infinity,
    messageTtlMs: args.integer("x-message-ttl", 0, DURATION_MAX_MS) ?? Infinity,
    maxLength: args.integer("x-max-length", 0) ?? Infinity,
    maxLengthBytes: args.integer("x-max-length-bytes", 0) ?? Infinity,
    overflow:
      args.oneOf("x-overflow", ["drop-head", "reject-publish", "reject-publish-dlx"], "invalid_overflow") ??
      "drop-head",
    deadLetter: readDeadLetter(args),
    maxPriority: maxPriority === undefined ? 0 : Math.max(1, maxPriority), // RabbitMQ reads 0 as 1.
    singleActiveConsumer: args.boolean("x-single-active-consumer"),
    consumerTimeoutMs: args.integer("x-consumer-timeout", 0) ?? Infinity,
    deliveryLimit: deliveryLimit < 0 ? Infinity : deliveryLimit,
    isDeliveryLimitImplied: !args.table.has("x-delivery-limit"),
    retry: readRetry(args),
    groupHeader: args.shortString("x-group-header"),
    deduplication: readDeduplication(args, false),
    maxAgeMs: readMaxAge(args),
    segmentBytes: args.integer("x-stream-max-segment-size-bytes", 0, 3_000_000_000),
  };
  checkIgnored(args);
  if (args.table.size > 0) {
    const own = ARGUMENTS_OF[type];
    refuseForeign(
      args,
      type,
      Object.values(ARGUMENTS_OF).flatMap((names) => names.filter((name) => !own.includes(name))),
    );
  }
  if (type !== "classic") checkReplicatedFlags(declaration, label);
  return settings;
}
