import { steady } from "../load/measures.ts";
import { DURABLE, type Shape } from "../load/shape.ts";
import { startLocalCluster } from "../local-cluster.ts";
import type { Row } from "../row.ts";

export const CONFIRMED_1K: Shape = { ...DURABLE, bodyBytes: 1024 };

function rowOf(name: string, copies: number, entry: "owner" | "other"): Row {
  const peerQueueArguments = { "x-queue-type": "quorum", "x-quorum-initial-group-size": copies };
  return {
    name: `postgres/${name}`,
    peerNodes: copies,
    async start() {
      const cluster = await startLocalCluster(copies);
      return { ...cluster[entry], stop: cluster.stop };
    },
    measure: steady({ ...CONFIRMED_1K, peerQueueArguments }),
  };
}

export const POSTGRES_ROWS: Row[] = [
  rowOf("1-copy", 1, "owner"),
  rowOf("2-copies", 2, "owner"),
  rowOf("3-copies", 3, "owner"),
  { ...rowOf("passed-through", 1, "other"), leveretOnly: true, baseline: "postgres/1-copy" },
];
