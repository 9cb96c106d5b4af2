import protobuf from "protobufjs/minimal.js";
import { SHORT_STRING_MAX_BYTES } from "../protocols/native/wire/limits.ts";

/** Also the longest that a timer can wait. */
const WHOLE_MAX = 2 ** 31 - 1;

export function describe(value: unknown): string {
  return typeof value === "object" && value !== null ? (value.constructor?.name ?? "an object") : String(value);
}

/** Half of a surrogate pair becomes U+FFFD, as it does in a body, since Protobuf allows only valid UTF-8. */
export function text(what: string, value: unknown): string {
  if (typeof value !== "string") throw new TypeError(`${what} must be a string, not ${describe(value)}`);
  return value.toWellFormed();
}

export function shortText(what: string, value: unknown): string {
  const checked = text(what, value);
  const mayBeLong = checked.length * 3 > SHORT_STRING_MAX_BYTES;
  if (!mayBeLong || protobuf.util.utf8.length(checked) <= SHORT_STRING_MAX_BYTES) return checked;
  throw new RangeError(`${what} must have at most ${SHORT_STRING_MAX_BYTES} bytes`);
}

export function whole(what: string, value: unknown, min = 0, max = WHOLE_MAX): number {
  if (typeof value === "number" && Number.isInteger(value) && value >= min && value <= max) return value;
  throw new RangeError(`${what} must be a whole number from ${min} to ${max}, not ${describe(value)}`);
}

export function unknownOption(name: string, known: readonly string[]): TypeError {
  return new TypeError(`unknown option '${name}'; there are ${known.join(", ")}`);
}

/** Other clients take a flag in this place, which must not pass for "no options". */
export function assertOptions(options: unknown): void {
  if (typeof options === "object" && options !== null) return;
  throw new TypeError(`options must be an object, not ${describe(options)}`);
}

/** A misspelt option would otherwise be ignored, and its default would apply unnoticed. */
export function assertKnown<Options extends object>(
  options: Options,
  known: readonly (keyof Options & string)[],
): void {
  assertOptions(options);
  const name = Object.keys(options).find((given) => !(known as readonly string[]).includes(given));
  if (name !== undefined) throw unknownOption(name, known);
}
