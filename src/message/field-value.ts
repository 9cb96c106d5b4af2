import type { ByteString } from "./block.ts";

/** A value of an AMQP field table. The type names are RabbitMQ's, which appear in its reply texts. */
export type FieldValue =
  | { readonly type: "bool"; readonly value: boolean }
  | { readonly type: SmallIntegerType | "float" | "double"; readonly value: number }
  | { readonly type: "long" | "timestamp"; readonly value: bigint }
  | { readonly type: "decimal"; readonly value: number; readonly scale: number }
  | { readonly type: "longstr" | "binary"; readonly value: ByteString }
  | { readonly type: "array"; readonly value: readonly FieldValue[] }
  | { readonly type: "table"; readonly value: FieldTable }
  | { readonly type: "void"; readonly value: null };

type SmallIntegerType = "byte" | "unsignedbyte" | "short" | "unsignedshort" | "signedint" | "unsignedint";

export type FieldTable = ReadonlyMap<ByteString, FieldValue>;

export const EMPTY_TABLE: FieldTable = new Map();

export const Field = {
  bool: (value: boolean): FieldValue => ({ type: "bool", value }),
  long: (value: number): FieldValue => ({ type: "long", value: BigInt(value) }),
  string: (value: ByteString): FieldValue => ({ type: "longstr", value }),
  array: (value: readonly FieldValue[]): FieldValue => ({ type: "array", value }),
  table: (value: FieldTable): FieldValue => ({ type: "table", value }),
} as const;

/** The value of an integer of any width. */
export function integerOf(field: FieldValue | undefined): number | undefined {
  switch (field?.type) {
    case "byte":
    case "unsignedbyte":
    case "short":
    case "unsignedshort":
    case "signedint":
    case "unsignedint":
    case "long":
      return Number(field.value);
    default:
      return undefined;
  }
}

/** The value of an integer, a float or a decimal. */
export function numberOf(field: FieldValue | undefined): number | undefined {
  if (field?.type === "float" || field?.type === "double") return field.value;
  if (field?.type === "decimal") return field.value / 10 ** field.scale;
  return integerOf(field);
}

export function stringOf(field: FieldValue | undefined): ByteString | undefined {
  return field?.type === "longstr" ? field.value : undefined;
}

/** Equal for values that mean the same: an integer's width, and the order of a table's keys, do not count. */
export function identityOf(field: FieldValue): string {
  switch (field.type) {
    case "longstr":
    case "binary":
      return `s${field.value.length}:${field.value}`;
    case "array":
      return `[${field.value.map(identityOf).join()}]`;
    case "table": {
      const entries = [...field.value].map(([key, value]) => `${key.length}:${key}=${identityOf(value)}`);
      return `{${entries.sort().join()}}`;
    }
    case "float":
    case "double":
    case "decimal":
      return `f${numberOf(field)}`;
    case "timestamp":
      return `t${field.value}`;
    default:
      return String(field.value);
  }
}
