import type { Message } from "../../../src/message/message.ts";
import type { Letter } from "../letters.ts";
import type { ExchangeSpec } from "../plan.ts";
import { Keys } from "./keys.ts";
import type { QueueModel } from "./queue.ts";
import { combined, type Entry, type Result, ROUTED, Shelf, tagOf, UNROUTED, type World } from "./shelf.ts";

interface Delayed extends Entry {
  readonly letter: Letter;
  readonly dueMs: number;
}

/** A fanout exchange. Its shelf holds the messages that it is delaying. */
export class ExchangeModel extends Shelf<Delayed> {
  readonly spec: ExchangeSpec;
  readonly keys: Keys | undefined;
  readonly bound = new Set<QueueModel>();
  readonly #exchanges: ReadonlyMap<string, ExchangeModel>;

  constructor(world: World, spec: ExchangeSpec, exchanges: ReadonlyMap<string, ExchangeModel>) {
    super(world, spec.name);
    this.spec = spec;
    this.keys = spec.deduplication && new Keys(world, spec.name, true, spec.deduplication);
    this.#exchanges = exchanges;
  }

  /** Where a publish is routed, which in a transaction is before it is delivered. */
  get targets(): (QueueModel | ExchangeModel)[] {
    return this.spec.delays || this.keys ? [this] : [...this.bound];
  }

  onAppend(seq: number, message: Message): void {
    const letter = this.world.identify(message);
    const dueMs = this.nowMs + letter.delayMs;
    this.add({ seq, tag: tagOf(letter.id, undefined), isDurable: letter.isPersistent, position: 0, letter, dueMs });
  }

  onSettle(delayed: Delayed): void {
    this.check(delayed.dueMs <= this.nowMs, `let ${delayed.tag} go before its time`);
    this.remove(delayed);
    this.#accountBehind(delayed.letter);
    this.world.report.note("delay over", delayed.tag);
  }

  account(letter: Letter): Result {
    if (this.isDeleted) return UNROUTED;
    const pass = (): Result => {
      if (!this.spec.delays || letter.delayMs === undefined) return this.#accountBehind(letter);
      const arrival = this.claimArrival(tagOf(letter.id, undefined));
      this.check(arrival, `did not hold ${letter.id}`);
      return { ...ROUTED, promised: arrival.isDurable ? this.world.ledger.position : 0 };
    };
    return this.keys ? this.keys.account(letter, pass) : pass();
  }

  checkAtRest(): void {
    for (const { dueMs, tag } of this.entries.values()) this.check(dueMs > this.nowMs, `still holds ${tag}`);
  }

  override destroy(): void {
    super.destroy();
    this.keys?.destroy();
  }

  override reset(): void {
    super.reset();
    this.keys?.reset();
    this.bound.clear();
  }

  #accountBehind(letter: Letter): Result {
    const queues = this.bound.size > 0 ? this.bound : (this.#exchanges.get(this.spec.alternate)?.bound ?? []);
    return combined([...queues].map((queue) => queue.account(letter)));
  }
}
