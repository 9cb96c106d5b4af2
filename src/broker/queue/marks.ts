import { preconditionFailed } from "../../message/errors.ts";
import { type FieldValue, identityOf, numberOf, stringOf } from "../../message/field-value.ts";
import type { Message } from "../../message/message.ts";
import { DELIVER_AT_HEADER, Property, Trait } from "../../message/properties.ts";
import { DURATION_MAX_MS } from "../arguments.ts";
import { stableHash } from "../collections/hash.ts";
import type { Marks } from "../store.ts";
import type { QueueSettings } from "./queue-settings.ts";

// Quorum queues have two levels, whatever their arguments.
const QUORUM_NORMAL_PRIORITY_MAX = 4;

/** Reads the `expiration` property, and refuses one that is not a duration. */
export function expirationMsOf(message: Message): number {
  const text = message.stringProperty(Property.expiration) as string;
  const digits = /^[+-]?\d+/.exec(text)?.[0];
  const value = Number(digits);
  if (digits === text && value >= 0 && value <= DURATION_MAX_MS) return value;
  let reason = `{${value < 0 ? "value_negative" : "value_too_large"},${digits}}`;
  if (digits === undefined) reason = "no_integer";
  else if (digits !== text) reason = `{leftover_string,"${text.slice(digits.length)}"}`;
  throw preconditionFailed(`invalid expiration '${text}': ${reason}`);
}

/** Reads the `x-deliver-at` header, and refuses one that is not a time: delivering it early would be worse. */
export function deliverAtMsOf(message: Message): number {
  const header = message.header(DELIVER_AT_HEADER) as FieldValue;
  if (header.type === "void") return 0;
  if (header.type === "timestamp") return Number(header.value) * 1000;
  const timeMs = numberOf(header) ?? Number(stringOf(header)?.trim() || Number.NaN);
  if (Number.isFinite(timeMs)) return Math.ceil(timeMs);
  throw preconditionFailed(`invalid header '${DELIVER_AT_HEADER}': expected milliseconds since the epoch`);
}

/** When it may first be delivered, which is what a time to live counts from. */
export function readyMsOf(message: Message): number {
  return message.traits & Trait.scheduled ? Math.max(message.publishedMs, deliverAtMsOf(message)) : message.publishedMs;
}

/** Works out a message's marks for one queue. They are stored, so their values depend on no setting that can change. */
export class Marker {
  readonly #settings: QueueSettings;
  readonly #marksEveryMessage: boolean;
  readonly #markedTraits: number;

  constructor(settings: QueueSettings) {
    this.#settings = settings;
    this.#marksEveryMessage = settings.maxLengthBytes !== Infinity || settings.groupHeader !== undefined;
    const hasLevels = settings.maxPriority > 0 || settings.type === "quorum";
    this.#markedTraits = Trait.expires | Trait.scheduled | (hasLevels ? Trait.prioritised : 0);
  }

  /** Undefined for a message that only needs its place in line. */
  marksOf(message: Message): Marks | undefined {
    return this.#marksEveryMessage || message.traits & this.#markedTraits ? this.#read(message) : undefined;
  }

  /** The shorter of its own time to live and the queue's. */
  ttlMsOf(message: Message): number {
    const { messageTtlMs } = this.#settings;
    return message.traits & Trait.expires ? Math.min(messageTtlMs, expirationMsOf(message)) : messageTtlMs;
  }

  #read(message: Message): Marks {
    const { maxPriority, type, groupHeader } = this.#settings;
    const { traits, publishedMs } = message;
    const readyMs = readyMsOf(message);
    const priority = traits & this.#markedTraits & Trait.prioritised ? message.priority : 0;
    const group = groupHeader === undefined ? undefined : message.header(groupHeader);
    return {
      expiresMs: traits & Trait.expires ? readyMs + expirationMsOf(message) : Infinity,
      dueMs: readyMs > publishedMs ? readyMs : 0,
      priority: type === "quorum" ? Number(priority > QUORUM_NORMAL_PRIORITY_MAX) : Math.min(priority, maxPriority),
      // Not the identity of a string or a number, so that clients which send 7 and "7" mean the same group.
      group: group === undefined || group.type === "void" ? 0 : stableHash(stringOf(group) ?? identityOf(group)),
      bodyBytes: message.bodyBytes,
    };
  }
}
