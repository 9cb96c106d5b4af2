import { type Block, copyBytes } from "../../message/block.ts";
import { LARGE_BODY_BYTES, type Message } from "../../message/message.ts";
import type { Output } from "../transport/output.ts";
import { addressOf, propertiesOf } from "./content.ts";
import { BODIES_TAG } from "./wire/bodies-field.ts";
import { beginFrame, endFrame, FrameType, pb } from "./wire/frames.ts";

// Small enough that the client works on one batch while the next is made.
const FULL_MESSAGES = 512;
const FULL_BYTES = 60 * 1024;

function sameBytes(block: Block, at: number, other: Block, otherAt: number, length: number): boolean {
  if (block === other && at === otherAt) return true;
  for (let i = length - 1; i >= 0; i--) if (block.bytes[at + i] !== other.bytes[otherAt + i]) return false;
  return true;
}

function sameAddress(a: Message, b: Message): boolean {
  return a.addressBytes === b.addressBytes && sameBytes(a.block, a.addressAt, b.block, b.addressAt, a.addressBytes);
}

function sameProperties(a: Message, b: Message): boolean {
  const length = a.propertiesBytes;
  return length === b.propertiesBytes && sameBytes(a.block, a.propertiesAt, b.block, b.propertiesAt, length);
}

function liesAt(message: Message, first: Message, offset: number): boolean {
  const isInBlock = message.pieces === undefined && first.pieces === undefined;
  return isInBlock && message.block === first.block && message.bodyAt === first.bodyAt + offset;
}

/** Writes a message's body, and what follows it up to `bytes` in all. */
function writeBodies(output: Output, { block, bodyAt, pieces }: Message, bytes: number): void {
  if (pieces !== undefined) for (const piece of pieces) output.pass(piece);
  else if (bytes >= LARGE_BODY_BYTES) output.pass(block.bytes.subarray(bodyAt, bodyAt + bytes));
  else {
    const at = output.claim(bytes);
    copyBytes(block, bodyAt, bytes, output.block, at);
  }
}

/** Deliveries to one channel with delivery tags in a row, on their way to becoming one frame. */
export class OutgoingBatch {
  readonly #messages: Message[] = [];
  readonly #consumerIndexOf = new Map<string, number>();
  readonly #columns;
  #lastConsumerTag: string | undefined;
  #consumerIndex = 0;
  #bodyBytes = 0;
  #totalBytes = 0;

  constructor(channelId: number, firstTag: number) {
    this.#columns = {
      channelId,
      firstTag,
      consumerTags: [] as string[],
      consumerIndexes: [] as number[],
      redelivered: [] as boolean[],
      addresses: [] as pb.Address.$Properties[],
      properties: [] as pb.Properties.$Properties[],
      addressIndexes: [] as number[],
      propertiesIndexes: [] as number[],
      bodySizes: [] as number[],
    };
  }

  get isFull(): boolean {
    return this.#messages.length >= FULL_MESSAGES || this.#totalBytes >= FULL_BYTES;
  }

  add(consumerTag: string, redelivered: boolean, message: Message): void {
    const columns = this.#columns;
    const previous = this.#messages.at(-1);
    if (consumerTag !== this.#lastConsumerTag) this.#switchConsumer(consumerTag);
    if (previous === undefined || !sameAddress(previous, message)) columns.addresses.push(addressOf(message));
    if (previous === undefined || !sameProperties(previous, message)) columns.properties.push(propertiesOf(message));
    columns.consumerIndexes.push(this.#consumerIndex);
    columns.redelivered.push(redelivered);
    columns.addressIndexes.push(columns.addresses.length - 1);
    columns.propertiesIndexes.push(columns.properties.length - 1);
    columns.bodySizes.push(message.bodyBytes);
    this.#messages.push(message);
    this.#bodyBytes += message.bodyBytes;
    this.#totalBytes += message.totalBytes;
  }

  /** The bodies go from their messages straight to the output, and are not joined first. */
  writeTo(output: Output): void {
    const writer = pb.Deliver.encode(this.#columns, beginFrame()).uint32(BODIES_TAG).uint32(this.#bodyBytes);
    output.copy(endFrame(FrameType.DELIVER, writer, this.#bodyBytes));
    const messages = this.#messages;
    for (let next = 0; next < messages.length; ) {
      const first = messages[next++] as Message;
      // Bodies that were published in one batch lie side by side, and go out as one.
      let bytes = first.bodyBytes;
      while (next < messages.length && liesAt(messages[next] as Message, first, bytes))
        bytes += (messages[next++] as Message).bodyBytes;
      writeBodies(output, first, bytes);
    }
    output.flushIfLarge();
  }

  #switchConsumer(tag: string): void {
    this.#lastConsumerTag = tag;
    this.#consumerIndex = this.#consumerIndexOf.get(tag) ?? this.#columns.consumerTags.push(tag) - 1;
    this.#consumerIndexOf.set(tag, this.#consumerIndex);
  }
}
