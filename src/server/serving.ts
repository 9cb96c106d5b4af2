import type { Duplex } from "node:stream";
import type { Directory } from "../broker/access/directory.ts";
import type { Cluster } from "../broker/cluster.ts";
import type { Peer } from "../protocols/transport/host.ts";
import type { RunningShard } from "./start-shard.ts";

/** What stands behind a server's ports: one shard, or a node of a cluster. */
export interface Serving {
  readonly directory: Directory;
  /** The first lasts as long as the server. In a cluster it has no virtual hosts, and others come and go. */
  shards(): readonly [RunningShard, ...RunningShard[]];
  /** Undefined for a broker that runs alone. */
  readonly cluster?: Cluster;
  accept(socket: Duplex, peer: Peer): void;
  /** A copy of the whole broker, part by part, if it has a data folder. */
  readonly backup?: (() => AsyncGenerator<Buffer, void>) | undefined;
}
