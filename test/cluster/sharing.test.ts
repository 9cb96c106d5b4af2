import fc from "fast-check";
import { expect, test } from "vitest";
import { shareOf } from "../../src/cluster/sharing.ts";

const node = (id: string, state = {}) => ({ id, address: id, isLive: true, isLeaving: false, ...state });
const heldBy = (holders: (string | null)[]) => holders.map((holder, id) => ({ id, holder, tenure: null }));

test("from any state, nodes that act alone reach even shares and then rest", () => {
  const holder = fc.constantFrom(null, "dead", "unknown", "a", "b", "c", "d", "e");
  const property = fc.property(
    fc.integer({ min: 1, max: 5 }),
    fc.array(holder, { maxLength: 16 }),
    (count, holders) => {
      const live = [..."abcde"].slice(0, count);
      const nodes = [node("dead", { isLive: false }), ...live.map((id) => node(id))];
      for (let round = 0; round < 2 * holders.length + 1; round++) {
        const shares = live.map((id) => ({ id, ...shareOf(id, nodes, heldBy(holders)) }));
        // No shard falls to two nodes, none is left out, and at most one moves.
        expect(shares.flatMap(({ shards }) => shards)).toHaveLength(holders.length);
        expect(shares.filter(({ surplus }) => surplus).length).toBeLessThanOrEqual(1);
        for (const { id, shards, surplus } of shares) {
          for (const shard of shards) holders[shard.id] = shard === surplus ? null : id;
        }
      }
      const sizes = live.map((id) => holders.filter((each) => each === id).length);
      expect(Math.max(...sizes) - Math.min(...sizes)).toBeLessThanOrEqual(1);
      expect(holders.filter((each) => !live.includes(each))).toEqual([]);
    },
  );
  fc.assert(property, { seed: 1, numRuns: 300 });
});

test("a node that is leaving takes nothing, and keeps what it has until it releases it", () => {
  const nodes = [node("a", { isLeaving: true }), node("b")];
  const shards = heldBy(["a", null]);
  expect(shareOf("a", nodes, shards).shards).toEqual([]);
  expect(shareOf("b", nodes, shards).shards).toEqual([shards[1]]);
});
