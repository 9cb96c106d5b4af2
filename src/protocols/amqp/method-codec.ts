import { isUtf8 } from "node:buffer";
import { type Block, type ByteString, toByteString } from "../../message/block.ts";
import { ByteReader } from "../../message/byte-reader.ts";
import type { ByteWriter } from "../../message/byte-writer.ts";
import { AmqpError } from "../../message/errors.ts";
import { readTable, writeTable } from "../../message/field-table.ts";
import type { FieldTable } from "../../message/field-value.ts";
import { type FieldTypes, METHODS, type Method, type MethodName } from "./methods.ts";

type FieldType = keyof FieldTypes;

interface Layout {
  readonly name: MethodName;
  readonly id: number;
  readonly fields: readonly (readonly [key: string, type: FieldType])[];
}

const LAYOUTS = Object.entries(METHODS).map(([name, [classId, methodId, fields]]): Layout => {
  return { name: name as MethodName, id: (classId << 16) | methodId, fields: Object.entries(fields) };
});
const BY_ID = new Map(LAYOUTS.map((layout) => [layout.id, layout]));
const BY_NAME = new Map(LAYOUTS.map((layout) => [layout.name, layout]));

function frameError(detail: string): AmqpError {
  return new AmqpError("FRAME_ERROR", detail);
}

function readField(reader: ByteReader, type: Exclude<FieldType, "bit" | "table">): number | string {
  if (type === "octet") return reader.uint8();
  if (type === "short") return reader.uint16();
  if (type === "long") return reader.uint32();
  if (type === "longlong") return reader.uint64();
  if (type === "shortstr") return reader.shortString();
  if (type === "longstr") return reader.longString();
  const bytes = reader.bytes(reader.uint8());
  if (!isUtf8(bytes)) throw frameError("Malformed UTF-8 in shortstr");
  return bytes.toString();
}

/** Decodes the payload of a method frame. A bad table is a syntax error; a bad frame around it is a frame error. */
export function decodeMethod(block: Block, start: number, end: number): Method {
  if (end - start < 4) throw frameError("a method frame is too short to name a method");
  const reader = new ByteReader(block, start, end);
  const id = reader.uint32();
  const layout = BY_ID.get(id);
  if (layout === undefined)
    throw new AmqpError("COMMAND_INVALID", `unknown method ${id & 0xffff} of class ${id >>> 16}`);

  const method: Record<string, unknown> = { method: layout.name };
  let bits = 0;
  let nextBit = 0;
  let isInTable = false;
  try {
    for (const [key, type] of layout.fields) {
      if (type === "bit" && nextBit === 0) bits = reader.uint8();
      isInTable = type === "table";
      if (type === "bit") method[key] = (bits & (1 << nextBit)) !== 0;
      else method[key] = type === "table" ? readTable(reader) : readField(reader, type);
      nextBit = type === "bit" ? nextBit + 1 : 0;
    }
  } catch (error) {
    const isTruncated = !isInTable && error instanceof AmqpError && error.reply.code === 502;
    throw isTruncated ? frameError(`cannot decode ${layout.name}: it is cut short`) : error;
  }
  if (reader.at !== end) throw frameError(`cannot decode ${layout.name}: there are bytes after its last field`);
  return method as Method;
}

/** Appends the payload of a method frame. */
export function encodeMethod(writer: ByteWriter, method: Method): void {
  const layout = BY_NAME.get(method.method) as Layout;
  writer.uint32(layout.id);
  let nextBit = 0;
  for (const [key, type] of layout.fields) {
    const value = (method as Record<string, unknown>)[key];
    if (type === "bit") {
      if (nextBit === 0) writer.uint8(0);
      const { view } = writer.block;
      if (value) view.setUint8(writer.length - 1, view.getUint8(writer.length - 1) | (1 << nextBit));
    } else if (type === "octet") writer.uint8(value as number);
    else if (type === "short") writer.uint16(value as number);
    else if (type === "long") writer.uint32(value as number);
    else if (type === "longlong") writer.uint64(value as number);
    else if (type === "name") writer.shortString(toByteString(value as string));
    else if (type === "shortstr") writer.shortString(value as ByteString);
    else if (type === "longstr") writer.longString(value as ByteString);
    else writeTable(writer, value as FieldTable);
    nextBit = type === "bit" ? nextBit + 1 : 0;
  }
}

/** The fields of a `channel.close` or a `connection.close`. `causeId` is the class and method that led to it, or 0. */
export function closeFields(error: AmqpError, causeId: number): Omit<Method<"channel.close">, "method"> {
  let replyText = toByteString(error.message);
  if (replyText.length > 0xff) {
    const kept = new Uint8Array(0xff - "...".length);
    replyText = `${replyText.slice(0, new TextEncoder().encodeInto(error.message, kept).written)}...`;
  }
  return { replyCode: error.reply.code, replyText, classId: causeId >>> 16, methodId: causeId & 0xffff };
}
