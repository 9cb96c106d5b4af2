import type { Attempts } from "../broker/store.ts";
import { Block } from "../message/block.ts";
import { ByteReader } from "../message/byte-reader.ts";
import { ByteWriter } from "../message/byte-writer.ts";
import type { Message } from "../message/message.ts";
import { readMessageRecord, recordBytesOf, writeMessageRecord } from "./message-record.ts";

/** Every record begins with its type and two doubles: a definition or log, and a sequence number. */
const Type = {
  define: 1,
  undefine: 2,
  publish: 3,
  /** The message of the last publish of any type. */
  publishAgain: 4,
  settle: 5,
  attempts: 6,
  /** The message before that one. */
  publishEarlier: 7,
} as const;
export const HEAD_BYTES = 17;
/** Room for a batch that back-pressure cut off, even if its buffer had just doubled. */
const KEPT_CAPACITY_BYTES = 12 * 1024 * 1024;

/** The changes that a journal holds. Each but `publish` may be applied twice without harm. */
export interface Changes {
  define(id: number, definition: string): void;
  undefine(id: number): void;
  publish(logId: number, seq: number, message: Message): void;
  settle(logId: number, fromSeq: number, endSeq: number): void;
  attempts(logId: number, seq: number, attempts: Attempts): void;
}

/** Encodes changes into one batch. */
export class RecordWriter implements Changes {
  #writer = new ByteWriter();
  #lastMessage: Message | undefined;
  #earlierMessage: Message | undefined;

  get length(): number {
    return this.#writer.length;
  }

  records(): Buffer {
    return this.#writer.written();
  }

  reset(): void {
    if (this.#writer.block.bytes.length > KEPT_CAPACITY_BYTES) this.#writer = new ByteWriter();
    this.#writer.length = 0;
    this.#lastMessage = undefined;
    this.#earlierMessage = undefined;
  }

  define(id: number, definition: string): void {
    const bytes = Buffer.from(definition);
    this.#begin(Type.define, id, 0);
    this.#writer.uint32(bytes.length);
    this.#writer.bytes(bytes);
  }

  undefine(id: number): void {
    this.#begin(Type.undefine, id, 0);
  }

  /** A message that goes to many queues is written once, even if each of them records a deduplication key after it. */
  publish(logId: number, seq: number, message: Message): void {
    if (message === this.#lastMessage) {
      this.#begin(Type.publishAgain, logId, seq);
      return;
    }
    if (message === this.#earlierMessage) this.#begin(Type.publishEarlier, logId, seq);
    else {
      this.#begin(Type.publish, logId, seq);
      writeMessageRecord(this.#writer, message);
    }
    this.#earlierMessage = this.#lastMessage;
    this.#lastMessage = message;
  }

  settle(logId: number, fromSeq: number, endSeq: number): void {
    this.#begin(Type.settle, logId, fromSeq);
    this.#writer.float64(endSeq);
  }

  attempts(logId: number, seq: number, { count, dueMs }: Attempts): void {
    this.#begin(Type.attempts, logId, seq);
    this.#writer.float64(count);
    this.#writer.float64(dueMs);
  }

  #begin(type: number, id: number, seq: number): void {
    const at = this.#writer.claim(HEAD_BYTES);
    const view = this.#writer.block.view;
    view.setUint8(at, type);
    view.setFloat64(at + 1, id);
    view.setFloat64(at + 9, seq);
  }
}

/** Decodes one batch. Its messages point into `records`. */
export function readRecords(records: Buffer, changes: Changes): void {
  const reader = new ByteReader(new Block(records));
  let message: Message | undefined;
  let earlier: Message | undefined;
  while (reader.at < reader.end) {
    const type = reader.uint8();
    const id = reader.float64();
    const seq = reader.float64();
    if (type === Type.publish) {
      earlier = message;
      message = readMessageRecord(reader.block, reader.at);
      reader.skip(recordBytesOf(message));
      changes.publish(id, seq, message);
    } else if (type === Type.publishEarlier && earlier) {
      [message, earlier] = [earlier, message];
      changes.publish(id, seq, message);
    } else if (type === Type.publishAgain && message) changes.publish(id, seq, message);
    else if (type === Type.settle) changes.settle(id, seq, reader.float64());
    else if (type === Type.attempts) changes.attempts(id, seq, { count: reader.float64(), dueMs: reader.float64() });
    else if (type === Type.define) changes.define(id, reader.bytes(reader.uint32()).toString());
    else if (type === Type.undefine) changes.undefine(id);
    else throw new Error(`a journal record has the unknown type ${type}`);
  }
}
