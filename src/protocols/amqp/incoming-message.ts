import { assertSizeAllowed } from "../../broker/channel/publisher.ts";
import { type Block, copyBytes } from "../../message/block.ts";
import { getUint64 } from "../../message/byte-reader.ts";
import { AmqpError } from "../../message/errors.ts";
import { addressBytesAt, LARGE_BODY_BYTES, Message } from "../../message/message.ts";
import { scanProperties } from "../../message/properties.ts";
import type { Host } from "../transport/host.ts";
import { BodyPieces, readBytesFor } from "./body-pieces.ts";
import { BASIC_CONTENT, CONTENT_HEADER, FrameType, PUBLISH } from "./frames.ts";

function unexpected(detail: string): AmqpError {
  return new AmqpError("UNEXPECTED_FRAME", detail);
}

/** Puts together a publish whose frames did not arrive in one piece. */
export class IncomingMessage {
  readonly mandatory: boolean;
  readonly #host: Host;
  /** The method frame's block until the header comes, and then the message's own. */
  #block: Block;
  #addressAt: number;
  #propertiesBytes = 0;
  #traits = 0;
  /** -1 until the header comes. */
  #bodyBytes = -1;
  #bodyAt = 0;
  #receivedBytes = 0;
  #pieces: BodyPieces | undefined;

  constructor(host: Host, methodBlock: Block, methodAt: number, mandatory: boolean) {
    this.#host = host;
    this.#block = methodBlock;
    this.#addressAt = methodAt + PUBLISH.addressAt;
    this.mandatory = mandatory;
  }

  get wantedBytes(): number {
    return this.#pieces ? readBytesFor(this.#bodyBytes - this.#receivedBytes) : 0;
  }

  /** Returns the message once this frame completes it. */
  add(type: number, block: Block, start: number, end: number): Message | undefined {
    if (this.#bodyBytes < 0) this.#addHeader(type, block, start, end);
    else this.#addBody(type, block, start, end);
    if (this.#receivedBytes < this.#bodyBytes) return undefined;
    return new Message(
      this.#block,
      this.#addressAt,
      this.#bodyAt - this.#propertiesBytes,
      this.#propertiesBytes,
      this.#bodyAt,
      this.#bodyBytes,
      this.#pieces?.finish(),
      this.#traits,
      this.#host.broker.clock.nowMs(),
    );
  }

  #addHeader(type: number, block: Block, start: number, end: number): void {
    const propertiesAt = start + CONTENT_HEADER.propertiesAt;
    if (type === FrameType.header && end < propertiesAt)
      throw new AmqpError("FRAME_ERROR", "a content header is too short");
    if (type !== FrameType.header || block.view.getUint16(start + 2) !== 0) {
      throw unexpected("expected content header for class 60, got non content header frame instead");
    }
    if (block.view.getInt32(start) !== BASIC_CONTENT) {
      throw unexpected(
        `expected content header for class 60, got one for class ${block.view.getUint16(start)} instead`,
      );
    }
    const bodyBytes = getUint64(block.view, start + CONTENT_HEADER.bodySizeAt);
    assertSizeAllowed(bodyBytes, this.#host.broker);
    this.#traits = scanProperties(block, propertiesAt, end);
    this.#propertiesBytes = end - propertiesAt;
    this.#bodyBytes = bodyBytes;
    // Memory for a large body is taken as it arrives, not on the client's word.
    if (bodyBytes >= LARGE_BODY_BYTES) this.#pieces = new BodyPieces(bodyBytes);

    const arena = this.#host.arena;
    const addressBytes = addressBytesAt(this.#block.view, this.#addressAt);
    const at = arena.reserve(addressBytes + this.#propertiesBytes + (this.#pieces ? 0 : bodyBytes));
    copyBytes(this.#block, this.#addressAt, addressBytes, arena.block, at);
    copyBytes(block, propertiesAt, this.#propertiesBytes, arena.block, at + addressBytes);
    this.#block = arena.block;
    this.#addressAt = at;
    this.#bodyAt = at + addressBytes + this.#propertiesBytes;
  }

  #addBody(type: number, block: Block, start: number, end: number): void {
    const missingBytes = this.#bodyBytes - this.#receivedBytes;
    if (type !== FrameType.body || end - start > missingBytes) {
      throw unexpected("expected content body, got non content body frame instead");
    }
    if (this.#pieces) this.#pieces.add(block, start, end, missingBytes);
    else copyBytes(block, start, end - start, this.#block, this.#bodyAt + this.#receivedBytes);
    this.#receivedBytes += end - start;
  }
}
