import { randomBytes } from "node:crypto";
import { Block, copyBytes } from "../../src/message/block.ts";
import { ByteWriter, setUint64 } from "../../src/message/byte-writer.ts";
import { writeTable } from "../../src/message/field-table.ts";
import { Field, type FieldTable, type FieldValue } from "../../src/message/field-value.ts";
import { Property } from "../../src/message/properties.ts";
import { BASIC_CONTENT, FRAME, FRAME_MAX_BYTES, FrameType } from "../../src/protocols/amqp/frames.ts";
import { encodeMethod } from "../../src/protocols/amqp/method-codec.ts";
import { writeFrame } from "./frame.ts";

/** A body begins with when it was sent and its number, both doubles. */
export const STAMP_BYTES = 16;

/** In a routing key or a header, this becomes different for every message. Use it once in a message. */
export const UNIQUE = "@unique@";
/** As a header's value, this becomes the time that the row's `dueAt` gives. */
export const DUE: FieldValue = { type: "long", value: Buffer.from("@due-at@").readBigInt64BE() };

export type Plain = Readonly<Record<string, string | number | boolean | FieldValue>>;

export function tableOf(plain: Plain = {}): FieldTable {
  const fieldOf = (value: Plain[string]): FieldValue => {
    if (typeof value === "object") return value;
    if (typeof value === "string") return Field.string(value);
    return typeof value === "number" ? Field.long(value) : Field.bool(value);
  };
  return new Map(Object.entries(plain).map(([key, value]) => [key, fieldOf(value)]));
}

export interface Properties {
  readonly contentType?: string;
  readonly headers?: Plain;
  readonly deliveryMode?: number;
  readonly priority?: number;
  readonly correlationId?: string;
  readonly replyTo?: string;
  readonly expiration?: string;
  readonly messageId?: string;
  readonly type?: string;
  readonly appId?: string;
}

function writeProperties(writer: ByteWriter, properties: Properties): void {
  const present = Object.entries(Property).filter(([name]) => name in properties);
  writer.uint16(present.reduce((flags, [, bit]) => flags | bit, 0));
  for (const [name] of present) {
    const value = properties[name as keyof Properties];
    if (typeof value === "string") writer.shortString(value);
    else if (typeof value === "number") writer.uint8(value);
    else writeTable(writer, tableOf(value));
  }
}

/** The frames of a publish, encoded once and then copied with a few bytes changed. */
export class PublishTemplate {
  readonly #frames: Block;
  readonly #channelOffsets: number[] = [];
  readonly #uniqueAt: number;
  readonly #dueAt: number;
  readonly #bodyAt: number;

  constructor(exchange: string, routingKey: string, properties: Properties, bodyBytes: number) {
    const writer = new ByteWriter();
    const frame = (type: number, writePayload: () => void): void => {
      this.#channelOffsets.push(writer.length + FRAME.channelAt);
      writeFrame(writer, type, 1, writePayload);
    };
    const method = {
      method: "basic.publish",
      ticket: 0,
      exchange,
      routingKey,
      mandatory: false,
      immediate: false,
    } as const;
    frame(FrameType.method, () => encodeMethod(writer, method));
    frame(FrameType.header, () => {
      writer.uint32(BASIC_CONTENT);
      writer.uint64(bodyBytes);
      writeProperties(writer, properties);
    });
    this.#uniqueAt = writer.written().indexOf(UNIQUE);
    this.#dueAt = writer.written().indexOf("@due-at@");
    this.#bodyAt = writer.length + FRAME.payloadAt;
    const frameBytes = FRAME_MAX_BYTES - FRAME.overheadBytes;
    for (let left = bodyBytes; left > 0; left -= frameBytes) {
      frame(FrameType.body, () => writer.bytes(randomBytes(Math.min(left, frameBytes))));
    }
    this.#frames = new Block(writer.written());
  }

  write(out: ByteWriter, channelId: number, number: number, sentMs: number, dueMs = 0): void {
    const at = out.claim(this.#frames.size);
    const view = out.block.view;
    copyBytes(this.#frames, 0, this.#frames.size, out.block, at);
    if (channelId !== 1) for (const offset of this.#channelOffsets) view.setUint16(at + offset, channelId);
    view.setFloat64(at + this.#bodyAt, sentMs);
    view.setFloat64(at + this.#bodyAt + 8, number);
    if (this.#dueAt >= 0) setUint64(view, at + this.#dueAt, dueMs);
    if (this.#uniqueAt < 0) return;
    for (let i = 0; i < UNIQUE.length; i++) view.setUint8(at + this.#uniqueAt + i, 97 + ((number >>> (4 * i)) & 15));
  }
}
