import * as v from "valibot";
import { toByteString } from "../../message/block.ts";
import { type JsonObject, tableOf } from "../../message/json-fields.ts";
import { badRequest } from "./errors.ts";

const SHORT_MAX_BYTES = 0xff;

/** Unlike `v.record`, it keeps keys such as `constructor`. Erlang and PHP write an empty object as `[]`. */
const AnyObject = v.pipe(
  v.unknown(),
  v.check(
    (value) => typeof value === "object" && value !== null && !(Array.isArray(value) && value.length > 0),
    "expected an object",
  ),
  v.description("An object"),
  v.transform((value) => value as JsonObject),
);

export const Table = v.pipe(
  AnyObject,
  v.transform((json) => tableOf(json)),
);

/** RabbitMQ takes a number in a string as well. */
export function wholeNumber(min: number, max = Number.MAX_SAFE_INTEGER) {
  const digits = v.pipe(v.string(), v.digits());
  return v.pipe(v.union([v.number(), digits]), v.transform(Number), v.integer(), v.minValue(min), v.maxValue(max));
}

export const ShortString = v.pipe(v.string(), v.maxBytes(SHORT_MAX_BYTES), v.transform(toByteString));

export function checkedName(name: string): string {
  if (Buffer.byteLength(name) > SHORT_MAX_BYTES) throw badRequest(`a name may have ${SHORT_MAX_BYTES} bytes at most`);
  return name;
}

export function numberIn(query: URLSearchParams, name: string, min: number, max?: number): number | undefined {
  if (!query.get(name)) return undefined;
  const result = v.safeParse(wholeNumber(min, max), query.get(name));
  if (result.success) return result.output;
  throw badRequest(`${name} must be a whole number from ${min}${max === undefined ? "" : ` to ${max}`}`);
}
