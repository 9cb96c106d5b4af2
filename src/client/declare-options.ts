import { assertKnown, shortText } from "./checks.ts";
import { GROUP_HEADER } from "./properties.ts";
import { encodeTable } from "./tables.ts";
import type { Table } from "./values.ts";

export type ExchangeType = "direct" | "fanout" | "topic" | "headers" | (string & {});

export interface ExchangeOptions {
  /** It survives a restart of the broker. Default: true. */
  readonly durable?: boolean | undefined;
  /** It is deleted when its last binding is. */
  readonly autoDelete?: boolean | undefined;
  /** Only other exchanges can send to it. */
  readonly internal?: boolean | undefined;
  /** Only check that it exists. */
  readonly passive?: boolean | undefined;
  /** Where messages go that match none of its bindings. */
  readonly alternateExchange?: string | undefined;
  readonly arguments?: Table | undefined;
}

export interface QueueOptions {
  /** It survives a restart of the broker. Default: true, unless it is exclusive. */
  readonly durable?: boolean | undefined;
  /** Only this connection can use it, and it goes when that closes. Default: true for a queue without a name. */
  readonly exclusive?: boolean | undefined;
  /** It is deleted when its last consumer is cancelled. */
  readonly autoDelete?: boolean | undefined;
  /** Only check that it exists, and count its messages. */
  readonly passive?: boolean | undefined;
  /** Default: classic. */
  readonly type?: "classic" | "quorum" | "stream" | undefined;
  /** A message expires once it has waited this long. */
  readonly messageTtlMs?: number | undefined;
  /** The queue is deleted once it has been unused this long. */
  readonly expiresMs?: number | undefined;
  readonly maxLength?: number | undefined;
  readonly maxLengthBytes?: number | undefined;
  /** What a full queue does. Default: drop-head. */
  readonly overflow?: "drop-head" | "reject-publish" | "reject-publish-dlx" | undefined;
  /** Where messages go that are rejected, expire, overflow or pass the delivery limit. */
  readonly deadLetter?: { readonly exchange: string; readonly routingKey?: string | undefined } | undefined;
  readonly maxPriority?: number | undefined;
  /** One consumer gets every message, and the others stand by. */
  readonly singleActiveConsumer?: boolean | undefined;
  /** A message that is not settled in this time is taken back, with the rest of its channel's. */
  readonly consumerTimeoutMs?: number | undefined;
  /** How often a message may be requeued. After that it is dead-lettered, or dropped if there is nowhere to go. */
  readonly deliveryLimit?: number | undefined;
  /** A requeued message waits `minMs`, and `multiplier` times as long (default: 2) each further time. */
  readonly retry?:
    | { readonly minMs: number; readonly maxMs?: number | undefined; readonly multiplier?: number | undefined }
    | undefined;
  /** Messages of one `group` are delivered in order, one at a time. Give `header` if another header names the group. */
  readonly groups?: boolean | { readonly header: string } | undefined;
  /** Drop a message whose `deduplicationId` is among the last `size` (default: a million), and came within `windowMs`. */
  readonly deduplication?:
    | boolean
    | { readonly windowMs?: number | undefined; readonly size?: number | undefined }
    | undefined;
  /** Further arguments, by their AMQP names. */
  readonly arguments?: Table | undefined;
}

export interface QueueStatus {
  readonly name: string;
  /** Messages that are ready to be delivered. */
  readonly messageCount: number;
  readonly consumerCount: number;
}

const SHARED_OPTIONS = ["durable", "autoDelete", "passive", "arguments"] as const;

const QUEUE_ARGUMENTS = {
  type: "x-queue-type",
  messageTtlMs: "x-message-ttl",
  expiresMs: "x-expires",
  maxLength: "x-max-length",
  maxLengthBytes: "x-max-length-bytes",
  overflow: "x-overflow",
  maxPriority: "x-max-priority",
  singleActiveConsumer: "x-single-active-consumer",
  consumerTimeoutMs: "x-consumer-timeout",
  deliveryLimit: "x-delivery-limit",
} as const;

const SIMPLE_QUEUE_OPTIONS = Object.keys(QUEUE_ARGUMENTS) as (keyof typeof QUEUE_ARGUMENTS)[];

const PLAIN_QUEUE_OPTIONS = [...SHARED_OPTIONS, "exclusive"] as const;
const QUEUE_OPTIONS = [
  ...PLAIN_QUEUE_OPTIONS,
  ...SIMPLE_QUEUE_OPTIONS,
  "deadLetter",
  "retry",
  "groups",
  "deduplication",
] as const;

/** The typed options win, where they are set. */
export function encodeArguments(given: Table | undefined, typed?: Table) {
  if (typed === undefined) return given === undefined ? [] : encodeTable("arguments", given);
  const set = Object.entries(typed).filter(([, value]) => value !== undefined);
  return encodeTable("arguments", set.length === 0 ? (given ?? {}) : { ...given, ...Object.fromEntries(set) });
}

export function randomName(prefix: string): string {
  const bytes = crypto.getRandomValues(new Uint8Array(16));
  return prefix + Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

export function exchangeDeclaration(name: string, type: ExchangeType, options: ExchangeOptions) {
  assertKnown(options, [...SHARED_OPTIONS, "internal", "alternateExchange"]);
  const { durable = true, autoDelete, internal, passive } = options;
  const args = encodeArguments(options.arguments, { "alternate-exchange": options.alternateExchange });
  return {
    name: shortText("the exchange's name", name),
    type: shortText("the exchange's type", type),
    durable,
    autoDelete,
    internal,
    passive,
    args,
  };
}

function featureArguments({ deadLetter, retry, groups, deduplication }: QueueOptions): Table {
  const cache = typeof deduplication === "object" ? deduplication : {};
  if (deadLetter) assertKnown(deadLetter, ["exchange", "routingKey"]);
  if (retry) assertKnown(retry, ["minMs", "maxMs", "multiplier"]);
  if (typeof groups === "object") assertKnown(groups, ["header"]);
  assertKnown(cache, ["windowMs", "size"]);
  return {
    "x-dead-letter-exchange": deadLetter && shortText("deadLetter.exchange", deadLetter.exchange),
    "x-dead-letter-routing-key": deadLetter?.routingKey,
    "x-delayed-retry-type": retry && "all",
    "x-delayed-retry-min": retry?.minMs,
    "x-delayed-retry-max": retry?.maxMs,
    "x-delayed-retry-multiplier": retry && (retry.multiplier ?? 2),
    "x-group-header": typeof groups === "object" ? groups.header : groups ? GROUP_HEADER : undefined,
    "x-message-deduplication": deduplication ? true : undefined,
    "x-cache-ttl": cache.windowMs,
    "x-cache-size": cache.size,
  };
}

function queueArguments(options: QueueOptions) {
  const isPlain = Object.keys(options).every((option) => PLAIN_QUEUE_OPTIONS.includes(option as never));
  if (isPlain) return encodeArguments(options.arguments);
  const simple = Object.fromEntries(SIMPLE_QUEUE_OPTIONS.map((option) => [QUEUE_ARGUMENTS[option], options[option]]));
  return encodeArguments(options.arguments, { ...simple, ...featureArguments(options) });
}

export function queueDeclaration(name: string, options: QueueOptions) {
  assertKnown(options, QUEUE_OPTIONS);
  const { exclusive = name === "", durable = !exclusive, autoDelete, passive } = options;
  // A name that the broker made could not be declared again after a reconnect.
  const ownName = shortText("the queue's name", name) || randomName("leveret.gen-");
  return { name: ownName, durable, exclusive, autoDelete, passive, args: queueArguments(options) };
}
