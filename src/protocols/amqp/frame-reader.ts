import { Block, copyBytes } from "../../message/block.ts";
import { AmqpError } from "../../message/errors.ts";
import { addressBytesAt } from "../../message/message.ts";
import { BASIC_CONTENT, BASIC_PUBLISH, CONTENT_HEADER, FRAME, FRAME_MIN_BYTES, FrameType, PUBLISH } from "./frames.ts";

export interface FrameSink {
  /** A body frame that spans reads comes as several. The block stays valid. */
  onFrame(type: number, channelId: number, block: Block, start: number, end: number): void;
  /**
   * A well-formed publish whose frames lie together in one read, as nearly all do. The offsets are those of the three
   * payloads. Returns false to be given the frames one by one instead.
   */
  onPublish(
    channelId: number,
    block: Block,
    methodAt: number,
    headerAt: number,
    bodyAt: number,
    bodyBytes: number,
  ): boolean;
}

const PUBLISH_MIN_BYTES = PUBLISH.addressAt + 3;

function badEndMarker(type: number, marker: number): AmqpError {
  return new AmqpError("FRAME_ERROR", `type ${type}: {invalid_frame_end_marker,${marker}}`);
}

/** Splits a stream of bytes into frames, in place. After it throws, the stream cannot be read further. */
export class FrameReader {
  /** As in RabbitMQ, the frame's own 8 bytes are not counted, since some clients forget them. */
  payloadMaxBytes = FRAME_MIN_BYTES;
  readonly #sink: FrameSink;
  /** The head of a frame that spans reads. */
  readonly #head = Block.allocate(FRAME.payloadAt);
  /** How much of that frame has been read. */
  #seenBytes = 0;
  /** Its payload so far, or for a body frame, the last piece: that waits for the end marker. */
  #kept: Block | undefined;

  constructor(sink: FrameSink) {
    this.#sink = sink;
  }

  read(block: Block): void {
    const { view, size } = block;
    let at = this.#seenBytes > 0 ? this.#readSpanning(block, 0) : 0;
    while (size - at >= FRAME.overheadBytes) {
      const type = view.getUint8(at);
      const start = at + FRAME.payloadAt;
      const end = start + this.#payloadBytesAt(view, at);
      if (end >= size) break;
      if (view.getUint8(end) !== FRAME.endMarker) throw badEndMarker(type, view.getUint8(end));
      const channelId = view.getUint16(at + FRAME.channelAt);
      const isPublish =
        type === FrameType.method && end - start >= PUBLISH_MIN_BYTES && view.getInt32(start) === BASIC_PUBLISH;
      at = isPublish ? this.#readPublish(channelId, block, start, end) : 0;
      if (at > 0) continue;
      this.#sink.onFrame(type, channelId, block, start, end);
      at = end + 1;
    }
    if (at < size) this.#readSpanning(block, at);
  }

  // Checked before the payload arrives, or a seven-byte head could make us buffer 4 GiB.
  #payloadBytesAt(view: DataView, at: number): number {
    const bytes = view.getUint32(at + FRAME.sizeAt);
    if (bytes <= this.payloadMaxBytes) return bytes;
    const limit = this.payloadMaxBytes - FRAME.overheadBytes;
    throw new AmqpError("FRAME_ERROR", `type ${view.getUint8(at)}: {frame_too_large,${bytes},${limit}}`);
  }

  /** Returns where the next frame begins, or 0 if anything is out of the ordinary. */
  #readPublish(channelId: number, block: Block, methodAt: number, methodEnd: number): number {
    const view = block.view;
    const addressAt = methodAt + PUBLISH.addressAt;
    const flagsAt = methodEnd - 1;
    if (addressAt + 2 + view.getUint8(addressAt) > flagsAt) return 0;
    if (addressAt + addressBytesAt(view, addressAt) !== flagsAt || view.getUint8(flagsAt) > PUBLISH.mandatoryBit)
      return 0;

    const headerAt = methodEnd + FRAME.overheadBytes;
    const headerEnd = this.#wholeFrameEnd(block, headerAt, FrameType.header, channelId);
    if (headerEnd < headerAt + CONTENT_HEADER.propertiesAt + 2 || view.getInt32(headerAt) !== BASIC_CONTENT) return 0;
    if (view.getUint32(headerAt + CONTENT_HEADER.bodySizeAt) !== 0) return 0;
    const bodyBytes = view.getUint32(headerAt + CONTENT_HEADER.bodySizeAt + 4);

    const bodyAt = headerEnd + FRAME.overheadBytes;
    if (bodyBytes > 0 && this.#wholeFrameEnd(block, bodyAt, FrameType.body, channelId) !== bodyAt + bodyBytes) return 0;
    if (!this.#sink.onPublish(channelId, block, methodAt, headerAt, bodyAt, bodyBytes)) return 0;
    return bodyBytes > 0 ? bodyAt + bodyBytes + 1 : headerEnd + 1;
  }

  /** Where the payload at `start` ends, if it is all here and its frame is as expected; otherwise 0. */
  #wholeFrameEnd({ view, size }: Block, start: number, type: number, channelId: number): number {
    const at = start - FRAME.payloadAt;
    if (start >= size || view.getUint8(at) !== type || view.getUint16(at + FRAME.channelAt) !== channelId) return 0;
    const bytes = view.getUint32(at + FRAME.sizeAt);
    const end = start + bytes;
    return bytes <= this.payloadMaxBytes && end < size && view.getUint8(end) === FRAME.endMarker ? end : 0;
  }

  /** Reads as much of one frame as there is, and returns where that ends. */
  #readSpanning(block: Block, from: number): number {
    const head = this.#head.view;
    const headBytes = Math.max(0, Math.min(FRAME.payloadAt - this.#seenBytes, block.size - from));
    if (headBytes > 0) copyBytes(block, from, headBytes, this.#head, this.#seenBytes);
    this.#seenBytes += headBytes;
    if (this.#seenBytes < FRAME.payloadAt) return block.size;

    const type = head.getUint8(0);
    const channelId = head.getUint16(FRAME.channelAt);
    const payloadBytes = this.#payloadBytesAt(head, 0);
    const payloadSeen = this.#seenBytes - FRAME.payloadAt;
    const start = from + headBytes;
    const end = Math.min(block.size, start + payloadBytes - payloadSeen);
    const hasMarker = end < block.size;
    if (hasMarker && block.view.getUint8(end) !== FRAME.endMarker) throw badEndMarker(type, block.view.getUint8(end));
    this.#seenBytes = hasMarker ? 0 : this.#seenBytes + end - start;

    const isPayloadComplete = payloadSeen + end - start === payloadBytes;
    if (type !== FrameType.body) {
      this.#kept ??= Block.allocate(payloadBytes);
      copyBytes(block, start, end - start, this.#kept, payloadSeen);
    } else if (isPayloadComplete && !hasMarker) this.#kept = new Block(block.bytes.subarray(start, end));
    else if (this.#kept === undefined && (end > start || hasMarker))
      this.#sink.onFrame(type, channelId, block, start, end);
    if (!hasMarker) return end;

    const kept = this.#kept;
    this.#kept = undefined;
    if (kept) this.#sink.onFrame(type, channelId, kept, 0, kept.size);
    return end + 1;
  }
}
