import { BODIES_TAG } from "../protocols/native/wire/bodies-field.ts";
import { beginFrame, endFrame, FrameType, pb } from "../protocols/native/wire/frames.ts";
import { PROPERTIES_MAX_BYTES } from "../protocols/native/wire/limits.ts";
import { CALL_OVERHEAD_BYTES, type Call } from "./call.ts";
import { shortText } from "./checks.ts";
import { preconditionFailed } from "./errors.ts";
import type { PublishOptions } from "./message.ts";
import { encodeProperties } from "./properties.ts";
import { PublishCall } from "./publish-call.ts";
import { ROOM_BYTES, type Rooms } from "./rooms.ts";

// Small enough that the broker works on one batch while the next is made.
const FULL_MESSAGES = 512;
const FULL_BYTES = ROOM_BYTES;

/** Bodies up to this much in all are gathered in a buffer that the channel keeps. */
export const FIRST_ROOM_BYTES = 2048;

// The broker applies the exact limit. This one only keeps a frame from being too long, which would end the connection.
const ENCODED_PROPERTIES_MAX_BYTES = 3 * PROPERTIES_MAX_BYTES;

/** Whether options mean what `earlier` meant. An object among them may have changed inside. */
function isUnchanged(options: PublishOptions, earlier: PublishOptions, earlierCount: number): boolean {
  let count = 0;
  for (const name in options) {
    const value = options[name as keyof PublishOptions];
    if (typeof value === "object" || value !== earlier[name as keyof PublishOptions] || !(name in earlier))
      return false;
    count++;
  }
  return count === earlierCount;
}

function isRepeat(bytes: Uint8Array, earlierAt: number, at: number, length: number): boolean {
  for (let i = length - 1; i >= 0; i--) if (bytes[earlierAt + i] !== bytes[at + i]) return false;
  return true;
}

/** Publishes on their way to becoming one request. Each is copied as it is added, so its caller may reuse what it gave. */
export class PublishBatch {
  readonly mandatory: boolean;
  /** Holds the tables so far. */
  readonly #writer = beginFrame();
  readonly #addressIndexes: number[] = [];
  readonly #propertiesIndexes: number[] = [];
  readonly #bodySizes: number[] = [];
  readonly #call = new PublishCall();
  readonly #rooms: Rooms;
  #room: Uint8Array | undefined;
  #bodies: Uint8Array;
  #bodyBytes = 0;
  /** Bodies, and properties once for each message that has them. */
  #messageBytes = 0;
  #addressCount = 0;
  #exchange = "";
  #routingKey = "";
  #propertiesCount = 0;
  #propertiesAt = 0;
  #propertiesBytes = 0;
  #options: PublishOptions | undefined;
  #optionCount = 0;

  /** `firstRoom` is free again once the batch is sealed. */
  constructor(mandatory: boolean, firstRoom: Uint8Array, rooms: Rooms) {
    this.mandatory = mandatory;
    this.#bodies = firstRoom;
    this.#rooms = rooms;
  }

  get isFull(): boolean {
    return this.#bodySizes.length >= FULL_MESSAGES || this.#messageBytes + this.#writer.pos >= FULL_BYTES;
  }

  /** A batch that is empty takes a body of any size, and is then full. */
  hasRoomFor(bodyBytes: number): boolean {
    return this.#bodyBytes + bodyBytes <= ROOM_BYTES;
  }

  /** If it throws, the message is not added. */
  add(exchange: string, routingKey: string, body: Uint8Array, options: PublishOptions): Promise<void> {
    if (this.#addressCount === 0 || exchange !== this.#exchange || routingKey !== this.#routingKey) {
      this.#addAddress(exchange, routingKey);
    }
    if (this.#options === undefined || !isUnchanged(options, this.#options, this.#optionCount))
      this.#addProperties(options);
    if (this.#bodyBytes + body.length <= this.#bodies.length) this.#bodies.set(body, this.#bodyBytes);
    else this.#outgrow(body);
    this.#bodyBytes += body.length;
    this.#messageBytes += body.length + this.#propertiesBytes;
    this.#addressIndexes.push(this.#addressCount - 1);
    this.#propertiesIndexes.push(this.#propertiesCount - 1);
    this.#bodySizes.push(body.length);
    return this.#call.expect();
  }

  /** Undefined if nothing was added. */
  seal(requestId: number, channelId: number): Call | undefined {
    if (this.#bodySizes.length === 0) return undefined;
    const rest = {
      requestId,
      channelId,
      mandatory: this.mandatory,
      addressIndexes: this.#addressIndexes,
      propertiesIndexes: this.#propertiesIndexes,
      bodySizes: this.#bodySizes,
    };
    const call = this.#call;
    const room = this.#room;
    const bodies = this.#bodies.subarray(0, this.#bodyBytes);
    const writer = pb.Publish.encode(rest, this.#writer).uint32(BODIES_TAG);
    if (room !== undefined && bodies.length > ROOM_BYTES / 2) {
      call.pieces = [endFrame(FrameType.PUBLISH, writer.uint32(bodies.length), bodies.length), bodies];
      call.publishBytes = writer.pos + bodies.length;
      call.bytes += writer.pos + ROOM_BYTES;
      call.onRead = this.#rooms.give.bind(this.#rooms, room);
    } else {
      call.pieces = [endFrame(FrameType.PUBLISH, writer.bytes(bodies))];
      call.publishBytes = writer.pos;
      call.bytes += writer.pos;
      if (room) this.#rooms.give(room);
    }
    call.requestId = requestId;
    call.bytes += CALL_OVERHEAD_BYTES;
    return call;
  }

  #outgrow(body: Uint8Array): void {
    if (this.hasRoomFor(body.length)) {
      this.#room = this.#rooms.take();
      this.#room.set(this.#bodies.subarray(0, this.#bodyBytes));
      this.#room.set(body, this.#bodyBytes);
    }
    // A larger body fills the batch, which is sealed before its caller can change it.
    this.#bodies = this.#room ?? body;
  }

  #addAddress(exchange: string, routingKey: string): void {
    const address = {
      exchange: shortText("the exchange's name", exchange),
      routingKey: shortText("the routing key", routingKey),
    };
    pb.Publish.encode({ addresses: [address] }, this.#writer);
    this.#addressCount++;
    this.#exchange = exchange;
    this.#routingKey = routingKey;
  }

  #addProperties(options: PublishOptions): void {
    const writer = this.#writer;
    const start = writer.pos;
    const bytes = pb.Publish.encode({ properties: [encodeProperties(options)] }, writer).pos - start;
    if (bytes > ENCODED_PROPERTIES_MAX_BYTES) {
      writer.pos = start;
      throw preconditionFailed(`properties of ${bytes} bytes are larger than ${PROPERTIES_MAX_BYTES}`);
    }
    if (bytes === this.#propertiesBytes && isRepeat(writer.buf, this.#propertiesAt, start, bytes)) writer.pos = start;
    else {
      this.#propertiesCount++;
      this.#propertiesAt = start;
      this.#propertiesBytes = bytes;
    }
    // Headers are never taken for unchanged, so there is no use in remembering them.
    this.#options = options.headers === undefined ? { ...options } : undefined;
    this.#optionCount = this.#options ? Object.keys(options).length : 0;
  }
}
