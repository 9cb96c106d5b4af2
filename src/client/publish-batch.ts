import { Code } from "../protocols/native/wire/codes.ts";
import { beginFrame, endFrame, FrameType, pb } from "../protocols/native/wire/frames.ts";
import { PROPERTIES_MAX_BYTES } from "../protocols/native/wire/limits.ts";
import { CALL_OVERHEAD_BYTES, type Call } from "./call.ts";
import { shortText } from "./checks.ts";
import { brokerError, PreconditionFailedError } from "./errors.ts";
import type { PublishOptions } from "./message.ts";
import { encodeProperties } from "./properties.ts";

// Small enough that the broker works on one batch while the next is made.
const FULL_MESSAGES = 512;
export const FULL_BYTES = 60 * 1024;

// The broker applies the exact limit. This one only keeps a frame from being too long, which would end the connection.
const ENCODED_PROPERTIES_MAX_BYTES = 3 * PROPERTIES_MAX_BYTES;

/** Rejecting through `resolve` saves keeping a second function for every message. */
type Resolver = (outcome?: Promise<never>) => void;

/** Whether options mean what `earlier` meant. An object among them may have changed inside, and a delay moves on. */
function isUnchanged(options: PublishOptions, earlier: PublishOptions, earlierCount: number): boolean {
  let count = 0;
  for (const name in options) {
    const value = options[name as keyof PublishOptions];
    if (typeof value === "object" || value !== earlier[name as keyof PublishOptions] || !(name in earlier))
      return false;
    count++;
  }
  return count === earlierCount && options.delayMs === undefined;
}

class PublishCall implements Call {
  readonly requestId: number;
  readonly frame: Uint8Array;
  readonly bytes: number;
  readonly isPublish = true;
  readonly isRepeatable = true;
  readonly #resolvers: readonly Resolver[];

  constructor(requestId: number, frame: Uint8Array, resolvers: readonly Resolver[]) {
    this.requestId = requestId;
    this.frame = frame;
    this.bytes = frame.length + resolvers.length * CALL_OVERHEAD_BYTES;
    this.#resolvers = resolvers;
  }

  onResponse({ ok, error, failures }: pb.Response): void {
    if (!ok) {
      this.fail(brokerError(error));
      return;
    }
    for (const failure of failures) {
      const refusal = Promise.reject(brokerError(failure.error));
      for (const index of failure.indexes ?? []) this.#resolvers[index]?.(refusal);
    }
    for (const resolve of this.#resolvers) resolve();
  }

  fail(error: Error): void {
    const refusal = Promise.reject(error);
    for (const resolve of this.#resolvers) resolve(refusal);
  }
}

/** Publishes on their way to becoming one request. Each is copied as it is added, so its caller may reuse what it gave. */
export class PublishBatch {
  readonly mandatory: boolean;
  /** Holds the tables so far. */
  readonly #writer = beginFrame();
  readonly #addressIndexes: number[] = [];
  readonly #propertiesIndexes: number[] = [];
  readonly #bodySizes: number[] = [];
  readonly #resolvers: Resolver[] = [];
  readonly #keepResolver = (resolve: Resolver): void => void this.#resolvers.push(resolve);
  #bodies: Uint8Array;
  #bodyBytes = 0;
  /** Bodies, and properties once for each message that has them. */
  #messageBytes = 0;
  #addressCount = 0;
  #exchange = "";
  #routingKey = "";
  #propertiesCount = 0;
  #propertiesBytes = 0;
  #options: PublishOptions | undefined;
  #optionCount = 0;

  /** `room` is where bodies are gathered. It is free again once the batch is sealed. */
  constructor(mandatory: boolean, room: Uint8Array) {
    this.mandatory = mandatory;
    this.#bodies = room;
  }

  get isFull(): boolean {
    return this.#resolvers.length >= FULL_MESSAGES || this.#messageBytes + this.#writer.len >= FULL_BYTES;
  }

  /** A batch that is empty takes a body of any size, and is then full. */
  hasRoomFor(bodyBytes: number): boolean {
    return this.#bodyBytes + bodyBytes <= this.#bodies.length;
  }

  /** If it throws, the message is not added. */
  add(exchange: string, routingKey: string, body: Uint8Array, options: PublishOptions): Promise<void> {
    if (this.#addressCount === 0 || exchange !== this.#exchange || routingKey !== this.#routingKey) {
      this.#addAddress(exchange, routingKey);
    }
    if (this.#options === undefined || !isUnchanged(options, this.#options, this.#optionCount))
      this.#addProperties(options);
    if (this.hasRoomFor(body.length)) this.#bodies.set(body, this.#bodyBytes);
    else this.#bodies = body;
    this.#bodyBytes += body.length;
    this.#messageBytes += body.length + this.#propertiesBytes;
    this.#addressIndexes.push(this.#addressCount - 1);
    this.#propertiesIndexes.push(this.#propertiesCount - 1);
    this.#bodySizes.push(body.length);
    return new Promise(this.#keepResolver);
  }

  /** Undefined if nothing was added. */
  seal(requestId: number, channelId: number): Call | undefined {
    if (this.#resolvers.length === 0) return undefined;
    const rest = {
      requestId,
      channelId,
      mandatory: this.mandatory,
      addressIndexes: this.#addressIndexes,
      propertiesIndexes: this.#propertiesIndexes,
      bodySizes: this.#bodySizes,
      bodies: this.#bodies.subarray(0, this.#bodyBytes),
    };
    const frame = endFrame(FrameType.PUBLISH, pb.Publish.encode(rest, this.#writer));
    return new PublishCall(requestId, frame, this.#resolvers);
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
      const detail = `properties of ${bytes} bytes are larger than ${PROPERTIES_MAX_BYTES}`;
      throw new PreconditionFailedError(Code.preconditionFailed, `PRECONDITION_FAILED - ${detail}`);
    }
    this.#propertiesCount++;
    this.#propertiesBytes = bytes;
    this.#options = { ...options };
    this.#optionCount = Object.keys(options).length;
  }
}
