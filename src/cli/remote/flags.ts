import { InvalidArgumentError } from "commander";
import type { Kind } from "../../server/settings/kinds.ts";

export type Pairs = Readonly<Record<string, unknown>>;

/** Reads a flag as a setting of that kind would be read. */
export function parserOf<Value>(kind: Kind<Value, unknown>): (given: string) => Value {
  return (given) => {
    const value = kind.read(given);
    if (value === undefined) throw new InvalidArgumentError(`It must be ${kind.expected}.`);
    return value;
  };
}

/** JSON where it is that, and otherwise text. So is a number that would not come out as it was typed, like a long id. */
function typedValue(given: string): unknown {
  try {
    const value: unknown = JSON.parse(given);
    return typeof value === "number" && String(value) !== given ? given : value;
  } catch {
    return given;
  }
}

/** Collects repeated `name=value` arguments. */
export function addPair(given: string, earlier: Pairs = {}): Pairs {
  const at = given.indexOf("=");
  if (at < 1) throw new InvalidArgumentError("It must be a name and a value, as in x-message-ttl=60000.");
  return { ...earlier, [given.slice(0, at)]: typedValue(given.slice(at + 1)) };
}

export function addItem(given: string, earlier: readonly string[] = []): string[] {
  return [...earlier, given];
}
