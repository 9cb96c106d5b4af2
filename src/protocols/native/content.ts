import type { Fetched } from "../../broker/channel/channel.ts";
import { toText } from "../../message/block.ts";
import { ByteReader } from "../../message/byte-reader.ts";
import type { ByteWriter } from "../../message/byte-writer.ts";
import { readTable, writeTable } from "../../message/field-table.ts";
import { Field, type FieldTable } from "../../message/field-value.ts";
import type { Message } from "../../message/message.ts";
import { DELIVER_AT_HEADER, Property } from "../../message/properties.ts";
import { inRange, shortBytes, tableFromWire, tableToWire } from "./fields.ts";
import type { pb } from "./wire/frames.ts";
import { fromBigInt, type Int64, toNumber, toUnsigned } from "./wire/integers.ts";

type PropertyName = keyof typeof Property;

// Messages are kept in AMQP's encoding, so these translate to and from that.
const PROPERTIES = Object.entries(Property).map(([name, flag]) => ({ name: name as PropertyName, flag }));

export function writeAddress(writer: ByteWriter, { exchange, routingKey }: pb.Address): void {
  writer.shortString(shortBytes("the exchange's name", exchange));
  writer.shortString(shortBytes("the routing key", routingKey));
}

function headersOf({ headers, delayMs }: pb.Properties, nowMs: number): FieldTable | null {
  const table = headers && tableFromWire((headers as pb.Table).fields);
  if (delayMs === null) return table;
  const dueMs = Math.min(nowMs + toNumber(delayMs), Number.MAX_SAFE_INTEGER);
  return new Map(table).set(DELIVER_AT_HEADER, Field.long(dueMs));
}

export function writeProperties(writer: ByteWriter, properties: pb.Properties, nowMs: number): void {
  const flagsAt = writer.claim(2);
  let flags = 0;
  for (const { name, flag } of PROPERTIES) {
    const value = name === "headers" ? headersOf(properties, nowMs) : properties[name];
    if (value === null) continue;
    flags |= flag;
    if (typeof value === "string") writer.shortString(shortBytes(name, value));
    else if (name === "headers") writeTable(writer, value as FieldTable);
    else if (name === "timestamp") writer.bigInt64(toUnsigned(value as Int64));
    else writer.uint8(inRange(name, value as number, 0, 0xff));
  }
  writer.block.view.setUint16(flagsAt, flags);
}

export function addressOf(message: Message): pb.Address.$Properties {
  return { exchange: message.exchange, routingKey: toText(message.routingKey) };
}

export function propertiesOf({ block, propertiesAt }: Message): pb.Properties.$Properties {
  const reader = new ByteReader(block, propertiesAt);
  const flags = reader.uint16();
  const properties: pb.Properties.$Properties = {};
  for (const { name, flag } of PROPERTIES) {
    if ((flags & flag) === 0) continue;
    if (name === "headers") properties.headers = { fields: tableToWire(readTable(reader)) };
    else if (name === "timestamp") properties.timestamp = fromBigInt(block.view.getBigUint64(reader.skip(8)));
    else if (name === "deliveryMode" || name === "priority") properties[name] = reader.uint8();
    else properties[name] = toText(reader.shortString());
  }
  return properties;
}

export function contentOf(message: Message): pb.Content.$Properties {
  const pieces = message.bodyPieces();
  const body = pieces.length === 1 ? pieces[0] : Buffer.concat(pieces);
  return { address: addressOf(message), properties: propertiesOf(message), body };
}

export function fetchedOf({ deliveryTag, redelivered, remaining, message }: Fetched): pb.Fetched.$Properties {
  return { deliveryTag, redelivered, remaining, content: contentOf(message) };
}
