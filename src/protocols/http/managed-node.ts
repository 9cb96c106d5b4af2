import type { Directory } from "../../broker/access/directory.ts";
import type { User } from "../../broker/access/entries.ts";
import type { Clock } from "../../broker/clock.ts";
import type { Cluster } from "../../broker/cluster.ts";
import type { Limits } from "../../broker/limits.ts";
import type { Logger } from "../../broker/logger.ts";
import type { ExchangeType } from "../../broker/routing/router.ts";
import type { Session } from "../../broker/session.ts";
import type { Statistics } from "../../broker/stats/statistics.ts";
import type { VirtualHost } from "../../broker/virtual-host.ts";

export interface Listener {
  /** In RabbitMQ's words: `amqp`, `amqp/ssl`, `http` or `https`. */
  readonly protocol: string;
  readonly host: string;
  readonly port: number;
  readonly isTls: boolean;
}

/** `place` is the advertised address in a cluster, and otherwise the host's name. */
export function nodeNameOf(place: string): string {
  return `leveret@${place}`;
}

/** All that the HTTP API knows of the process it manages. Its virtual hosts may belong to several brokers. */
export interface ManagedNode {
  readonly name: string;
  readonly version: string;
  readonly clock: Clock;
  readonly logger: Logger;
  readonly limits: Limits & { readonly memoryBytes: number; readonly diskFreeBytes: number };
  readonly directory: Directory;
  readonly statistics: Statistics;
  readonly listeners: readonly Listener[];
  readonly exchangeTypes: ReadonlyMap<string, ExchangeType>;
  readonly memoryUsedBytes: number;
  /** Infinity if nothing is kept on a disk of this machine. */
  readonly diskFreeBytes: number;
  /** Undefined without TLS. */
  readonly certificateExpiresMs: number | undefined;
  /** Why publishers are blocked, if they are. */
  readonly alarm: string | undefined;
  /** Undefined for a broker that runs alone. */
  readonly cluster: Cluster | undefined;
  vhost(name: string): VirtualHost | undefined;
  vhosts(): Iterable<VirtualHost>;
  openSession(vhostName: string, user: User): Session;
  /** A copy of the whole broker, part by part, if it has a data folder. It must be read to its end, or returned. */
  readonly backup?: (() => AsyncGenerator<Buffer, void>) | undefined;
}
