import { Arena, Block, type ByteString, bytesEqual, copyBytes } from "./block.ts";
import { ByteReader } from "./byte-reader.ts";
import { ByteWriter } from "./byte-writer.ts";
import { enterNested, skipValue, writeEntry } from "./field-table.ts";
import type { FieldValue } from "./field-value.ts";
import { LARGE_BODY_BYTES, Message } from "./message.ts";
import { firstProperty, Property, propertyBytes } from "./properties.ts";

/** A header to set, or with no value, to remove. A block is the whole entry, from `encodeOnce`. */
export type HeaderEdit = readonly [name: ByteString, value: FieldValue | Block | undefined];

/** For an edit that is made to many messages. */
export function encodeOnce(edit: HeaderEdit): HeaderEdit {
  const [name, value] = edit;
  if (value === undefined || value instanceof Block) return edit;
  const writer = new ByteWriter();
  writeEntry(writer, name, value);
  return [name, new Block(writer.written())];
}

export interface Edits {
  readonly address?: readonly [exchange: ByteString, routingKey: ByteString];
  readonly headers?: readonly HeaderEdit[];
  readonly replyTo?: ByteString;
  readonly dropExpiration?: boolean;
  readonly traits?: number;
  readonly publishedMs?: number;
}

/** Makes changed copies of messages. What an edit does not name is carried over byte for byte. */
export class MessageEditor {
  readonly #arena = new Arena();
  readonly #head = new ByteWriter();

  edit(message: Message, edits: Edits): Message {
    const head = this.#head;
    head.length = 0;
    if (edits.address) for (const part of edits.address) head.shortString(part);
    else head.copy(message.block, message.addressAt, message.addressBytes);
    const addressBytes = head.length;
    this.#writeProperties(message, edits);

    const pieces = message.bodyBytes >= LARGE_BODY_BYTES ? message.bodyPieces() : undefined;
    const at = this.#arena.reserve(head.length + (pieces ? 0 : message.bodyBytes));
    const block = this.#arena.block;
    copyBytes(head.block, 0, head.length, block, at);
    if (!pieces) message.copyBody(block, at + head.length);
    return new Message(
      block,
      at,
      at + addressBytes,
      head.length - addressBytes,
      at + head.length,
      message.bodyBytes,
      pieces,
      edits.traits ?? message.traits,
      edits.publishedMs ?? message.publishedMs,
    );
  }

  #writeProperties({ block, propertiesAt }: Message, edits: Edits): void {
    const head = this.#head;
    const present = block.view.getUint16(propertiesAt);
    let kept = present;
    if (edits.headers) kept |= Property.headers;
    if (edits.replyTo !== undefined) kept |= Property.replyTo;
    if (edits.dropExpiration) kept &= ~Property.expiration;
    head.uint16(kept);

    let at = propertiesAt + 2;
    for (let flags = present | kept; flags !== 0; ) {
      const property = firstProperty(flags);
      flags ^= property;
      const length = present & property ? propertyBytes(block.view, property, at) : 0;
      if (property === Property.headers && edits.headers) {
        this.#writeHeaders(new ByteReader(block, at, at + length), edits.headers);
      } else if (property === Property.replyTo && edits.replyTo !== undefined) head.shortString(edits.replyTo);
      else if (kept & property) head.copy(block, at, length);
      at += length;
    }
  }

  #writeHeaders(old: ByteReader, edits: readonly HeaderEdit[]): void {
    const head = this.#head;
    const sizeAt = head.beginSized();
    if (old.at < old.end) enterNested(old, 0);
    while (old.at < old.end) {
      const entryAt = old.at;
      const keyBytes = old.uint8();
      const keyAt = old.skip(keyBytes);
      skipValue(old);
      const isEdited = edits.some((edit) => bytesEqual(old.block, keyAt, keyBytes, edit[0]));
      if (!isEdited) head.copy(old.block, entryAt, old.at - entryAt);
    }
    for (const edit of edits) {
      const value = edit[1];
      if (value instanceof Block) head.copy(value, 0, value.size);
      else if (value) writeEntry(head, edit[0], value);
    }
    head.endSized(sizeAt);
  }
}
