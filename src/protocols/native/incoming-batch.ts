import { type Arena, Block, copyBytes } from "../../message/block.ts";
import { ByteWriter } from "../../message/byte-writer.ts";
import { AmqpError, preconditionFailed, syntaxError } from "../../message/errors.ts";
import { Message } from "../../message/message.ts";
import { scanProperties } from "../../message/properties.ts";
import { writeAddress, writeProperties } from "./content.ts";
import type { pb } from "./wire/frames.ts";
import { BATCH_MAX_MESSAGES, BATCH_PROPERTIES_MAX_BYTES, PROPERTIES_MAX_BYTES } from "./wire/limits.ts";

/** From this size up, bodies stay in their frame, unless that would keep much else alive. */
const UNCOPIED_MIN_BYTES = 16 * 1024;

/** An address or a set of properties, as the broker keeps it. */
interface Entry {
  readonly at: number;
  readonly bytes: number;
  readonly traits: number;
  /** Why the messages that have it are refused. */
  readonly error: AmqpError | undefined;
}

function translate(writer: ByteWriter, write: () => number): Entry {
  const at = writer.length;
  try {
    const traits = write();
    return { at, bytes: writer.length - at, traits, error: undefined };
  } catch (error) {
    if (!(error instanceof AmqpError)) throw error;
    writer.length = at;
    return { at, bytes: 0, traits: 0, error };
  }
}

function addressEntry(writer: ByteWriter, address: pb.Address): Entry {
  return translate(writer, () => {
    writeAddress(writer, address);
    return 0;
  });
}

function propertiesEntry(writer: ByteWriter, properties: pb.Properties, nowMs: number): Entry {
  return translate(writer, () => {
    const at = writer.length;
    writeProperties(writer, properties, nowMs);
    if (writer.length - at <= PROPERTIES_MAX_BYTES) return scanProperties(writer.block, at, writer.length);
    throw preconditionFailed(`properties of ${writer.length - at} bytes are larger than ${PROPERTIES_MAX_BYTES}`);
  });
}

/** Makes the broker's messages out of a publish request. They share one block, and its addresses and properties. */
export class IncomingBatch {
  readonly count: number;
  readonly #request: pb.Publish;
  readonly #addresses: Entry[];
  readonly #properties: Entry[];
  readonly #block: Block;
  readonly #entriesAt: number;
  readonly #nowMs: number;
  #index = 0;
  #bodyAt: number;

  /** Throws if the batch as a whole is malformed. `payload`, which the request was decoded from, may be overwritten. */
  constructor(request: pb.Publish, payload: Uint8Array, arena: Arena, nowMs: number) {
    const { addresses, properties, bodies } = request;
    this.count = request.bodySizes.length;
    if (Math.max(this.count, addresses.length, properties.length) > BATCH_MAX_MESSAGES) {
      throw preconditionFailed(`a batch holds at most ${BATCH_MAX_MESSAGES} messages`);
    }
    const entries = new ByteWriter();
    this.#request = request;
    this.#nowMs = nowMs;
    this.#addresses = addresses.map((address) => addressEntry(entries, address as pb.Address));
    this.#properties = properties.map((one) => propertiesEntry(entries, one as pb.Properties, nowMs));
    this.#checkColumns();

    const isLarge = bodies.length >= UNCOPIED_MIN_BYTES && bodies.length >= bodies.buffer.byteLength * 0.75;
    if (isLarge && entries.length <= bodies.byteOffset - payload.byteOffset) {
      // The entries take the place of the fields that they were made from.
      this.#block = new Block(Buffer.from(bodies.buffer));
      this.#entriesAt = bodies.byteOffset - entries.length;
    } else {
      this.#entriesAt = arena.reserve(entries.length + bodies.length);
      this.#block = arena.block;
      this.#block.bytes.set(bodies, this.#entriesAt + entries.length);
    }
    this.#bodyAt = this.#entriesAt + entries.length;
    copyBytes(entries.block, 0, entries.length, this.#block, this.#entriesAt);
  }

  /** Throws if this one message is malformed. The next can still be taken. */
  next(): Message {
    const { addressIndexes, propertiesIndexes, bodySizes } = this.#request;
    const index = this.#index++;
    const address = this.#addresses[addressIndexes[index] as number] as Entry;
    const properties = this.#properties[propertiesIndexes[index] as number] as Entry;
    const bodyBytes = bodySizes[index] as number;
    const bodyAt = this.#bodyAt;
    this.#bodyAt += bodyBytes;
    const error = address.error ?? properties.error;
    if (error !== undefined) throw error;
    return new Message(
      this.#block,
      this.#entriesAt + address.at,
      this.#entriesAt + properties.at,
      properties.bytes,
      bodyAt,
      bodyBytes,
      undefined,
      properties.traits,
      this.#nowMs,
    );
  }

  #checkColumns(): void {
    const { addressIndexes, propertiesIndexes, bodySizes, bodies } = this.#request;
    if (addressIndexes.length !== this.count || propertiesIndexes.length !== this.count) {
      throw syntaxError("the columns of a batch differ in length");
    }
    let bodyBytes = 0;
    let propertiesBytes = 0;
    for (let i = 0; i < this.count; i++) {
      const properties = this.#properties[propertiesIndexes[i] as number];
      if (properties === undefined || (addressIndexes[i] as number) >= this.#addresses.length) {
        throw syntaxError(`message ${i} of a batch has an index past the end of its table`);
      }
      bodyBytes += bodySizes[i] as number;
      propertiesBytes += properties.bytes;
    }
    if (bodyBytes !== bodies.length) throw syntaxError("the body sizes of a batch do not add up to its bodies");
    if (propertiesBytes > BATCH_PROPERTIES_MAX_BYTES) {
      throw preconditionFailed(
        `the messages of a batch have more than ${BATCH_PROPERTIES_MAX_BYTES} bytes of properties`,
      );
    }
  }
}
