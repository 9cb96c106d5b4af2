import { type Block, type ByteString, copyBytes } from "./block.ts";
import { ByteReader } from "./byte-reader.ts";
import { findField, readTable } from "./field-table.ts";
import { EMPTY_TABLE, type FieldTable, type FieldValue } from "./field-value.ts";
import { locateProperty, Property } from "./properties.ts";

/** Bodies from this size up are passed around by reference; smaller ones are cheaper to copy. */
export const LARGE_BODY_BYTES = 16 * 1024;

/** The size of an encoded exchange and routing key. */
export function addressBytesAt(view: DataView, at: number): number {
  const exchangeBytes = view.getUint8(at);
  return 2 + exchangeBytes + view.getUint8(at + 1 + exchangeBytes);
}

/**
 * A published message, as offsets into the bytes it arrived in. Once queued it never changes. It is shared by
 * every queue it was routed to, and decodes nothing until asked.
 */
export class Message {
  readonly block: Block;
  /** The exchange and the routing key, as two short strings. */
  readonly addressAt: number;
  readonly addressBytes: number;
  readonly propertiesAt: number;
  readonly propertiesBytes: number;
  readonly bodyAt: number;
  readonly bodyBytes: number;
  /** The body, when it is not in `block`. */
  readonly pieces: readonly Buffer[] | undefined;
  readonly traits: number;
  publishedMs: number;
  /** How many queues keep it in memory, for the store's accounts. */
  holders = 0;

  constructor(
    block: Block,
    addressAt: number,
    propertiesAt: number,
    propertiesBytes: number,
    bodyAt: number,
    bodyBytes: number,
    pieces: readonly Buffer[] | undefined,
    traits: number,
    publishedMs: number,
  ) {
    this.block = block;
    this.addressAt = addressAt;
    this.addressBytes = addressBytesAt(block.view, addressAt);
    this.propertiesAt = propertiesAt;
    this.propertiesBytes = propertiesBytes;
    this.bodyAt = bodyAt;
    this.bodyBytes = bodyBytes;
    this.pieces = pieces;
    this.traits = traits;
    this.publishedMs = publishedMs;
  }

  get totalBytes(): number {
    return this.addressBytes + this.propertiesBytes + this.bodyBytes;
  }

  /** The exchange and the routing key as they are encoded. */
  get address(): ByteString {
    return this.block.bytes.toString("latin1", this.addressAt, this.addressAt + this.addressBytes);
  }

  get exchange(): string {
    const at = this.addressAt + 1;
    return this.block.bytes.toString("utf8", at, at + this.block.view.getUint8(this.addressAt));
  }

  get routingKey(): ByteString {
    const at = this.addressAt + 2 + this.block.view.getUint8(this.addressAt);
    return this.block.bytes.toString("latin1", at, this.addressAt + this.addressBytes);
  }

  get priority(): number {
    const at = this.#locate(Property.priority);
    return at < 0 ? 0 : this.block.view.getUint8(at);
  }

  get timestamp(): bigint | undefined {
    const at = this.#locate(Property.timestamp);
    return at < 0 ? undefined : this.block.view.getBigUint64(at);
  }

  /** One of the properties that are short strings. */
  stringProperty(property: number): ByteString | undefined {
    const at = this.#locate(property);
    return at < 0 ? undefined : new ByteReader(this.block, at).shortString();
  }

  header(name: ByteString): FieldValue | undefined {
    const at = this.#locate(Property.headers);
    return at < 0 ? undefined : findField(this.block, at, name);
  }

  headers(): FieldTable {
    const at = this.#locate(Property.headers);
    return at < 0 ? EMPTY_TABLE : readTable(new ByteReader(this.block, at));
  }

  bodyPieces(): readonly Buffer[] {
    return this.pieces ?? [this.block.bytes.subarray(this.bodyAt, this.bodyAt + this.bodyBytes)];
  }

  copyBody(target: Block, to: number): void {
    if (this.pieces === undefined) {
      copyBytes(this.block, this.bodyAt, this.bodyBytes, target, to);
      return;
    }
    let at = to;
    for (const piece of this.pieces) {
      target.bytes.set(piece, at);
      at += piece.length;
    }
  }

  #locate(property: number): number {
    return locateProperty(this.block.view, this.propertiesAt, property);
  }
}
