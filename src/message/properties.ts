import { type Block, bytesEqual } from "./block.ts";
import { ByteReader } from "./byte-reader.ts";
import { syntaxError } from "./errors.ts";
import { checkValue, enterNested } from "./field-table.ts";

/** Each property's bit in the flags that precede them. They follow in this order. */
export const Property = {
  contentType: 0x8000,
  contentEncoding: 0x4000,
  headers: 0x2000,
  deliveryMode: 0x1000,
  priority: 0x0800,
  correlationId: 0x0400,
  replyTo: 0x0200,
  expiration: 0x0100,
  messageId: 0x0080,
  timestamp: 0x0040,
  type: 0x0020,
  userId: 0x0010,
  appId: 0x0008,
  clusterId: 0x0004,
} as const;

/** What the broker must know about a message without decoding it again. These bits are stored on disk. */
export const Trait = {
  persistent: 1,
  expires: 2,
  scheduled: 4,
  prioritised: 8,
  /** Its CC and BCC headers add routing keys. */
  copied: 16,
  /** It has a BCC header, which consumers must not see. */
  blind: 32,
  /** Its x-death header is the broker's own, not a client's copy. */
  deadLettered: 64,
  claimsUser: 128,
  wantsDirectReply: 256,
} as const;

export const DIRECT_REPLY_QUEUE = "amq.rabbitmq.reply-to";
export const DELIVER_AT_HEADER = "x-deliver-at";

const PERSISTENT_MODE = 2;
const UNDEFINED_FLAGS = 0x0003;

export function firstProperty(flags: number): number {
  return 0x8000_0000 >>> Math.clz32(flags);
}

/** The encoded size of the checked property at `at`. */
export function propertyBytes(view: DataView, property: number, at: number): number {
  if (property === Property.headers) return 4 + view.getUint32(at);
  if (property === Property.deliveryMode || property === Property.priority) return 1;
  return property === Property.timestamp ? 8 : 1 + view.getUint8(at);
}

/** Where a property begins in checked properties, or -1 if it is absent. */
export function locateProperty(view: DataView, propertiesAt: number, wanted: number): number {
  let flags = view.getUint16(propertiesAt);
  if ((flags & wanted) === 0) return -1;
  let at = propertiesAt + 2;
  for (let property = firstProperty(flags); property !== wanted; property = firstProperty(flags)) {
    at += propertyBytes(view, property, at);
    flags ^= property;
  }
  return at;
}

/** Checks encoded properties, since a malformed one would break every consumer, and returns their traits. */
export function scanProperties(block: Block, start: number, end: number): number {
  if (end - start === 3 && block.view.getUint16(start) === Property.deliveryMode) {
    return block.view.getUint8(start + 2) === PERSISTENT_MODE ? Trait.persistent : 0;
  }
  const reader = new ByteReader(block, start, end);
  let flags = reader.uint16();
  if (flags & UNDEFINED_FLAGS) throw syntaxError("the property flags name properties that do not exist");
  let traits = 0;
  while (flags !== 0) {
    const property = firstProperty(flags);
    flags ^= property;
    traits |= scanProperty(reader, property);
  }
  if (reader.at !== end) throw syntaxError("there are bytes after the last property");
  return traits;
}

function scanProperty(reader: ByteReader, property: number): number {
  switch (property) {
    case Property.headers:
      return scanHeaders(reader);
    case Property.deliveryMode:
      return reader.uint8() === PERSISTENT_MODE ? Trait.persistent : 0;
    case Property.priority:
      return reader.uint8() > 0 ? Trait.prioritised : 0;
    case Property.timestamp:
      reader.skip(8);
      return 0;
  }
  const length = reader.uint8();
  const at = reader.skip(length);
  if (property === Property.expiration) return Trait.expires;
  if (property === Property.userId) return Trait.claimsUser;
  const isDirectReply = property === Property.replyTo && bytesEqual(reader.block, at, length, DIRECT_REPLY_QUEUE);
  return isDirectReply ? Trait.wantsDirectReply : 0;
}

function scanHeaders(reader: ByteReader): number {
  const block = reader.block;
  const outerEnd = enterNested(reader, 0);
  let traits = 0;
  while (reader.at < reader.end) {
    const length = reader.uint8();
    const at = reader.skip(length);
    if (bytesEqual(block, at, length, "CC")) traits |= Trait.copied;
    else if (bytesEqual(block, at, length, "BCC")) traits |= Trait.copied | Trait.blind;
    else if (bytesEqual(block, at, length, DELIVER_AT_HEADER)) traits |= Trait.scheduled;
    checkValue(reader, 1);
  }
  reader.end = outerEnd;
  return traits;
}
