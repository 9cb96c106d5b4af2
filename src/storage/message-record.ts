import { type Block, copyBytes } from "../message/block.ts";
import type { ByteWriter } from "../message/byte-writer.ts";
import { addressBytesAt, Message } from "../message/message.ts";

/** A stored message, the same in the journal and in chunks: these fields, then address, properties and body. */
const RECORD = { traitsAt: 0, publishedAt: 2, propertiesBytesAt: 10, bodyBytesAt: 14, addressAt: 18 } as const;

export function recordBytesOf(message: Message): number {
  return RECORD.addressAt + message.totalBytes;
}

export function writeMessageRecord(writer: ByteWriter, message: Message): void {
  const at = writer.claim(recordBytesOf(message));
  const target = writer.block;
  const { block, addressBytes, propertiesBytes } = message;
  target.view.setUint16(at + RECORD.traitsAt, message.traits);
  target.view.setFloat64(at + RECORD.publishedAt, message.publishedMs);
  target.view.setUint32(at + RECORD.propertiesBytesAt, propertiesBytes);
  target.view.setUint32(at + RECORD.bodyBytesAt, message.bodyBytes);
  const propertiesAt = at + RECORD.addressAt + addressBytes;
  copyBytes(block, message.addressAt, addressBytes, target, at + RECORD.addressAt);
  copyBytes(block, message.propertiesAt, propertiesBytes, target, propertiesAt);
  message.copyBody(target, propertiesAt + propertiesBytes);
}

/** The record's checksum must have been verified. The message points into `block`. */
export function readMessageRecord(block: Block, at: number): Message {
  const view = block.view;
  const addressAt = at + RECORD.addressAt;
  const propertiesAt = addressAt + addressBytesAt(view, addressAt);
  const propertiesBytes = view.getUint32(at + RECORD.propertiesBytesAt);
  return new Message(
    block,
    addressAt,
    propertiesAt,
    propertiesBytes,
    propertiesAt + propertiesBytes,
    view.getUint32(at + RECORD.bodyBytesAt),
    undefined,
    view.getUint16(at + RECORD.traitsAt),
    view.getFloat64(at + RECORD.publishedAt),
  );
}
