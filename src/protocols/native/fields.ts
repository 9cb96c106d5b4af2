import { isUtf8 } from "node:buffer";
import { type ByteString, isAscii, toByteString, toText } from "../../message/block.ts";
import { syntaxError } from "../../message/errors.ts";
import { TABLE_MAX_DEPTH } from "../../message/field-table.ts";
import { EMPTY_TABLE, type FieldTable, type FieldValue } from "../../message/field-value.ts";
import { pb } from "./wire/frames.ts";
import { fromBigInt, toSigned, toSignedNumber, toUnsigned } from "./wire/integers.ts";
import { SHORT_STRING_MAX_BYTES } from "./wire/limits.ts";

const { Kind } = pb.Field;

const INTEGER_RANGES = [
  { kind: Kind.INT8, type: "byte", min: -0x80, max: 0x7f },
  { kind: Kind.UINT8, type: "unsignedbyte", min: 0, max: 0xff },
  { kind: Kind.INT16, type: "short", min: -0x8000, max: 0x7fff },
  { kind: Kind.UINT16, type: "unsignedshort", min: 0, max: 0xffff },
  { kind: Kind.INT32, type: "signedint", min: -0x8000_0000, max: 0x7fff_ffff },
  { kind: Kind.UINT32, type: "unsignedint", min: 0, max: 0xffff_ffff },
] as const;

const SMALL_INTEGERS = INTEGER_RANGES.map((range) => ({ ...range, what: `a field of kind ${Kind[range.kind]}` }));

export function inRange(what: string, value: number, min: number, max: number): number {
  if (value >= min && value <= max) return value;
  throw syntaxError(`${what} must be from ${min} to ${max}, not ${value}`);
}

/** Protobuf's strings have no limit, but the broker's names and keys must also fit AMQP's. */
export function shortBytes(what: string, text: string): ByteString {
  const bytes = toByteString(text);
  if (bytes.length <= SHORT_STRING_MAX_BYTES) return bytes;
  throw syntaxError(`${what} has ${bytes.length} bytes, and the limit is ${SHORT_STRING_MAX_BYTES}`);
}

export function shortText(what: string, text: string): string {
  shortBytes(what, text);
  return text;
}

export function tableFromWire(fields: readonly pb.Field.$Properties[], depth = 0): FieldTable {
  if (fields.length === 0) return EMPTY_TABLE;
  const table = new Map<ByteString, FieldValue>();
  for (const field of fields as readonly pb.Field[]) {
    table.set(shortBytes("a field's name", field.name), valueFromWire(field, depth + 1));
  }
  return table;
}

function valueFromWire(field: pb.Field, depth: number): FieldValue {
  const { kind, data } = field;
  if ((kind === Kind.ARRAY || kind === Kind.TABLE) && depth >= TABLE_MAX_DEPTH) {
    throw syntaxError(`tables are nested more than ${TABLE_MAX_DEPTH} deep`);
  }
  switch (kind) {
    case Kind.VOID:
      return { type: "void", value: null };
    case Kind.STRING:
      return {
        type: "longstr",
        value: data.length > 0 ? Buffer.from(data).toString("latin1") : toByteString(field.text),
      };
    case Kind.BYTES:
      return { type: "binary", value: Buffer.from(data).toString("latin1") };
    case Kind.BOOL:
      return { type: "bool", value: toSigned(field.integer) !== 0n };
    case Kind.INT64:
      return { type: "long", value: toSigned(field.integer) };
    case Kind.TIMESTAMP:
      return { type: "timestamp", value: toUnsigned(field.integer) };
    case Kind.DECIMAL: {
      const value = inRange("a decimal's integer", toSignedNumber(field.integer), 0, 0xffff_ffff);
      return { type: "decimal", value, scale: inRange("a decimal's scale", field.scale, 0, 0xff) };
    }
    case Kind.FLOAT:
      return { type: "float", value: Math.fround(field.real) };
    case Kind.DOUBLE:
      return { type: "double", value: field.real };
    case Kind.ARRAY:
      return { type: "array", value: field.children.map((item) => valueFromWire(item as pb.Field, depth + 1)) };
    case Kind.TABLE:
      return { type: "table", value: tableFromWire(field.children, depth) };
  }
  const integer = SMALL_INTEGERS.find((candidate) => candidate.kind === kind);
  if (integer === undefined) throw syntaxError(`unknown kind of field ${kind}`);
  const { type, what, min, max } = integer;
  return { type, value: inRange(what, toSignedNumber(field.integer), min, max) };
}

export function tableToWire(table: FieldTable): pb.Field.$Properties[] {
  const fields: pb.Field.$Properties[] = [];
  table.forEach((value, name) => {
    const field = valueToWire(value);
    field.name = toText(name);
    fields.push(field);
  });
  return fields;
}

function valueToWire(field: FieldValue): pb.Field.$Properties {
  switch (field.type) {
    case "void":
      return { kind: Kind.VOID };
    case "longstr": {
      if (isAscii(field.value)) return { kind: Kind.STRING, text: field.value };
      const data = Buffer.from(field.value, "latin1");
      return isUtf8(data) ? { kind: Kind.STRING, text: data.toString() } : { kind: Kind.STRING, data };
    }
    case "binary":
      return { kind: Kind.BYTES, data: Buffer.from(field.value, "latin1") };
    case "bool":
      return { kind: Kind.BOOL, integer: Number(field.value) };
    case "long":
      return { kind: Kind.INT64, integer: fromBigInt(field.value) };
    case "timestamp":
      return { kind: Kind.TIMESTAMP, integer: fromBigInt(field.value) };
    case "decimal":
      return { kind: Kind.DECIMAL, integer: field.value, scale: field.scale };
    case "float":
      return { kind: Kind.FLOAT, real: field.value };
    case "double":
      return { kind: Kind.DOUBLE, real: field.value };
    case "array":
      return { kind: Kind.ARRAY, children: field.value.map(valueToWire) };
    case "table":
      return { kind: Kind.TABLE, children: tableToWire(field.value) };
    default:
      return { kind: SMALL_INTEGERS.find(({ type }) => type === field.type)?.kind, integer: field.value };
  }
}
