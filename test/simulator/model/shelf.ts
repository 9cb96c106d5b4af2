import type { Clock } from "../../../src/broker/clock.ts";
import type { Message } from "../../../src/message/message.ts";
import type { Letter } from "../letters.ts";
import type { Report } from "../report.ts";
import type { Ledger } from "./ledger.ts";
import type { QueueModel } from "./queue.ts";

export interface Entry {
  readonly seq: number;
  /** A letter's id and origin, or a deduplication key. */
  readonly tag: string;
  readonly isDurable: boolean;
  /** Where the ledger has it. */
  position: number;
}

/** Something has been added to a shelf, and a publish or a move has yet to account for it. */
export interface Arrival {
  readonly shelf: { readonly name: string };
  readonly tag: string;
  readonly isDurable: boolean;
  /** A full queue took it only to dead-letter it. */
  readonly isRefused?: boolean;
  /** It went straight to a consumer. */
  readonly isConsumed?: boolean;
  readonly deathReason?: string;
}

/** What became of a letter at one or more targets. */
export interface Result {
  readonly isRouted: boolean;
  readonly isRefused: boolean;
  /** The position in the ledger that a confirm vouches for. */
  readonly promised: number;
  /** If there was one target, and it took the letter. */
  readonly arrival?: Arrival;
}

export const UNROUTED: Result = { isRouted: false, isRefused: false, promised: 0 };
export const ROUTED: Result = { ...UNROUTED, isRouted: true };

export function combined(results: readonly Result[]): Result {
  return {
    isRouted: results.some(({ isRouted }) => isRouted),
    isRefused: results.some(({ isRefused }) => isRefused),
    promised: Math.max(0, ...results.map(({ promised }) => promised)),
  };
}

export function tagOf(id: number, origin: string | undefined): string {
  return origin === undefined ? `${id}` : `${id} from ${origin}`;
}

/** What the parts of the model share. */
export interface World {
  readonly clock: Clock;
  readonly report: Report;
  readonly ledger: Ledger;
  readonly arrivals: Arrival[];
  /** Returns the letter that a message is an intact copy of. */
  identify(message: Message): Letter;
  readonly queues: ReadonlyMap<string, QueueModel>;
}

/**
 * The model of one of the store's logs. The broker decides when things come and go, so the shelf is told of each
 * change, and judges whether there was a reason for it.
 */
export abstract class Shelf<Item extends Entry> {
  readonly name: string;
  readonly entries = new Map<number, Item>();
  isDeleted = false;
  protected readonly world: World;

  constructor(world: World, name: string) {
    this.world = world;
    this.name = name;
  }

  abstract onAppend(seq: number, message: Message, state: number): void;
  abstract onSettle(entry: Item): void;

  onPurge(_removed: readonly Item[]): void {
    this.fail("was purged");
  }

  onDamage(entry: Item): void {
    this.remove(entry);
  }

  destroy(): void {
    for (const entry of this.entries.values()) this.remove(entry);
    this.isDeleted = true;
  }

  /** Empties it for the ledger to fill again. */
  reset(): void {
    this.entries.clear();
    this.isDeleted = false;
  }

  claimArrival(tag: string): Arrival | undefined {
    const { arrivals } = this.world;
    const index = arrivals.findIndex((arrival) => arrival.shelf === this && arrival.tag === tag);
    return index < 0 ? undefined : arrivals.splice(index, 1)[0];
  }

  protected get nowMs(): number {
    return this.world.clock.nowMs();
  }

  protected add(entry: Item, arrival: Partial<Arrival> = {}): void {
    this.check(!this.isDeleted && !this.entries.has(entry.seq), `took ${entry.tag} where it has no place`);
    this.entries.set(entry.seq, entry);
    this.store(entry);
    entry.position = this.world.ledger.position;
    this.world.arrivals.push({ shelf: this, tag: entry.tag, isDurable: entry.isDurable, ...arrival });
    this.world.report.note("append", `${this.name}#${entry.seq} ${entry.tag}${entry.isDurable ? "" : " (transient)"}`);
  }

  /** Records that it should be found like this after a crash. */
  protected store(entry: Item, text = "present", lasting: Partial<Item> = {}): void {
    if (!entry.isDurable) return;
    const revive = (): void => void this.entries.set(entry.seq, Object.assign(entry, lasting, { position: 0 }));
    this.world.ledger.record(`${this.name}#${entry.seq}`, { text, revive });
  }

  protected remove(entry: Item): void {
    this.entries.delete(entry.seq);
    this.unstore(entry);
  }

  protected unstore(entry: Item): void {
    if (entry.isDurable) this.world.ledger.record(`${this.name}#${entry.seq}`, undefined);
  }

  protected check(holds: unknown, problem: string): asserts holds {
    if (!holds) this.fail(problem);
  }

  protected fail(problem: string): never {
    return this.world.report.fail(`${this.name} ${problem}`);
  }
}
