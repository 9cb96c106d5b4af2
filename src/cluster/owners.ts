import { setTimeout as sleep } from "node:timers/promises";
import type { Service } from "./holding.ts";
import type { Member } from "./member.ts";

const RETRY_MS = 50;

/** Another node that holds a shard. */
export interface Owner {
  readonly address: string;
  readonly tenure: string;
}

export interface Approach<Served, Result> {
  here(served: Served): Result;
  /** If it rejects, it is tried again. The signal aborts when the shard changes hands, or the time is up. */
  there(owner: Owner, signal: AbortSignal): Promise<Result>;
}

/** Finds whoever serves a shard, through hand-overs and takeovers. */
export class Owners<Served extends Service> {
  readonly #member: Member<Served>;

  constructor(member: Member<Served>) {
    this.#member = member;
  }

  /** Rejects once `deadline` aborts. */
  async reach<Result>(shardId: number, deadline: AbortSignal, approach: Approach<Served, Result>): Promise<Result> {
    for (;;) {
      const served = this.#member.holdings.get(shardId)?.served;
      if (served) return approach.here(served);
      const owner = this.#ownerOf(shardId);
      if (owner) {
        const attempt = new AbortController();
        const abort = (): void => attempt.abort();
        const stopWatching = this.whenReplaced(owner, abort);
        deadline.addEventListener("abort", abort);
        try {
          return await approach.there(owner, attempt.signal);
        } catch {
          // It is still recovering, or it is gone and the view will soon say so.
        } finally {
          stopWatching();
          deadline.removeEventListener("abort", abort);
        }
      }
      await sleep(RETRY_MS, undefined, { signal: deadline });
    }
  }

  /** The shard of that tenure, if this node serves it. */
  servedUnder(tenure: string): Served | undefined {
    return [...this.#member.holdings.values()].find((holding) => holding.tenure?.id === tenure)?.served;
  }

  servedShardIds(): number[] {
    return [...this.#member.holdings].flatMap(([id, { served }]) => (served ? id : []));
  }

  /** Another claim has ended the owner's tenure. */
  isReplaced({ tenure }: Owner): boolean {
    return !this.#member.view.shards.some((shard) => shard.tenure === tenure);
  }

  /** Calls back once it is replaced, until the returned function is called. */
  whenReplaced(owner: Owner, callback: () => void): () => void {
    return this.#member.watch(() => this.isReplaced(owner) && callback());
  }

  #ownerOf(shardId: number): Owner | undefined {
    const { view, nodeId } = this.#member;
    const shard = view.shards.find(({ id }) => id === shardId);
    const node = view.nodes.find(({ id, isLive }) => isLive && id === shard?.holder && id !== nodeId);
    return node && shard?.tenure ? { address: node.address, tenure: shard.tenure } : undefined;
  }
}
