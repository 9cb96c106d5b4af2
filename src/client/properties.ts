import type { pb } from "../protocols/native/wire/frames.ts";
import { fromBigInt, toUnsigned } from "../protocols/native/wire/integers.ts";
import { describe, shortText, text, unknownOption, whole } from "./checks.ts";
import type { Properties, PublishOptions } from "./message.ts";
import { decodeTable, encodeTable, numberIfSafe, secondsOf } from "./tables.ts";
import type { FieldValue } from "./values.ts";

export const GROUP_HEADER = "x-group";

const PERSISTENT = 2;
const TRANSIENT = 1;

const STRINGS = [
  "contentType",
  "contentEncoding",
  "correlationId",
  "replyTo",
  "expiration",
  "messageId",
  "type",
  "userId",
  "appId",
  "clusterId",
] as const;

const OTHERS = [
  "headers",
  "deliveryMode",
  "priority",
  "timestamp",
  "persistent",
  "mandatory",
  "ttlMs",
  "deliverAt",
  "delayMs",
  "group",
  "deduplicationId",
] as const satisfies Exclude<keyof PublishOptions, (typeof STRINGS)[number]>[];

function timestampOf(value: Date | number | bigint): bigint {
  if (value instanceof Date) return BigInt(secondsOf("timestamp", value));
  if (typeof value === "bigint" && BigInt.asUintN(64, value) === value) return value;
  return BigInt(whole("timestamp", value, 0, Number.MAX_SAFE_INTEGER));
}

function millisecondsOf(name: string, value: unknown): number {
  const ms = value instanceof Date ? value.getTime() : value;
  if (typeof ms === "number" && Number.isSafeInteger(Math.ceil(ms))) return Math.max(0, Math.ceil(ms));
  throw new RangeError(`${name} must be a time in milliseconds, not ${describe(ms)}`);
}

/** Undefined options are skipped, so that `{ ...message.properties }` and optional values can be passed as they are. */
export function encodeProperties(options: PublishOptions): pb.Properties.$Properties {
  const properties: pb.Properties.$Properties = { deliveryMode: PERSISTENT };
  let added: Record<string, FieldValue> | undefined;
  for (const name of Object.keys(options) as (keyof PublishOptions)[]) {
    const value = options[name];
    if (value === undefined) continue;
    switch (name) {
      case "headers":
      case "mandatory":
      case "persistent":
        break;
      case "deliveryMode":
      case "priority":
        properties[name] = whole(name, value, 0, 0xff);
        break;
      case "timestamp":
        properties.timestamp = fromBigInt(timestampOf(value as number));
        break;
      case "ttlMs":
        properties.expiration = String(whole(name, value, 0, Number.MAX_SAFE_INTEGER));
        break;
      case "delayMs":
        if (options.deliverAt !== undefined) throw new TypeError("give deliverAt or delayMs, not both");
        properties.delayMs = millisecondsOf(name, value);
        break;
      case "deliverAt":
        added = { ...added, "x-deliver-at": millisecondsOf(name, value) };
        break;
      case "group":
        added = { ...added, [GROUP_HEADER]: text(name, value) };
        break;
      case "deduplicationId":
        added = { ...added, "x-deduplication-header": text(name, value) };
        break;
      default:
        if (!STRINGS.includes(name)) throw unknownOption(name, [...STRINGS, ...OTHERS]);
        properties[name] = shortText(name, value);
    }
  }
  if (options.persistent !== undefined) properties.deliveryMode = options.persistent ? PERSISTENT : TRANSIENT;
  const headers = added ? { ...options.headers, ...added } : options.headers;
  if (headers !== undefined) properties.headers = { fields: encodeTable("headers", headers) };
  return properties;
}

export function decodeProperties(wire: pb.Properties.$Properties): Properties {
  // Only those that were sent are its own.
  const { headers, timestamp, $unknowns, ...plain } = wire;
  const properties = plain as { -readonly [Name in keyof Properties]: Properties[Name] };
  if (headers) properties.headers = decodeTable(headers.fields ?? []);
  if (timestamp !== null && timestamp !== undefined) properties.timestamp = numberIfSafe(toUnsigned(timestamp));
  return properties;
}
