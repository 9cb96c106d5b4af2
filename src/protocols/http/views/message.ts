import { isUtf8 } from "node:buffer";
import * as v from "valibot";
import { type ByteString, toByteString, toText } from "../../../message/block.ts";
import { ByteReader } from "../../../message/byte-reader.ts";
import { ByteWriter } from "../../../message/byte-writer.ts";
import { readTable, writeTable } from "../../../message/field-table.ts";
import { jsonOfTable } from "../../../message/json-fields.ts";
import { Message } from "../../../message/message.ts";
import { locateProperty, Property, scanProperties } from "../../../message/properties.ts";
import { badRequest } from "../errors.ts";
import { ShortString, Table, wholeNumber } from "../schemas.ts";

/** The smallest frame that a client may ask for is larger, but this is what nearly all of them use. */
const PROPERTIES_MAX_BYTES = 128 * 1024 - 32;

const text = v.nullish(ShortString);
const octet = v.nullish(wholeNumber(0, 0xff));

export const Properties = v.object({
  content_type: text,
  content_encoding: text,
  headers: v.nullish(Table),
  delivery_mode: octet,
  priority: octet,
  correlation_id: text,
  reply_to: text,
  expiration: v.nullish(v.union([ShortString, v.pipe(v.number(), v.transform(String))])),
  message_id: text,
  timestamp: v.nullish(wholeNumber(0)),
  type: text,
  user_id: text,
  app_id: text,
  cluster_id: text,
});

type Properties = v.InferOutput<typeof Properties>;

/** In the order in which they are encoded. */
const NAMED_PROPERTIES = Object.entries(Property).map(([name, bit]) => ({
  name: name.replace(/[A-Z]/g, (capital) => `_${capital.toLowerCase()}`) as keyof Properties,
  bit,
}));

function writeProperties(writer: ByteWriter, properties: Properties): void {
  const present = NAMED_PROPERTIES.filter(({ name }) => (properties[name] ?? undefined) !== undefined);
  writer.uint16(present.reduce((flags, { bit }) => flags | bit, 0));
  for (const { name, bit } of present) {
    const value = properties[name] ?? "";
    if (typeof value === "string") writer.shortString(value);
    else if (typeof value === "object") writeTable(writer, value);
    else if (bit === Property.timestamp) writer.uint64(value);
    else writer.uint8(value);
  }
}

export interface Draft {
  readonly exchange: string;
  readonly routingKey: ByteString;
  readonly properties: Properties;
  readonly body: Uint8Array;
}

export function composeMessage({ exchange, routingKey, properties, body }: Draft, nowMs: number): Message {
  const writer = new ByteWriter();
  writer.shortString(toByteString(exchange));
  writer.shortString(routingKey);
  const propertiesAt = writer.length;
  writeProperties(writer, properties);
  const bodyAt = writer.length;
  const propertiesBytes = bodyAt - propertiesAt;
  if (propertiesBytes > PROPERTIES_MAX_BYTES) {
    throw badRequest(`the properties take ${propertiesBytes} bytes, and a frame holds ${PROPERTIES_MAX_BYTES}`);
  }
  writer.bytes(body);
  const traits = scanProperties(writer.block, propertiesAt, bodyAt);
  return new Message(writer.block, 0, propertiesAt, propertiesBytes, bodyAt, body.length, undefined, traits, nowMs);
}

function propertiesOf({ block, propertiesAt }: Message): object {
  const read = (reader: ByteReader, bit: number): unknown => {
    if (bit === Property.headers) return jsonOfTable(readTable(reader));
    if (bit === Property.timestamp) return reader.uint64();
    return bit === Property.deliveryMode || bit === Property.priority ? reader.uint8() : toText(reader.shortString());
  };
  return Object.fromEntries(
    NAMED_PROPERTIES.flatMap(({ name, bit }) => {
      const at = locateProperty(block.view, propertiesAt, bit);
      return at < 0 ? [] : [[name, read(new ByteReader(block, at), bit)]];
    }),
  );
}

export interface PayloadOptions {
  /** With `auto`, a body that is UTF-8 is shown as text. */
  readonly encoding: "auto" | "base64";
  readonly truncate?: number | undefined;
}

export function messageView(message: Message, { encoding, truncate }: PayloadOptions): object {
  const body = Buffer.concat(message.bodyPieces());
  const shown = body.subarray(0, truncate);
  const isText = encoding === "auto" && isUtf8(body);
  return {
    exchange: message.exchange,
    routing_key: toText(message.routingKey),
    properties: propertiesOf(message),
    payload_bytes: body.length,
    // As a stream, so that a character which the cut went through is left out.
    payload: isText
      ? new TextDecoder("utf-8", { ignoreBOM: true }).decode(shown, { stream: true })
      : shown.toString("base64"),
    payload_encoding: isText ? "string" : "base64",
  };
}
