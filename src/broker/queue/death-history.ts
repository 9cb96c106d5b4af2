import { type ByteString, bytesEqual, toByteString } from "../../message/block.ts";
import { Field, type FieldTable, type FieldValue, integerOf, stringOf } from "../../message/field-value.ts";
import type { Message } from "../../message/message.ts";
import { encodeOnce, type HeaderEdit } from "../../message/message-editor.ts";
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
function recordDeath(message: Message, queue: ByteString, reason: DeathReason, nowMs: number): Death {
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

interface FirstDeath {
  readonly address: ByteString;
  readonly expiration: ByteString | undefined;
  readonly reason: DeathReason;
  readonly second: number;
  death: Death;
  isEncoded: boolean;
}

/** Records the deaths of one queue. Messages die in crowds with the same story, which is then encoded only once. */
export class DeathRecorder {
  readonly #queue: ByteString;
  #last: FirstDeath | undefined;

  constructor(queue: ByteString) {
    this.#queue = queue;
  }

  record(message: Message, reason: DeathReason, nowMs: number): Death {
    if (message.traits & (Trait.deadLettered | Trait.copied)) return recordDeath(message, this.#queue, reason, nowMs);
    const { block, addressAt, addressBytes } = message;
    const expiration = message.stringProperty(Property.expiration);
    const second = Math.floor(nowMs / 1000);
    const last = this.#last;
    const isAlike = last?.reason === reason && last.second === second && last.expiration === expiration;
    if (isAlike && bytesEqual(block, addressAt, addressBytes, last.address)) {
      if (!last.isEncoded) last.death = { ...last.death, headers: last.death.headers.map(encodeOnce) };
      last.isEncoded = true;
      return last.death;
    }
    const death = recordDeath(message, this.#queue, reason, nowMs);
    this.#last = { address: message.address, expiration, reason, second, death, isEncoded: false };
    return death;
  }
}
