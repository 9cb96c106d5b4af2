import { hostname } from "node:os";
import type { Directory } from "../broker/access/directory.ts";
import type { User } from "../broker/access/entries.ts";
import type { Clock } from "../broker/clock.ts";
import type { Logger } from "../broker/logger.ts";
import type { Session } from "../broker/session.ts";
import { Statistics } from "../broker/stats/statistics.ts";
import type { VirtualHost } from "../broker/virtual-host.ts";
import { type Listener, type ManagedNode, nodeNameOf } from "../protocols/http/managed-node.ts";
import type { ServerContext } from "./context.ts";
import type { Serving } from "./serving.ts";
import type { RunningShard } from "./start-shard.ts";
import { SYSTEM_CLOCK } from "./system-clock.ts";
import type { Tls } from "./tls.ts";
import { VERSION } from "./version.ts";

/** This process as the HTTP API sees it, over whichever shards it serves at the moment. */
export class LocalNode implements ManagedNode {
  readonly name: string;
  readonly cluster: ManagedNode["cluster"];
  readonly version = VERSION;
  readonly clock: Clock;
  readonly logger: Logger;
  readonly limits: ManagedNode["limits"];
  readonly directory: Directory;
  readonly statistics: Statistics;
  readonly listeners: Listener[] = [];
  readonly exchangeTypes: ManagedNode["exchangeTypes"];
  readonly backup: ManagedNode["backup"];
  readonly #serving: Serving;
  readonly #tls: Tls | undefined;

  constructor({ clock, logger, settings, lifecycle }: ServerContext, serving: Serving, tls: Tls | undefined) {
    const [{ broker }] = serving.shards();
    this.name = nodeNameOf(settings.advertise ?? hostname());
    this.cluster = serving.cluster;
    this.clock = clock;
    this.logger = logger;
    this.limits = settings.limits;
    this.directory = serving.directory;
    this.exchangeTypes = broker.exchangeTypes;
    this.backup = serving.backup;
    this.#serving = serving;
    this.#tls = tls;
    // By real time, or moving a manual clock by a day would take a day's worth of samples.
    this.statistics = new Statistics(this, SYSTEM_CLOCK, broker.reportBug);
    lifecycle.onStop(() => this.statistics.sampler.stop());
  }

  get alarm(): string | undefined {
    return this.#serving.shards().find(({ alarms }) => alarms.reason)?.alarms.reason;
  }

  get memoryUsedBytes(): number {
    return process.memoryUsage.rss();
  }

  get diskFreeBytes(): number {
    return Math.min(...this.#serving.shards().map(({ alarms }) => alarms.diskFreeBytes));
  }

  get certificateExpiresMs(): number | undefined {
    return this.#tls?.certificateExpiresMs;
  }

  vhost(name: string): VirtualHost | undefined {
    return this.#shardOf(name).broker.vhosts.get(name);
  }

  vhosts(): VirtualHost[] {
    return this.#serving.shards().flatMap(({ broker }) => [...broker.vhosts.values()]);
  }

  openSession(vhostName: string, user: User): Session {
    return this.#shardOf(vhostName).broker.openSession(vhostName, user);
  }

  /** If none holds the virtual host, any of them can say so. */
  #shardOf(vhostName: string): RunningShard {
    const shards = this.#serving.shards();
    return shards.find(({ broker }) => broker.vhosts.has(vhostName)) ?? shards[0];
  }
}
