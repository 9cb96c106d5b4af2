import type { Queue } from "../../api/shapes.ts";
import { formatBytes, formatCount, formatDuration, formatValue } from "../../format.ts";

export interface Setting {
  readonly argument: string;
  readonly label: string;
  readonly kind: "count" | "ms" | "bytes" | "factor" | "text" | readonly string[];
  readonly appliesTo: "queues" | "streams" | "both";
  readonly hint?: string;
}

const forQueues = (argument: string, label: string, kind: Setting["kind"], hint?: string): Setting => {
  return { argument, label, kind, hint, appliesTo: "queues" };
};

/** The arguments that can be changed on a live queue. */
export const SETTINGS: readonly Setting[] = [
  forQueues("x-message-ttl", "Message time to live", "ms"),
  forQueues("x-expires", "Delete queue when unused for", "ms"),
  forQueues("x-max-length", "Most messages", "count"),
  { argument: "x-max-length-bytes", label: "Most bytes", kind: "bytes", appliesTo: "both" },
  forQueues("x-overflow", "When full", ["drop-head", "reject-publish", "reject-publish-dlx"]),
  forQueues("x-delivery-limit", "Delivery limit", "count"),
  forQueues("x-consumer-timeout", "Time allowed to ack", "ms"),
  forQueues("x-dead-letter-exchange", "Dead-letter exchange", "text", 'Type "" for the default exchange.'),
  forQueues("x-dead-letter-routing-key", "Dead-letter routing key", "text"),
  forQueues("x-delayed-retry-type", "Delay retries of", ["all", "failed", "returned", "disabled"]),
  forQueues("x-delayed-retry-min", "First retry after", "ms"),
  forQueues("x-delayed-retry-max", "Longest wait to retry", "ms"),
  forQueues("x-delayed-retry-multiplier", "Retry multiplier", "factor"),
  { argument: "x-max-age", label: "Keep messages for", kind: "text", appliesTo: "streams", hint: "Such as 7D or 12h." },
];

export const settingsOf = (queueType: string): Setting[] =>
  SETTINGS.filter(({ appliesTo }) => appliesTo !== (queueType === "stream" ? "queues" : "streams"));

const settingFor = (argument: string): Setting | undefined => SETTINGS.find((setting) => setting.argument === argument);

/** The arguments that are fixed when a queue is declared. */
export const FIXED_SETTINGS: ReadonlyMap<string, string> = new Map([
  ["x-queue-type", "Type"],
  ["x-max-priority", "Highest priority"],
  ["x-single-active-consumer", "One consumer at a time"],
  ["x-group-header", "Header that names the group"],
  ["x-message-deduplication", "Drop duplicates"],
]);

export const labelOf = (argument: string): string =>
  settingFor(argument)?.label ?? FIXED_SETTINGS.get(argument) ?? argument;

export function describeValue(argument: string, value: unknown): string {
  if (typeof value !== "number") return value === "" ? '""' : formatValue(value);
  switch (settingFor(argument)?.kind) {
    case "ms":
      return value < 1000 ? formatDuration(value) : `${formatDuration(value)} (${formatCount(value)} ms)`;
    case "bytes":
      return formatBytes(value);
    case "count":
      return formatCount(value);
    default:
      return `${value}`;
  }
}

/** For lists, which do not say what is in effect. For a limit, it is not always the strictest of those that are set. */
export const givenSetting = (queue: Queue, argument: string): unknown =>
  queue.arguments[argument] ?? queue.effective_policy_definition?.[argument.replace(/^x-/, "")];

/** A queue where messages are meant to sit unread until they expire and go elsewhere, as in a retry loop. */
export const isWaitingRoom = (queue: Queue): boolean =>
  ["x-message-ttl", "x-dead-letter-exchange"].every((name) => givenSetting(queue, name) !== undefined);
