import type { Consumer } from "./consumer.ts";
import type { Rotation } from "./rotation.ts";

/** `x-single-active-consumer`: one consumer gets everything, and the others stand by. */
export class SingleActive implements Rotation {
  readonly #heedsPriority: boolean;
  /** In order of succession. */
  readonly #consumers: Consumer[] = [];
  #active: Consumer | undefined;

  constructor(heedsPriority: boolean) {
    this.#heedsPriority = heedsPriority;
  }

  get active(): Consumer | undefined {
    return this.#active ?? this.#consumers[0];
  }

  add(consumer: Consumer): void {
    this.#consumers.push(consumer);
    if (this.#heedsPriority) this.#consumers.sort((a, b) => b.priority - a.priority);
  }

  remove(consumer: Consumer): void {
    this.#consumers.splice(this.#consumers.indexOf(consumer), 1);
    if (this.#active === consumer) this.#active = undefined;
  }

  resume(consumer: Consumer): void {
    consumer.isParked = false;
  }

  peek(): Consumer | undefined {
    const [first] = this.#consumers;
    if (this.#active !== first && this.#active?.unackedCount) {
      // An outranked consumer finishes first. Parked, each of its acks wakes the queue.
      this.#active.isParked = true;
      return undefined;
    }
    this.#active = first;
    return first?.checkRoom() ? first : undefined;
  }

  advance(): void {}
}
