import { EventEmitter } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { Holding, type HoldingParts, type Service } from "./holding.ts";
import { LEASE_MS, type Lease, type NodeView, type ShardView, type View } from "./leases.ts";
import { shareOf } from "./sharing.ts";

const BEAT_MS = 200;

export interface MemberParts<Served extends Service> extends Omit<HoldingParts<Served>, "nodeId" | "onMoved"> {
  readonly lease: Lease;
  /** The shards that have virtual hosts. */
  neededShards(): number[];
  /** Another node's view. Null if it cannot reach the database either. Rejects if it does not answer. */
  askForView(address: string): Promise<View | null>;
}

/** A node's part in the cluster: it keeps its lease, and takes and gives up shards until it has its share. */
export class Member<Served extends Service> {
  /** The latest, which may have come from another node if this one is cut off. */
  view: View = { nodes: [], shards: [], directoryVersion: null, hasStandby: false };
  readonly holdings = new Map<number, Holding<Served>>();
  readonly #parts: MemberParts<Served>;
  /** Addresses of nodes that have called. One that joined while this node was cut off is known in no other way. */
  readonly #callers = new Set<string>();
  /** By shard. */
  readonly #failedOpens = new Map<number, number>();
  readonly #events = new EventEmitter().setMaxListeners(0);
  /** When the last renewal that succeeded was sent. */
  #renewedMs = -Infinity;
  /** When the present run of renewals began. Undefined while the database cannot be reached. */
  #inTouchSinceMs: number | undefined;
  #isLeaving = false;
  #timer: NodeJS.Timeout | undefined;
  #renewing: Promise<void> | undefined;
  #consulting: Promise<void> | undefined;

  constructor(parts: MemberParts<Served>) {
    this.#parts = parts;
  }

  get nodeId(): string {
    return this.#parts.lease.nodeId;
  }

  get hasJoined(): boolean {
    return this.#timer !== undefined;
  }

  get isInTouch(): boolean {
    return this.#inTouchSinceMs !== undefined;
  }

  /** By this node's own clock, so it is right at once after a freeze, when no beat has run yet. */
  get hasLease(): boolean {
    return performance.now() - this.#renewedMs < LEASE_MS;
  }

  /** The other nodes that have a lease. */
  others(): NodeView[] {
    return this.view.nodes.filter(({ id, isLive }) => isLive && id !== this.nodeId);
  }

  /** Rejects if the database cannot be used. */
  async join(): Promise<void> {
    const { lease } = this.#parts;
    // After a crash and a quick restart, the namesake is this node's earlier self.
    const giveUpMs = performance.now() + 2 * LEASE_MS;
    while (await lease.isAddressTaken()) {
      if (performance.now() > giveUpMs) throw new Error(`another running node advertises ${lease.address}`);
      await sleep(BEAT_MS);
    }
    await this.#renew();
    this.#timer = setInterval(() => this.#beat(), BEAT_MS);
    this.#nudgeOthers();
  }

  /** Hands every shard over. */
  async leave(): Promise<void> {
    this.#isLeaving = true;
    this.#beat();
    const holdings = [...this.holdings.values()];
    for (const holding of holdings) holding.giveUp();
    await Promise.all(holdings.map(({ ended }) => ended));
    clearInterval(this.#timer);
    await this.#renewing;
    // If this fails, the lease runs out by itself.
    if (this.isInTouch) await this.#parts.lease.end().catch(() => {});
  }

  /** Looks at the cluster now, instead of at the next beat. */
  hurry(): void {
    if (this.isInTouch && !this.#isLeaving && this.hasJoined) this.#beat();
  }

  /** The answer to another node's `askForView`, which is also how a node says that something has changed. */
  viewFor(address: string): View | null {
    this.hurry();
    if (this.isInTouch) return this.view;
    this.#callers.add(address);
    return null;
  }

  /** Calls back after each new view, until the returned function is called. */
  watch(watcher: () => void): () => void {
    this.#events.on("view", watcher);
    return () => this.#events.off("view", watcher);
  }

  #beat(): void {
    this.#renewing ??= this.#renew()
      .catch((error: Error) => this.#loseTouch(error.message))
      .finally(() => {
        this.#renewing = undefined;
      });
    if (this.hasLease) return;
    this.#loseTouch("the lease has run out");
    this.#consulting ??= this.#consultOthers().finally(() => {
      this.#consulting = undefined;
    });
  }

  async #renew(): Promise<void> {
    const sentMs = performance.now();
    const claimed = this.#claimed();
    const heldIds = new Set(this.holdings.keys());
    const view = await this.#parts.lease.renew(this.#isLeaving);
    if (!this.isInTouch && this.hasJoined) this.#parts.logger.info({}, "the database can be reached again");
    this.#renewedMs = sentMs;
    this.#callers.clear();
    this.#inTouchSinceMs ??= performance.now();
    this.#adopt(view, claimed);
    // After an outage every lease has run out, and the others get time to renew theirs.
    if (!this.#isLeaving) this.#takeShare(heldIds, sentMs - this.#inTouchSinceMs >= LEASE_MS);
  }

  #nudgeOthers(): void {
    for (const { address } of this.others()) this.#parts.askForView(address).catch(() => {});
  }

  #loseTouch(reason: string): void {
    if (!this.isInTouch) return;
    this.#inTouchSinceMs = undefined;
    this.#parts.logger.warn({ reason }, "the database cannot be reached");
  }

  /** While no node can reach the database none can take over, so clients are kept, and carry on when it is back. */
  async #consultOthers(): Promise<void> {
    const claimed = this.#claimed();
    const addresses = [...new Set([...this.others().map(({ address }) => address), ...this.#callers])];
    const answers = await Promise.all(addresses.map((address) => this.#parts.askForView(address).catch(() => {})));
    if (this.isInTouch) return;
    const view = answers.find((answer) => answer);
    if (view) this.#adopt(view, claimed);
    else if (answers.includes(undefined)) for (const holding of claimed) holding.lose();
  }

  /** A view can only speak of claims that were made before it was asked for. */
  #claimed(): Holding<Served>[] {
    return [...this.holdings.values()].filter(({ tenure }) => tenure !== undefined);
  }

  #adopt(view: View, claimed: readonly Holding<Served>[]): void {
    this.view = view;
    for (const holding of claimed) {
      if (!view.shards.some(({ tenure }) => tenure === holding.tenure?.id)) holding.lose();
    }
    this.#events.emit("view");
  }

  /** `heldIds` is as old as the view, which may still show a shard that was given up since. */
  #takeShare(heldIds: ReadonlySet<number>, mayTakeOver: boolean): void {
    const { nodes, shards: known } = this.view;
    const added = [...new Set(this.#parts.neededShards())]
      .filter((id) => !known.some((shard) => shard.id === id))
      .sort((a, b) => a - b)
      .map((id) => ({ id, holder: null, tenure: null }));
    const { shards, surplus } = shareOf(this.nodeId, nodes, [...known, ...added]);
    for (const shard of shards) {
      const isFree = mayTakeOver || shard.holder === null || shard.holder === this.nodeId;
      if (isFree && !heldIds.has(shard.id)) this.#take(shard);
    }
    if (surplus) this.holdings.get(surplus.id)?.giveUp();
  }

  #take(shard: ShardView): void {
    const silent = this.view.nodes.find(({ id, isLive }) => id === shard.holder && !isLive);
    // If it is only cut off from the database, this tells it whom to ask.
    if (silent) this.#parts.askForView(silent.address).catch(() => {});
    const parts = { ...this.#parts, nodeId: this.nodeId, onMoved: () => this.#nudgeOthers() };
    const holding = new Holding(parts, shard, this.#failedOpens.get(shard.id) ?? 0);
    this.holdings.set(shard.id, holding);
    void holding.ended.then((failedOpens) => {
      this.#failedOpens.set(shard.id, failedOpens);
      this.holdings.delete(shard.id);
    });
  }
}
