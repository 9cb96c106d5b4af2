import type { NodeView, ShardView } from "./leases.ts";

/** What one node should do next. */
export interface Share {
  /** Those that it holds, and those without a live holder that fall to it. */
  readonly shards: readonly ShardView[];
  /** One that it should give up, for another node to take. */
  readonly surplus: ShardView | undefined;
}

/**
 * Shares the shards out evenly. Every node works out the same answer from the same view, so they need not talk.
 * Moving a shard disconnects its clients, so shards move one at a time, and only if that makes things more even.
 */
export function shareOf(nodeId: string, nodes: readonly NodeView[], shards: readonly ShardView[]): Share {
  const live = nodes.filter(({ isLive }) => isLive);
  const hands = live
    .filter(({ isLeaving }) => !isLeaving)
    .map(({ id }) => ({ id, shards: shards.filter(({ holder }) => holder === id) }));
  const own = hands.find(({ id }) => id === nodeId);
  if (own === undefined) return { shards: [], surplus: undefined };

  const sizes = (): number[] => hands.map((hand) => hand.shards.length);
  const firstWith = (size: number) => hands.find((hand) => hand.shards.length === size);
  const isAtRest = shards.every(({ holder }) => hands.some(({ id }) => id === holder));
  for (const shard of shards) {
    if (!live.some(({ id }) => id === shard.holder)) firstWith(Math.min(...sizes()))?.shards.push(shard);
  }
  const hasTooMany = firstWith(Math.max(...sizes())) === own && own.shards.length > Math.min(...sizes()) + 1;
  return { shards: own.shards, surplus: isAtRest && hasTooMany ? own.shards.at(-1) : undefined };
}
