import { type Attempts, type Extent, State } from "../broker/store.ts";
import type { Message } from "../message/message.ts";
import type { Chunk } from "./chunk-files.ts";

const INITIAL_SLOTS = 16;

/**
 * A run of one log's sequence numbers, a slot for each. It is either resident, with its messages in memory, or
 * stored in a chunk. A stored one whose slots are all in one state takes no memory per message.
 */
export class Segment implements Extent {
  readonly logId: number;
  firstSeq: number;
  slotCount = 0;
  liveCount = 0;
  /** The size of the messages that it holds or held. */
  bytes = 0;
  newestMs = 0;
  /** What the memory account charges for it beyond its messages and slots. */
  surchargeBytes = 0;
  chunk: Chunk | undefined;
  /** How many of its stored messages were live when their sizes were last looked up, and their total size. */
  measured: { readonly count: number; readonly bytes: number } | undefined;
  /** Empty once it is stored. */
  messages: (Message | undefined)[] = [];
  attempts: Map<number, Attempts> | undefined;
  /** The catalog has a row for it, or is about to. */
  isCataloged = false;
  #states: Uint8Array | undefined;
  #commonState: number = State.settled;

  constructor(logId: number, firstSeq: number) {
    this.logId = logId;
    this.firstSeq = firstSeq;
  }

  get endSeq(): number {
    return this.firstSeq + this.slotCount;
  }

  /** The state of every slot, if they are known to be the same. */
  get commonState(): number | undefined {
    return this.#states === undefined ? this.#commonState : undefined;
  }

  holds(seq: number): boolean {
    return seq >= this.firstSeq && seq < this.firstSeq + this.slotCount;
  }

  stateOf(seq: number): number {
    return this.#states === undefined ? this.#commonState : (this.#states[seq - this.firstSeq] as number);
  }

  setState(seq: number, state: number): void {
    this.#states ??= new Uint8Array(this.slotCount).fill(this.#commonState);
    this.#states[seq - this.firstSeq] = state;
  }

  /** Adds a slot to a resident segment. */
  push(message: Message | undefined, state: number): void {
    const slot = this.slotCount++;
    let states = this.#states;
    if (states === undefined || slot === states.length) {
      const larger = new Uint8Array(Math.max(INITIAL_SLOTS, slot * 4));
      if (states) larger.set(states);
      states = larger;
      this.#states = larger;
    }
    states[slot] = state;
    this.messages[slot] = message;
    if (message !== undefined) this.liveCount++;
  }

  /** Adds slots to a stored segment that is being built. */
  pushRun(state: number, count: number): void {
    const from = this.slotCount;
    this.slotCount += count;
    if ((state & State.settled) === 0) this.liveCount += count;
    if (from === 0) this.#commonState = state;
    if (this.#states === undefined && state === this.#commonState) return;
    this.#states ??= new Uint8Array((this.chunk as Chunk).slotCount).fill(this.#commonState);
    this.#states.fill(state, from, this.slotCount);
  }

  hasAny(flag: number): boolean {
    if (this.#states === undefined) return (this.#commonState & flag) !== 0;
    for (let slot = 0; slot < this.slotCount; slot++) if ((this.#states[slot] as number) & flag) return true;
    return false;
  }

  /** Returns whether that changed anything. */
  flagAll(flag: number): boolean {
    const states = this.#states?.subarray(0, this.slotCount) ?? Uint8Array.of(this.#commonState);
    if (states.every((state) => state & (flag | State.settled))) return false;
    this.#commonState |= flag;
    for (let slot = 0; slot < states.length; slot++) {
      if (states[slot] !== State.settled) states[slot] = (states[slot] as number) | flag;
    }
    return true;
  }

  liveSeqs(): number[] {
    const seqs: number[] = [];
    for (let seq = this.firstSeq; seq < this.endSeq; seq++) if (this.stateOf(seq) !== State.settled) seqs.push(seq);
    return seqs;
  }
}
