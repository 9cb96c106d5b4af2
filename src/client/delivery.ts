import type { pb } from "../protocols/native/wire/frames.ts";
import type { Message, Properties } from "./message.ts";
import { decodeProperties } from "./properties.ts";
import type { Table } from "./values.ts";

const UTF8 = new TextDecoder("utf-8", { ignoreBOM: true });
const UTF8_WITHOUT_BOM = new TextDecoder();

/**
 * A stretch of a channel's life in which its delivery tags keep their meaning. When it is over, the broker has taken
 * back every unsettled message, and the same tags may come to mean other messages.
 */
export class Tenure {
  readonly owner: object;
  isOver = false;
  /** Every tag up to this one is settled. */
  settledUpTo = 0;

  constructor(owner: object) {
    this.owner = owner;
  }
}

/** A received message, with what is needed to settle it. It decodes nothing until asked. */
export class Delivery implements Message {
  readonly exchange: string;
  readonly routingKey: string;
  redelivered = false;
  readonly #bodies: Uint8Array;
  readonly #bodyAt: number;
  readonly #bodyEnd: number;
  readonly #encodedProperties: pb.Properties.$Properties;
  #body: Uint8Array | undefined;
  #properties: Properties | undefined;
  #tenure: Tenure | undefined;
  #tag = 0;
  #isSettled = true;

  constructor(address: pb.Address, properties: pb.Properties.$Properties, bodies: Uint8Array, at: number, end: number) {
    this.exchange = address.exchange;
    this.routingKey = address.routingKey;
    this.#encodedProperties = properties;
    this.#bodies = bodies;
    this.#bodyAt = at;
    this.#bodyEnd = end;
  }

  static of(content: pb.Content.$Properties | null): Delivery {
    const { address, properties, body } = content as pb.Content;
    return new Delivery(address as pb.Address, properties ?? {}, body, 0, body.length);
  }

  get body(): Uint8Array {
    this.#body ??= this.#bodies.subarray(this.#bodyAt, this.#bodyEnd);
    return this.#body;
  }

  get properties(): Properties {
    this.#properties ??= decodeProperties(this.#encodedProperties);
    return this.#properties;
  }

  get headers(): Table {
    return this.properties.headers ?? {};
  }

  get attempt(): number {
    // On a first delivery, the header is one that a publisher copied from another message.
    const failures = this.redelivered ? this.headers["x-delivery-count"] : 0;
    return typeof failures === "number" ? failures + 1 : 1;
  }

  /** Undefined unless the broker expects it to be settled. */
  get tenure(): Tenure | undefined {
    return this.#tenure;
  }

  get tag(): number {
    return this.#tag;
  }

  get isSettled(): boolean {
    return this.#isSettled || this.#tag <= (this.#tenure as Tenure).settledUpTo;
  }

  set isSettled(isSettled: boolean) {
    this.#isSettled = isSettled;
  }

  awaitSettling(tenure: Tenure, tag: number): void {
    this.#tenure = tenure;
    this.#tag = tag;
    this.#isSettled = false;
  }

  text(): string {
    return UTF8.decode(this.body);
  }

  json<Value>(): Value {
    return JSON.parse(UTF8_WITHOUT_BOM.decode(this.body));
  }

  [Symbol.for("nodejs.util.inspect.custom")](): object {
    const { exchange, routingKey, redelivered, properties, body } = this;
    return { exchange, routingKey, redelivered, properties, body };
  }
}
