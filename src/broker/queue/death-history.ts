import { type ByteString, toByteString } from "../../message/block.ts";
import { Field, type FieldTable, type FieldValue, integerOf, stringOf } from "../../message/field-value.ts";
import type { Message } from "../../message/message.ts";
import type { HeaderEdit } from "../../message/message-editor.ts";
import { Property, Trait } from "../../message/properties.ts";
import { routingKeysOf } from "../routing/routing-keys.ts";

export const DEATH_REASONS = ["rejected", "expired", "maxlen", "delivery_limit"] as const;

export type DeathReason = (typeof DEATH_REASONS)[number];

export interface Death {
  readonly headers: readonly HeaderEdit[];
  /** Queues that it has come through with no client rejecting it since. Going back to one would never end. */
  readonly cycleQueues: readonly ByteString[];
}

/** An x-death header that a client published is not history: it is replaced, and cannot look like a cycle. */
function historyOf(message: Message): FieldTable[] {
  const header = message.traits & Trait.deadLettered ? message.header("x-death") : undefined;
  return header?.type === "array" ? header.value.flatMap((entry) => (entry.type === "table" ? [entry.value] : [])) : [];
}

/** Works out the headers that record one more death, as RabbitMQ writes them. */
export function recordDeath(message: Message, queue: ByteString, reason: DeathReason, nowMs: number): Death {
  const queueField = Field.string(queue);
  const reasonField = Field.string(reason);
  const exchangeField = Field.string(toByteString(message.exchange));
  const history = historyOf(message);
  const earlier = history.find(
    (entry) => stringOf(entry.get("queue")) === queue && entry.get("reason")?.value === reason,
  );

  const latest = new Map<ByteString, FieldValue>(earlier);
  const expiration = message.stringProperty(Property.expiration);
  if (!earlier && expiration !== undefined) latest.set("original-expiration", Field.string(expiration));
  latest.set("count", Field.long((integerOf(earlier?.get("count")) ?? 0) + 1));
  if (!earlier) {
    latest.set("reason", reasonField).set("queue", queueField);
    latest.set("time", { type: "timestamp", value: BigInt(Math.floor(nowMs / 1000)) });
    latest.set("exchange", exchangeField);
    latest.set("routing-keys", Field.array(routingKeysOf(message, ["CC"]).map(Field.string)));
  }
  const entries = [latest, ...history.filter((entry) => entry !== earlier)];

  const headers: HeaderEdit[] = [["x-death", Field.array(entries.map(Field.table))]];
  if (history.length === 0) {
    headers.push(
      ["x-first-death-exchange", exchangeField],
      ["x-first-death-queue", queueField],
      ["x-first-death-reason", reasonField],
    );
  }
  headers.push(
    ["x-last-death-exchange", exchangeField],
    ["x-last-death-queue", queueField],
    ["x-last-death-reason", reasonField],
  );

  const cycleQueues: ByteString[] = [];
  for (const entry of entries) {
    if (entry.get("reason")?.value === "rejected") break;
    cycleQueues.push(stringOf(entry.get("queue")) as ByteString);
  }
  return { headers, cycleQueues };
}
