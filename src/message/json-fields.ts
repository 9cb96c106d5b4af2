import { toByteString, toText } from "./block.ts";
import { preconditionFailed } from "./errors.ts";
import { TABLE_MAX_DEPTH } from "./field-table.ts";
import { Field, type FieldTable, type FieldValue, numberOf } from "./field-value.ts";

export type JsonObject = Readonly<Record<string, unknown>>;

export function fieldOf(value: unknown, depth = 1): FieldValue {
  if (typeof value === "string") return Field.string(toByteString(value));
  if (typeof value === "boolean") return Field.bool(value);
  if (typeof value === "number") {
    return Number.isInteger(value) && Math.abs(value) < 2 ** 63 ? Field.long(value) : { type: "double", value };
  }
  if (value === null || value === undefined) return { type: "void", value: null };
  if (depth >= TABLE_MAX_DEPTH) throw preconditionFailed(`tables are nested more than ${TABLE_MAX_DEPTH} deep`);
  if (Array.isArray(value)) return Field.array(value.map((item) => fieldOf(item, depth + 1)));
  return Field.table(tableOf(value as JsonObject, depth));
}

/** Throws an `AmqpError` for what AMQP cannot hold. */
export function tableOf(json: JsonObject, depth = 0): FieldTable {
  const table = new Map<string, FieldValue>();
  for (const [name, value] of Object.entries(json)) {
    const key = toByteString(name);
    if (key.length > 0xff) throw preconditionFailed(`the name '${name.slice(0, 40)}…' is longer than 255 bytes`);
    table.set(key, fieldOf(value, depth + 1));
  }
  return table;
}

export function jsonOfField(field: FieldValue): unknown {
  switch (field.type) {
    case "longstr":
    case "binary":
      return toText(field.value);
    case "array":
      return field.value.map(jsonOfField);
    case "table":
      return jsonOfTable(field.value);
    case "timestamp":
      return Number(field.value);
    default:
      return numberOf(field) ?? field.value;
  }
}

export function jsonOfTable(table: FieldTable): JsonObject {
  return Object.fromEntries([...table].map(([key, field]) => [toText(key), jsonOfField(field)]));
}
