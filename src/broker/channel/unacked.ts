import { firstIndexWhere } from "../collections/sorted.ts";
import type { Consumer } from "../queue/consumer.ts";

const COMPACT_MIN_SLOTS = 1024;

export interface Delivery {
  readonly tag: number;
  readonly consumer: Consumer;
  readonly seq: number;
  readonly deadlineMs: number;
}

/**
 * A channel's unacknowledged deliveries in tag order, in parallel arrays. A settled one leaves a hole, and holes are
 * squeezed out when they are the majority, so one old delivery does not keep the slots of those after it.
 */
export class Unacked {
  count = 0;
  /** The oldest delivery's slot. */
  first = 0;
  #end = 0;
  readonly #tags: number[] = [];
  readonly #seqs: number[] = [];
  readonly #consumers: (Consumer | undefined)[] = [];
  /** Empty until a delivery has a deadline. */
  readonly #deadlines: number[] = [];

  get last(): number {
    return this.#end - 1;
  }

  /** Tags must rise from call to call. */
  add(tag: number, consumer: Consumer, seq: number, deadlineMs: number): void {
    const slot = this.#end++;
    this.#tags[slot] = tag;
    this.#seqs[slot] = seq;
    this.#consumers[slot] = consumer;
    this.count++;
    if (deadlineMs === Infinity && this.#deadlines.length === 0) return;
    while (this.#deadlines.length < slot) this.#deadlines.push(Infinity);
    this.#deadlines[slot] = deadlineMs;
  }

  /** -1 if the tag is not outstanding. */
  slotOf(tag: number): number {
    if (this.count === 0) return -1;
    const tags = this.#tags;
    let slot = this.last - ((tags[this.last] as number) - tag);
    if (slot < this.first || slot >= this.#end || tags[slot] !== tag) {
      slot = firstIndexWhere(this.first, this.last, (index) => (tags[index] as number) >= tag);
    }
    return tags[slot] === tag && this.#consumers[slot] !== undefined ? slot : -1;
  }

  /** Undefined for a hole. */
  consumerAt(slot: number): Consumer | undefined {
    return this.#consumers[slot];
  }

  seqAt(slot: number): number {
    return this.#seqs[slot] as number;
  }

  deliveryAt(slot: number): Delivery {
    const consumer = this.#consumers[slot] as Consumer;
    const deadlineMs = this.#deadlines[slot] ?? Infinity;
    return { tag: this.#tags[slot] as number, consumer, seq: this.seqAt(slot), deadlineMs };
  }

  /** Slots keep their numbers until `tidy`. */
  remove(slot: number): void {
    this.#consumers[slot] = undefined;
    this.count--;
  }

  tidy(): void {
    while (this.first < this.#end && this.#consumers[this.first] === undefined) this.first++;
    if (this.#end > COMPACT_MIN_SLOTS ? this.count < this.#end / 4 : this.count === 0) this.#compact();
  }

  /** The delivery whose deadline is nearest. */
  mostUrgent(): Delivery | undefined {
    let urgent = -1;
    for (let slot = this.first; slot < Math.min(this.#end, this.#deadlines.length); slot++) {
      const isSooner = (this.#deadlines[slot] as number) < (this.#deadlines[urgent] ?? Infinity);
      if (isSooner && this.#consumers[slot] !== undefined) urgent = slot;
    }
    return urgent < 0 ? undefined : this.deliveryAt(urgent);
  }

  /** Makes removed deliveries outstanding again. */
  restore(deliveries: readonly Delivery[]): void {
    if (deliveries.length === 0) return;
    const all = [...deliveries];
    for (let slot = this.first; slot < this.#end; slot++) {
      if (this.#consumers[slot] === undefined) continue;
      all.push(this.deliveryAt(slot));
      this.remove(slot);
    }
    this.#compact();
    all.sort((a, b) => a.tag - b.tag);
    for (const { tag, consumer, seq, deadlineMs } of all) this.add(tag, consumer, seq, deadlineMs);
  }

  #compact(): void {
    const from = this.first;
    const end = this.#end;
    const hasDeadlines = this.#deadlines.length > 0;
    this.first = 0;
    this.#end = 0;
    this.count = 0;
    for (let slot = from; slot < end; slot++) {
      const consumer = this.#consumers[slot];
      if (consumer === undefined) continue;
      this.#consumers[slot] = undefined;
      const deadlineMs = hasDeadlines ? (this.#deadlines[slot] as number) : Infinity;
      this.add(this.#tags[slot] as number, consumer, this.seqAt(slot), deadlineMs);
    }
    const kept = 4 * (this.#end + COMPACT_MIN_SLOTS);
    for (const column of [this.#tags, this.#seqs, this.#consumers, this.#deadlines]) {
      if (column.length > 2 * kept) column.length = kept;
    }
  }
}
