import { type Block, type ByteString, copyBytes } from "../../message/block.ts";
import { ByteWriter, setUint64 } from "../../message/byte-writer.ts";
import { LARGE_BODY_BYTES, type Message } from "../../message/message.ts";
import type { Output } from "../transport/output.ts";
import {
  BASIC_CONTENT,
  BASIC_DELIVER,
  CONTENT_HEADER,
  FRAME,
  FRAME_MIN_BYTES,
  FrameType,
  setFrameHead,
} from "./frames.ts";
import { encodeMethod } from "./method-codec.ts";
import type { Method } from "./methods.ts";

/** The delivery tag and the redelivered flag. */
const DELIVERY_BYTES = 9;

/** How every `basic.deliver` to one consumer begins. */
export function deliverPrefix(consumerTag: ByteString): Block {
  const writer = new ByteWriter(5 + consumerTag.length);
  writer.uint32(BASIC_DELIVER);
  writer.shortString(consumerTag);
  return writer.block;
}

/** Turns methods and messages into frames on one connection's output. */
export class FrameWriter {
  bodyFrameMaxBytes = FRAME_MIN_BYTES - FRAME.overheadBytes;
  readonly #output: Output;
  readonly #payload = new ByteWriter();

  constructor(output: Output) {
    this.#output = output;
  }

  method(channelId: number, method: Method): void {
    const payload = this.#payload;
    payload.length = 0;
    encodeMethod(payload, method);
    const at = this.#claimFrame(FrameType.method, channelId, payload.length);
    copyBytes(payload.block, 0, payload.length, this.#output.block, at);
  }

  heartbeat(): void {
    this.#claimFrame(FrameType.heartbeat, 0, 0);
  }

  deliver(channelId: number, prefix: Block, deliveryTag: number, redelivered: boolean, message: Message): void {
    const start = this.#claimFrame(FrameType.method, channelId, prefix.size + DELIVERY_BYTES + message.addressBytes);
    const block = this.#output.block;
    const tagAt = start + prefix.size;
    copyBytes(prefix, 0, prefix.size, block, start);
    setUint64(block.view, tagAt, deliveryTag);
    block.view.setUint8(tagAt + 8, redelivered ? 1 : 0);
    copyBytes(message.block, message.addressAt, message.addressBytes, block, tagAt + DELIVERY_BYTES);
    this.content(channelId, message);
  }

  /** The header frame and the body frames. */
  content(channelId: number, message: Message): void {
    const { bodyBytes, propertiesBytes } = message;
    const output = this.#output;
    const headerAt = this.#claimFrame(FrameType.header, channelId, CONTENT_HEADER.propertiesAt + propertiesBytes);
    output.block.view.setInt32(headerAt, BASIC_CONTENT);
    setUint64(output.block.view, headerAt + CONTENT_HEADER.bodySizeAt, bodyBytes);
    copyBytes(
      message.block,
      message.propertiesAt,
      propertiesBytes,
      output.block,
      headerAt + CONTENT_HEADER.propertiesAt,
    );
    if (bodyBytes >= LARGE_BODY_BYTES || bodyBytes > this.bodyFrameMaxBytes) this.#longBody(channelId, message);
    else if (bodyBytes > 0) {
      const bodyAt = this.#claimFrame(FrameType.body, channelId, bodyBytes);
      message.copyBody(output.block, bodyAt);
    }
  }

  /** Writes all of a frame but its payload, and returns where that goes. */
  #claimFrame(type: number, channelId: number, payloadBytes: number): number {
    const at = this.#output.claim(payloadBytes + FRAME.overheadBytes);
    const view = this.#output.block.view;
    setFrameHead(view, at, type, channelId, payloadBytes);
    view.setUint8(at + FRAME.payloadAt + payloadBytes, FRAME.endMarker);
    return at + FRAME.payloadAt;
  }

  #longBody(channelId: number, message: Message): void {
    const output = this.#output;
    let bodyLeft = message.bodyBytes;
    let frameLeft = 0;
    for (const piece of message.bodyPieces()) {
      for (let from = 0; from < piece.length; ) {
        if (frameLeft === 0) {
          frameLeft = Math.min(bodyLeft, this.bodyFrameMaxBytes);
          bodyLeft -= frameLeft;
          const headAt = output.claim(FRAME.payloadAt);
          setFrameHead(output.block.view, headAt, FrameType.body, channelId, frameLeft);
        }
        const part = piece.subarray(from, from + frameLeft);
        if (part.length >= LARGE_BODY_BYTES) output.pass(part);
        else output.copy(part);
        from += part.length;
        frameLeft -= part.length;
        if (frameLeft > 0) continue;
        const markerAt = output.claim(1);
        output.block.view.setUint8(markerAt, FRAME.endMarker);
      }
    }
    output.flushIfLarge();
  }
}
