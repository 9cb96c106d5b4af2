import type { Table } from "./values.ts";

/** Bytes, or a string, which is sent as UTF-8. */
export type Body = Uint8Array | ArrayBuffer | ArrayBufferView | string;

/** AMQP's message properties. Each string holds at most 255 bytes. */
export interface Properties {
  readonly contentType?: string | undefined;
  readonly contentEncoding?: string | undefined;
  readonly headers?: Table | undefined;
  /** 2 if the message is persistent. */
  readonly deliveryMode?: number | undefined;
  /** Higher goes first, in a queue that has priorities. */
  readonly priority?: number | undefined;
  readonly correlationId?: string | undefined;
  readonly replyTo?: string | undefined;
  /** The time to live in milliseconds, in decimal digits. */
  readonly expiration?: string | undefined;
  readonly messageId?: string | undefined;
  /** Seconds since 1970, by convention. */
  readonly timestamp?: number | bigint | undefined;
  readonly type?: string | undefined;
  /** The broker checks that it is the publisher's user name. */
  readonly userId?: string | undefined;
  readonly appId?: string | undefined;
  readonly clusterId?: string | undefined;
}

export interface PublishOptions extends Omit<Properties, "timestamp"> {
  /** Keep it on disk, in a durable queue. Default: true. */
  readonly persistent?: boolean | undefined;
  /** Reject with an `UnroutableError` if it reaches no queue. Default: true. */
  readonly mandatory?: boolean | undefined;
  /** A date, or seconds since 1970. */
  readonly timestamp?: Date | number | bigint | undefined;
  /** It expires if it has waited this long in a queue. */
  readonly ttlMs?: number | undefined;
  /** It is not delivered before this date, or these milliseconds since 1970. */
  readonly deliverAt?: Date | number | undefined;
  /** It is not delivered until this long after the broker gets it. */
  readonly delayMs?: number | undefined;
  /** A queue with `groups` delivers the messages of one group in order, one at a time. */
  readonly group?: string | undefined;
  /** A queue with `deduplication` drops a message whose id it has seen. */
  readonly deduplicationId?: string | undefined;
}

/** A message that the broker has sent. */
export interface Message {
  /** In Node it is a `Buffer`. It shares memory with the rest of its batch, so copy it to keep it for long. */
  readonly body: Uint8Array;
  readonly exchange: string;
  readonly routingKey: string;
  readonly properties: Properties;
  /** `properties.headers`, or an empty table. */
  readonly headers: Table;
  /** It may have been delivered before. */
  readonly redelivered: boolean;
  /** 1 at first, and one more after each failure that the queue has counted. */
  readonly attempt: number;
  /** The body, read as UTF-8. */
  text(): string;
  /** The body, parsed as JSON. It is not checked against `Value`. */
  json<Value = unknown>(): Value;
}
