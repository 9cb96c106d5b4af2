import { State } from "../broker/store.ts";
import type { Message } from "../message/message.ts";
import { HEAD_BYTES, type RecordWriter } from "./journal-records.ts";
import { recordBytesOf } from "./message-record.ts";

// Deferring pays if it spares this share of the bytes, and more of them than it costs to remember each publish.
const SPARED_MIN_SHARE = 1 / 2;
const PUBLISH_COST_BYTES = 64;
const PAUSE_MAX_BATCHES = 32;

export interface JournaledLog {
  readonly id: number;
  stateOf(seq: number): number;
  peek(seq: number): Message | undefined;
}

/**
 * Publishes that belong to the open batch, and are not encoded yet. A batch is atomic, so a message that is both
 * published and settled in it can be left out: a recovery would come to the same state.
 */
export class DeferredPublishes {
  /** What they would take if none were left out. */
  bytes = 0;
  #logs: JournaledLog[] = [];
  #seqs: number[] = [];
  #lastMessage: Message | undefined;
  /** Over the whole batch, by how much it has paid. */
  #gainBytes = 0;
  #pausedBatches = 0;
  #nextPauseBatches = 0;

  /** False for a while after it has not paid, as when consumers take their time. */
  get isWorthwhile(): boolean {
    return this.#pausedBatches === 0;
  }

  add(log: JournaledLog, seq: number, message: Message): void {
    this.bytes += message === this.#lastMessage ? HEAD_BYTES : HEAD_BYTES + recordBytesOf(message);
    this.#lastMessage = message;
    this.#logs.push(log);
    this.#seqs.push(seq);
  }

  flushInto(records: RecordWriter): void {
    const logs = this.#logs;
    const lengthBefore = records.length;
    for (let i = 0; i < logs.length; i++) {
      const log = logs[i] as JournaledLog;
      const seq = this.#seqs[i] as number;
      // It is still in memory, since a checkpoint takes only what closed batches hold.
      if (log.stateOf(seq) !== State.settled) records.publish(log.id, seq, log.peek(seq) as Message);
    }
    const sparedBytes = this.bytes - (records.length - lengthBefore);
    this.#gainBytes += sparedBytes - SPARED_MIN_SHARE * this.bytes - PUBLISH_COST_BYTES * logs.length;
    this.#logs = [];
    this.#seqs = [];
    this.#lastMessage = undefined;
    this.bytes = 0;
  }

  endBatch(records: RecordWriter): void {
    if (this.bytes > 0) this.flushInto(records);
    if (this.#pausedBatches > 0) this.#pausedBatches--;
    else if (this.#gainBytes > 0) this.#nextPauseBatches = 0;
    else if (this.#gainBytes < 0) {
      this.#pausedBatches = this.#nextPauseBatches;
      this.#nextPauseBatches = Math.min(2 * this.#nextPauseBatches + 1, PAUSE_MAX_BATCHES);
    }
    this.#gainBytes = 0;
  }
}
