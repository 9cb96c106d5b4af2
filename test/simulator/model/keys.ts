import { State } from "../../../src/broker/store.ts";
import type { Message } from "../../../src/message/message.ts";
import type { Letter } from "../letters.ts";
import type { Deduplication } from "../plan.ts";
import { type Entry, type Result, ROUTED, Shelf, type World } from "./shelf.ts";

interface Key extends Entry {
  readonly untilMs: number;
  /** The broker knows it only if it had read it before. */
  isDamaged: boolean;
}

/** The deduplication keys of a queue or an exchange. */
export class Keys extends Shelf<Key> {
  readonly #spec: Deduplication;
  readonly #isDurable: boolean;
  #newestSeq = 0;

  constructor(world: World, ownerName: string, isDurable: boolean, spec: Deduplication) {
    super(world, `${ownerName}/keys`);
    this.#isDurable = isDurable;
    this.#spec = spec;
  }

  onAppend(seq: number, message: Message, state: number): void {
    const tag = Buffer.concat(message.bodyPieces()).toString();
    this.check(this.#find(tag)?.isDamaged !== false, `let the duplicate ${tag} through`);
    this.#newestSeq = seq;
    const isDurable = this.#isDurable && (state & State.transient) === 0;
    const untilMs = this.nowMs + (this.#spec.ttlMs ?? Infinity);
    this.add({ seq, tag, isDurable, position: 0, untilMs, isDamaged: false });
  }

  onSettle(key: Key): void {
    const isPushedOut = this.#newestSeq - key.seq >= this.#spec.cacheSize;
    this.check(isPushedOut || key.isDamaged || key.untilMs <= this.nowMs, `forgot ${key.tag} too soon`);
    this.remove(key);
  }

  override onDamage(key: Key): void {
    key.isDamaged = true;
    this.unstore(key);
  }

  /** Either the letter was a duplicate, or it was passed on and its key was recorded if that succeeded. */
  account({ key }: Letter, passOn: () => Result): Result {
    if (key === undefined) return passOn();
    const recorded = this.claimArrival(key);
    const original = recorded ? undefined : this.#find(key);
    if (original) {
      this.world.report.note("duplicate", key);
      return { ...ROUTED, promised: original.isDurable ? original.position : 0 };
    }
    const result = passOn();
    this.check((result.isRouted && !result.isRefused) === (recorded !== undefined), `is wrong about ${key}`);
    if (recorded && this.#isDurable && result.promised > 0) this.check(recorded.isDurable, `did not store ${key}`);
    return result;
  }

  #find(tag: string): Key | undefined {
    return [...this.entries.values()].findLast((key) => key.tag === tag && key.untilMs > this.nowMs);
  }
}
