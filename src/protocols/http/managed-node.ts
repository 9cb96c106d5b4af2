import type { Directory } from "../../broker/access/directory.ts";
import type { User } from "../../broker/access/entries.ts";
import type { Clock } from "../../broker/clock.ts";
import type { Limits } from "../../broker/limits.ts";
import type { Logger } from "../../broker/logger.ts";
import type { Session } from "../../broker/session.ts";
import type { VirtualHost } from "../../broker/virtual-host.ts";

/** All that the HTTP API knows of the process it manages. Its virtual hosts may belong to several brokers. */
export interface ManagedNode {
  readonly name: string;
  readonly version: string;
  readonly clock: Clock;
  readonly logger: Logger;
  readonly limits: Limits;
  readonly directory: Directory;
  /** Why publishers are blocked, if they are. */
  readonly alarm: string | undefined;
  vhost(name: string): VirtualHost | undefined;
  vhosts(): Iterable<VirtualHost>;
  openSession(vhostName: string, user: User): Session;
}
