import type { Verdict } from "../../../src/broker/channel/deliveries.ts";
import { stringOf } from "../../../src/message/field-value.ts";
import type { Message } from "../../../src/message/message.ts";
import { Trait } from "../../../src/message/properties.ts";
import type { Letter } from "../letters.ts";
import type { QueueSpec } from "../plan.ts";
import { Keys } from "./keys.ts";
import { type Arrival, type Entry, type Result, ROUTED, Shelf, tagOf, UNROUTED, type World } from "./shelf.ts";

/** A consumer or a `basic.get`, as its client knows it. */
export interface Reader {
  readonly autoAck: boolean;
  readonly hasRoom: boolean;
  /** In a stream, the least offset that may come next. */
  nextOffset: number;
}

/** A delivery that has yet to be answered. */
export interface Handout {
  /** Set while the broker is being told, since it may settle the message before or after doing other things. */
  verdict?: Verdict;
  answer(): void;
}

/** What work queues and streams share: how a letter gets in. */
export abstract class QueueModel<Item extends Entry = Entry> extends Shelf<Item> {
  spec: QueueSpec;
  isPaused = false;
  readonly incarnation: number;
  readonly keys: Keys | undefined;
  readonly readers = new Set<Reader>();

  constructor(world: World, spec: QueueSpec, incarnation: number) {
    super(world, spec.name);
    this.spec = spec;
    this.incarnation = incarnation;
    this.keys = spec.deduplication && new Keys(world, spec.name, spec.isDurable, spec.deduplication);
  }

  abstract onDeliver(reader: Reader, message: Message, redelivered: boolean): Handout;
  /** For when the broker has nothing left to do. */
  abstract checkAtRest(readyCount: number): void;
  protected abstract mayRefuse(letter: Letter): boolean;

  change(spec: QueueSpec, isPaused: boolean): void {
    this.spec = spec;
    this.isPaused = isPaused;
  }

  afterRestart(_wasClean: boolean): void {}

  /** Checks that the letter arrived, or had a reason not to. */
  account(letter: Letter, origin?: string): Result {
    if (this.isDeleted) return UNROUTED;
    const tag = tagOf(letter.id, origin);
    const enqueue = (): Result => {
      const arrival = this.claimArrival(tag);
      if (arrival && !arrival.isRefused) {
        return { ...ROUTED, promised: arrival.isDurable ? this.world.ledger.position : 0, arrival };
      }
      this.check(this.mayRefuse(letter), `did not take ${tag}`);
      const keepsRefused = this.spec.overflow === "reject-publish-dlx" && this.spec.deadLetterTo !== undefined;
      this.check(keepsRefused === (arrival !== undefined), `refused ${tag} in the wrong way`);
      this.world.report.note("refused", tag);
      return { ...ROUTED, isRefused: true };
    };
    return this.keys ? this.keys.account(letter, enqueue) : enqueue();
  }

  override destroy(): void {
    super.destroy();
    this.keys?.destroy();
  }

  override reset(): void {
    super.reset();
    this.keys?.reset();
    this.readers.clear();
  }

  protected keepsDurably(message: Message): boolean {
    return this.spec.isDurable && (this.spec.type !== "classic" || (message.traits & Trait.persistent) !== 0);
  }

  protected arrivalOf(message: Message): Partial<Arrival> {
    return { deathReason: stringOf(message.header("x-last-death-reason")) };
  }
}
