import { type Block, type ByteString, bytesEqual } from "./block.ts";
import { ByteReader } from "./byte-reader.ts";
import type { ByteWriter } from "./byte-writer.ts";
import { syntaxError } from "./errors.ts";
import type { FieldTable, FieldValue } from "./field-value.ts";

export const TABLE_MAX_DEPTH = 64;

const SIZED = -1;

// RabbitMQ's tags, which clients follow, differ from those in the specification's grammar.
const TYPES = {
  bool: { tag: "t", bytes: 1 },
  byte: { tag: "b", bytes: 1 },
  unsignedbyte: { tag: "B", bytes: 1 },
  short: { tag: "s", bytes: 2 },
  unsignedshort: { tag: "u", bytes: 2 },
  signedint: { tag: "I", bytes: 4 },
  unsignedint: { tag: "i", bytes: 4 },
  long: { tag: "l", bytes: 8 },
  float: { tag: "f", bytes: 4 },
  double: { tag: "d", bytes: 8 },
  decimal: { tag: "D", bytes: 5 },
  timestamp: { tag: "T", bytes: 8 },
  void: { tag: "V", bytes: 0 },
  longstr: { tag: "S", bytes: SIZED },
  binary: { tag: "x", bytes: SIZED },
  array: { tag: "A", bytes: SIZED },
  table: { tag: "F", bytes: SIZED },
} as const satisfies Record<FieldValue["type"], { tag: string; bytes: number }>;

interface WireType {
  readonly type: FieldValue["type"];
  readonly bytes: number;
}

const BY_TAG = Array.from({ length: 256 }, (_, code): WireType | undefined => {
  // The specification's tag for a long is still sent by some clients.
  const tag = String.fromCharCode(code).replace("L", "l");
  const type = (Object.keys(TYPES) as FieldValue["type"][]).find((name) => TYPES[name].tag === tag);
  return type && { type, bytes: TYPES[type].bytes };
});

function readType(reader: ByteReader): WireType {
  const tag = reader.uint8();
  const type = BY_TAG[tag];
  if (type === undefined) throw syntaxError(`unknown field type 0x${tag.toString(16)} in a table`);
  return type;
}

/** Narrows the reader to a table or an array, and returns the end to restore afterwards. */
export function enterNested(reader: ByteReader, depth: number): number {
  if (depth >= TABLE_MAX_DEPTH) throw syntaxError(`tables are nested more than ${TABLE_MAX_DEPTH} deep`);
  const outerEnd = reader.end;
  const start = reader.skip(reader.uint32());
  reader.end = reader.at;
  reader.at = start;
  return outerEnd;
}

/** Steps over a value without decoding it, and throws if it is malformed. */
export function checkValue(reader: ByteReader, depth: number): void {
  const { type, bytes } = readType(reader);
  if (type !== "table" && type !== "array") {
    reader.skip(bytes === SIZED ? reader.uint32() : bytes);
    return;
  }
  const outerEnd = enterNested(reader, depth);
  while (reader.at < reader.end) {
    if (type === "table") reader.skip(reader.uint8());
    checkValue(reader, depth + 1);
  }
  reader.end = outerEnd;
}

/** Steps over a value that has been checked before. */
export function skipValue(reader: ByteReader): void {
  const { bytes } = readType(reader);
  reader.skip(bytes === SIZED ? reader.uint32() : bytes);
}

/** Decodes one entry of the checked table at `tableAt`, and no other. */
export function findField(block: Block, tableAt: number, key: ByteString): FieldValue | undefined {
  const reader = new ByteReader(block, tableAt);
  enterNested(reader, 0);
  while (reader.at < reader.end) {
    const keyBytes = reader.uint8();
    if (bytesEqual(block, reader.skip(keyBytes), keyBytes, key)) return readValue(reader, 1);
    skipValue(reader);
  }
  return undefined;
}

export function readTable(reader: ByteReader, depth = 0): FieldTable {
  const table = new Map<ByteString, FieldValue>();
  const outerEnd = enterNested(reader, depth);
  while (reader.at < reader.end) table.set(reader.shortString(), readValue(reader, depth + 1));
  reader.end = outerEnd;
  return table;
}

function readArray(reader: ByteReader, depth: number): FieldValue[] {
  const items: FieldValue[] = [];
  const outerEnd = enterNested(reader, depth);
  while (reader.at < reader.end) items.push(readValue(reader, depth + 1));
  reader.end = outerEnd;
  return items;
}

function readValue(reader: ByteReader, depth: number): FieldValue {
  const { type } = readType(reader);
  const view = reader.block.view;
  switch (type) {
    case "bool":
      return { type, value: reader.uint8() !== 0 };
    case "byte":
      return { type, value: view.getInt8(reader.skip(1)) };
    case "unsignedbyte":
      return { type, value: reader.uint8() };
    case "short":
      return { type, value: view.getInt16(reader.skip(2)) };
    case "unsignedshort":
      return { type, value: reader.uint16() };
    case "signedint":
      return { type, value: view.getInt32(reader.skip(4)) };
    case "unsignedint":
      return { type, value: reader.uint32() };
    case "long":
      return { type, value: view.getBigInt64(reader.skip(8)) };
    case "timestamp":
      return { type, value: view.getBigUint64(reader.skip(8)) };
    case "float":
      return { type, value: view.getFloat32(reader.skip(4)) };
    case "double":
      return { type, value: reader.float64() };
    case "decimal":
      return { type, scale: reader.uint8(), value: reader.uint32() };
    case "longstr":
    case "binary":
      return { type, value: reader.longString() };
    case "array":
      return { type, value: readArray(reader, depth) };
    case "table":
      return { type, value: readTable(reader, depth) };
    case "void":
      return { type, value: null };
  }
}

export function writeTable(writer: ByteWriter, table: FieldTable): void {
  const sizeAt = writer.beginSized();
  for (const [key, field] of table) writeEntry(writer, key, field);
  writer.endSized(sizeAt);
}

export function writeEntry(writer: ByteWriter, key: ByteString, field: FieldValue): void {
  writer.shortString(key);
  writeValue(writer, field);
}

function writeValue(writer: ByteWriter, field: FieldValue): void {
  writer.uint8(TYPES[field.type].tag.charCodeAt(0));
  switch (field.type) {
    case "bool":
    case "byte":
    case "unsignedbyte":
      writer.uint8(Number(field.value));
      break;
    case "short":
    case "unsignedshort":
      writer.uint16(field.value);
      break;
    case "signedint":
    case "unsignedint":
      writer.uint32(field.value);
      break;
    case "long":
    case "timestamp":
      writer.bigInt64(field.value);
      break;
    case "float":
      writer.float32(field.value);
      break;
    case "double":
      writer.float64(field.value);
      break;
    case "decimal":
      writer.uint8(field.scale);
      writer.uint32(field.value);
      break;
    case "longstr":
    case "binary":
      writer.longString(field.value);
      break;
    case "array": {
      const sizeAt = writer.beginSized();
      for (const item of field.value) writeValue(writer, item);
      writer.endSized(sizeAt);
      break;
    }
    case "table":
      writeTable(writer, field.value);
      break;
    case "void":
      break;
  }
}
