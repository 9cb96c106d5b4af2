import { type ByteString, toText } from "../message/block.ts";
import { type AmqpError, preconditionFailed } from "../message/errors.ts";
import { type FieldTable, type FieldValue, identityOf, integerOf, numberOf } from "../message/field-value.ts";

/** Ten years, which is RabbitMQ's bound on every time to live. */
export const DURATION_MAX_MS = 315_360_000_000;

const DAY_MS = 86_400_000;
const UNIT_MS = { Y: 365 * DAY_MS, M: 30 * DAY_MS, D: DAY_MS, h: 3_600_000, m: 60_000, s: 1000 } as const;

/** Reads an interval such as "7D" or "90s". */
export function parseInterval(text: string): number | undefined {
  const match = /^(\d+)([YMDhms])$/.exec(text);
  return (match && Number(match[1]) * UNIT_MS[match[2] as keyof typeof UNIT_MS]) || undefined;
}

/** Typed access to the arguments of a declare or a consume. A bad one is refused in RabbitMQ's words. */
export class Arguments {
  readonly table: FieldTable;
  /** Such as "queue 'q' in vhost '/'". */
  readonly subject: string;

  constructor(table: FieldTable, subject: string) {
    this.table = table;
    this.subject = subject;
  }

  invalid(name: string, reason: string): AmqpError {
    return preconditionFailed(`invalid arg '${name}' for ${this.subject}: ${reason}`);
  }

  integer(name: string, min: number, max = Infinity): number | undefined {
    const field = this.table.get(name);
    if (field === undefined) return undefined;
    const value = integerOf(field);
    if (value === undefined) throw this.invalid(name, `"expected integer, got ${field.type}"`);
    if (value > max) throw this.invalid(name, `{value_too_large,${value}}`);
    if (value < min)
      throw this.invalid(name, `{value_${value < 0 ? "negative" : value ? "too_small" : "zero"},${value}}`);
    return value;
  }

  number(name: string, min: number): number | undefined {
    const field = this.table.get(name);
    if (field === undefined) return undefined;
    const value = numberOf(field);
    if (value === undefined || !(value >= min)) throw this.invalid(name, `"expected a number of at least ${min}"`);
    return value;
  }

  boolean(name: string): boolean {
    const field = this.table.get(name);
    if (field && field.type !== "bool") throw this.invalid(name, `{unacceptable_type,${field.type}}`);
    return field?.value ?? false;
  }

  /** A string that fits where AMQP puts names and routing keys. */
  shortString(name: string): ByteString | undefined {
    const field = this.table.get(name);
    if (field && field.type !== "longstr") throw this.invalid(name, `{unacceptable_type,${field.type}}`);
    if (field && field.value.length > 0xff) throw this.invalid(name, '"longer than 255 bytes"');
    return field?.value;
  }

  exchangeName(name: string): ByteString | undefined {
    const type = this.table.get(name)?.type ?? "longstr";
    if (type !== "longstr") throw preconditionFailed(`invalid type '${type}' for arg '${name}' in ${this.subject}`);
    return this.shortString(name);
  }

  oneOf<const Choice extends string>(name: string, choices: readonly Choice[], reason?: string): Choice | undefined {
    const value = this.shortString(name);
    const choice = choices.find((candidate) => candidate === value);
    if (value === undefined || choice !== undefined) return choice;
    throw this.invalid(name, reason ?? `"unsupported value '${toText(value)}', expected ${choices.join(", ")}"`);
  }
}

function inequivalent(subject: string, name: string, received: string, current: string): AmqpError {
  return preconditionFailed(
    `inequivalent arg '${name}' for ${subject}: received ${received} but current is ${current}`,
  );
}

/** Refuses a redeclare that differs in a flag or a type. */
export function assertSame<Value>(subject: string, name: string, received: Value, current: Value): void {
  if (received !== current) throw inequivalent(subject, name, `'${received}'`, `'${current}'`);
}

/** The first of the named arguments in which two tables differ. */
export function differingArgument(names: readonly string[], first: FieldTable, second: FieldTable): string | undefined {
  const identity = (field: FieldValue | undefined): string | undefined => field && identityOf(field);
  return names.find((name) => identity(first.get(name)) !== identity(second.get(name)));
}

/** Refuses a redeclare that differs in one of the named arguments. */
export function assertSameArguments(
  subject: string,
  names: readonly string[],
  received: FieldTable,
  current: FieldTable,
): void {
  const name = differingArgument(names, received, current);
  if (name === undefined) return;
  const theirs = received.get(name);
  const ours = current.get(name);
  const describe = (field: FieldValue | undefined): string => {
    if (field === undefined) return "none";
    const value = `'${toText(String(field.value))}'`;
    return theirs && ours && String(theirs.value) !== String(ours.value)
      ? value
      : `the value ${value} of type '${field.type}'`;
  };
  throw inequivalent(subject, name, describe(theirs), describe(ours));
}
