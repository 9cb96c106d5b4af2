import { pb } from "../protocols/native/wire/frames.ts";
import { fromBigInt, toSigned, toSignedNumber, toUnsigned } from "../protocols/native/wire/integers.ts";
import { describe, shortText, text, whole } from "./checks.ts";
import { Decimal, type FieldValue, type Table } from "./values.ts";

const { Kind } = pb.Field;
const DEPTH_MAX = 64;

export function numberIfSafe(value: bigint): number | bigint {
  return Number.isSafeInteger(Number(value)) ? Number(value) : value;
}

export function secondsOf(what: string, date: Date): number {
  if (date.getTime() >= 0) return Math.floor(date.getTime() / 1000);
  throw new RangeError(`${what} must be a valid date, from 1970 on`);
}

function isPlainObject(value: unknown): value is Table {
  return Object.prototype.toString.call(value) === "[object Object]";
}

export function encodeTable(what: string, table: Table, depth = 0): pb.Field.$Properties[] {
  if (!isPlainObject(table)) throw new TypeError(`${what} cannot be ${describe(table)}`);
  const fields = [];
  for (const name of Object.keys(table)) {
    const value = table[name];
    if (value === undefined) continue;
    const field = encodeValue(`'${name}'`, value, depth + 1);
    field.name = shortText("a field's name", name);
    fields.push(field);
  }
  return fields;
}

function encodeValue(what: string, value: FieldValue | undefined, depth: number): pb.Field.$Properties {
  if (value === null || value === undefined) return { kind: Kind.VOID };
  if (typeof value === "string") return { kind: Kind.STRING, text: text(what, value) };
  if (typeof value === "boolean") return { kind: Kind.BOOL, integer: Number(value) };
  if (typeof value === "number") {
    if (!Number.isSafeInteger(value)) return { kind: Kind.DOUBLE, real: value };
    return { kind: (value | 0) === value ? Kind.INT32 : Kind.INT64, integer: value };
  }
  if (typeof value === "bigint") {
    if (BigInt.asIntN(64, value) !== value) throw new RangeError(`${what} does not fit in 64 bits`);
    return { kind: Kind.INT64, integer: fromBigInt(value) };
  }
  if (value instanceof Uint8Array) return { kind: Kind.BYTES, data: value };
  if (value instanceof Date) return { kind: Kind.TIMESTAMP, integer: secondsOf(what, value) };
  if (value instanceof Decimal) {
    const scale = whole(`the scale of ${what}`, value.scale, 0, 0xff);
    return { kind: Kind.DECIMAL, integer: whole(`the units of ${what}`, value.units, 0, 0xffff_ffff), scale };
  }
  if (depth >= DEPTH_MAX) throw new RangeError(`${what} is nested more than ${DEPTH_MAX} deep`);
  if (!Array.isArray(value)) return { kind: Kind.TABLE, children: encodeTable(what, value as Table, depth) };
  return { kind: Kind.ARRAY, children: Array.from(value, (item) => encodeValue(what, item, depth + 1)) };
}

export function decodeTable(fields: readonly pb.Field.$Properties[]): Table {
  return Object.fromEntries((fields as pb.Field[]).map((field) => [field.name, decodeValue(field)]));
}

function decodeValue(field: pb.Field): FieldValue {
  switch (field.kind) {
    case Kind.VOID:
      return null;
    case Kind.STRING:
      return field.data.length > 0 ? field.data : field.text;
    case Kind.BYTES:
      return field.data;
    case Kind.BOOL:
      return toSigned(field.integer) !== 0n;
    case Kind.TIMESTAMP: {
      const date = new Date(Number(toUnsigned(field.integer)) * 1000);
      return Number.isNaN(date.getTime()) ? toSigned(field.integer) : date;
    }
    case Kind.DECIMAL:
      return new Decimal(toSignedNumber(field.integer), field.scale);
    case Kind.FLOAT:
    case Kind.DOUBLE:
      return field.real;
    case Kind.ARRAY:
      return (field.children as pb.Field[]).map(decodeValue);
    case Kind.TABLE:
      return decodeTable(field.children);
    default:
      return field.kind === Kind.INT64 ? numberIfSafe(toSigned(field.integer)) : toSignedNumber(field.integer);
  }
}
