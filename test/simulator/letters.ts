import { Block } from "../../src/message/block.ts";
import { ByteWriter } from "../../src/message/byte-writer.ts";
import { writeTable } from "../../src/message/field-table.ts";
import { Field, type FieldTable, stringOf } from "../../src/message/field-value.ts";
import { LARGE_BODY_BYTES, Message } from "../../src/message/message.ts";
import { Property, scanProperties, Trait } from "../../src/message/properties.ts";

export const GROUP_HEADER = "group";

/** What a client chose to publish. Its body follows from its id and size. */
export interface Letter {
  readonly id: number;
  readonly exchange: string;
  readonly routingKey: string;
  readonly bodyBytes: number;
  readonly isPersistent: boolean;
  readonly isInTransaction: boolean;
  readonly priority: number;
  readonly ttlMs?: number;
  readonly deliverAtMs?: number;
  readonly delayMs?: number;
  readonly group?: string;
  readonly key?: string;
}

/** Leaves out what is undefined. */
export function tableOf(values: Record<string, string | number | boolean | undefined>): FieldTable {
  const fieldOf = { string: Field.string, number: Field.long, boolean: Field.bool };
  const entries = Object.entries(values).filter(([, value]) => value !== undefined);
  return new Map(entries.map(([name, value]) => [name, fieldOf[typeof value](value)]));
}

function bodyOf({ id, bodyBytes }: Letter): Buffer {
  return Buffer.alloc(bodyBytes, `<${id}>`);
}

export function encodeLetter(letter: Letter, nowMs: number): Message {
  const writer = new ByteWriter();
  writer.shortString(letter.exchange);
  writer.shortString(letter.routingKey);
  const propertiesAt = writer.length;
  const { headers, deliveryMode, priority, expiration, messageId } = Property;
  writer.uint16(headers | deliveryMode | priority | messageId | (letter.ttlMs === undefined ? 0 : expiration));
  const table = tableOf({
    "x-deliver-at": letter.deliverAtMs,
    "x-delay": letter.delayMs,
    "x-deduplication-header": letter.key,
    [GROUP_HEADER]: letter.group,
  });
  writeTable(writer, table);
  writer.uint8(letter.isPersistent ? 2 : 1);
  writer.uint8(letter.priority);
  if (letter.ttlMs !== undefined) writer.shortString(String(letter.ttlMs));
  writer.shortString(String(letter.id));

  const bodyAt = writer.length;
  const body = bodyOf(letter);
  const pieces = body.length >= LARGE_BODY_BYTES ? [body.subarray(0, 5000), body.subarray(5000)] : undefined;
  if (pieces === undefined) writer.bytes(body);
  const block = new Block(writer.written());
  const traits = scanProperties(block, propertiesAt, bodyAt);
  return new Message(block, 0, propertiesAt, bodyAt - propertiesAt, bodyAt, body.length, pieces, traits, nowMs);
}

export function idOf(message: Message): number {
  return Number(message.stringProperty(Property.messageId));
}

/** The queue that first dead-lettered it. With the id, that tells apart the copies that can meet in one queue. */
export function originOf(message: Message): string | undefined {
  return stringOf(message.header("x-first-death-queue"));
}

export function isIntact(message: Message, letter: Letter): boolean {
  const hasOwnAddress = message.exchange === letter.exchange && message.routingKey === letter.routingKey;
  return (
    (hasOwnAddress || originOf(message) !== undefined) &&
    ((message.traits & Trait.persistent) !== 0 || !letter.isPersistent) &&
    message.priority === letter.priority &&
    stringOf(message.header(GROUP_HEADER)) === letter.group &&
    bodyOf(letter).equals(Buffer.concat(message.bodyPieces()))
  );
}
