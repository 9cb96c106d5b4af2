import { randomUUID } from "node:crypto";
import { seedDirectory } from "../../broker/access/first-start.ts";
import type { Logger } from "../../broker/logger.ts";
import { Desk } from "../../cluster/desk.ts";
import type { Service } from "../../cluster/holding.ts";
import { applicationNameOf, Lease } from "../../cluster/leases.ts";
import { Member } from "../../cluster/member.ts";
import { endpointOf, NodeLink } from "../../cluster/node-link.ts";
import { Owners } from "../../cluster/owners.ts";
import { shardOf } from "../../cluster/placement.ts";
import { Reception } from "../../cluster/reception.ts";
import { isLoopback } from "../../protocols/transport/peer.ts";
import { memoryBackend } from "../../storage/memory/memory-backend.ts";
import { Vacuum } from "../../storage/postgres/vacuum.ts";
import type { ServerContext } from "../context.ts";
import { listen } from "../listen.ts";
import type { Serving } from "../serving.ts";
import type { StartDefinitions } from "../start-definitions.ts";
import { startShard } from "../start-shard.ts";
import { type HeldShard, startHeldShard } from "./held-shard.ts";
import { managedCluster } from "./managed-cluster.ts";
import { openDatabase, openPool } from "./open-database.ts";
import { SharedDirectory } from "./shared-directory.ts";

const VIEW_DEADLINE_MS = 1000;

export interface NodeOptions {
  readonly postgres: string;
  readonly advertise: string;
  readonly definitions: StartDefinitions | undefined;
}

/** The advertised host may be a name, or the outside of a NAT, so it is not what is listened on unless it is local. */
async function listenForNodes(context: ServerContext, link: NodeLink, address: string): Promise<void> {
  const { host: advertised, port } = endpointOf(address);
  const everywhere = advertised.includes(":") ? "::" : "0.0.0.0";
  const host = advertised === "localhost" || isLoopback(advertised) ? advertised : everywhere;
  context.lifecycle.onStop(() => link.close());
  await listen({ ...context, settings: { ...context.settings, host } }, link.server, "other nodes", port);
}

function reportStandby(member: Member<Service>, logger: Logger): void {
  let reported: boolean | undefined;
  member.watch(() => {
    if (!member.isInTouch || member.view.hasStandby === reported) return;
    reported = member.view.hasStandby;
    if (reported) logger.info({}, "a synchronous standby protects the database");
    else logger.warn({}, "the database has no synchronous standby: a failover may lose confirmed messages");
  });
}

/** Joins the cluster in that database. Parts stop in the reverse order, so the shards are handed over first. */
export async function startNode(context: ServerContext, options: NodeOptions): Promise<Serving> {
  const { postgres: url, advertise: address, definitions } = options;
  const { settings, logger, lifecycle } = context;
  const nodeId = randomUUID();
  const applicationName = applicationNameOf(nodeId);
  const { database, linkKey } = await openDatabase(lifecycle, url, applicationName);
  // A connection of its own, so that the lease waits neither behind messages nor for the standby.
  const leaseDatabase = openPool(lifecycle, { url, applicationName, connectionsMax: 1, isDurable: false });
  const vacuum = new Vacuum(database, logger);
  lifecycle.onStop(() => vacuum.stop());
  const copy = await SharedDirectory.open(database, logger);
  const { directory } = copy;
  await seedDirectory(directory, { ...settings, withoutUser: definitions?.replacesGuest });

  const link = new NodeLink(linkKey, logger);
  const askForView = link.offer("view", (caller: string) => member.viewFor(caller));
  const member: Member<HeldShard> = new Member({
    database,
    logger,
    lease: new Lease(leaseDatabase, nodeId, address),
    neededShards: () => directory.records.list("vhost").map(shardOf),
    askForView: (other) => askForView(other, address, AbortSignal.timeout(VIEW_DEADLINE_MS)),
    open: (tenure) => startHeldShard(context, tenure, { directory, vacuum, member }),
  });
  copy.follow(member);
  reportStandby(member, logger);

  const role = { holds: () => false, isCutOff: () => member.hasJoined && !member.isInTouch };
  const lobby = await startShard(context, memoryBackend(), directory, role);
  const owners = new Owners(member);
  const { limits } = settings;
  const reception = new Reception({ lobby: lobby.connections, directory, owners, link, limits, logger });
  lifecycle.onStop(() => reception.close());
  const shards: Serving["shards"] = () => [
    lobby,
    ...[...member.holdings.values()].flatMap(({ served }) => served ?? []),
  ];
  const desk = new Desk({ member, owners, link, copy });
  lifecycle.onStop(() => desk.close());
  const cluster = managedCluster(desk, copy, member, shards);
  await listenForNodes(context, link, address);
  await member.join();
  lifecycle.onStop(() => member.leave());
  await definitions?.loadInto(lobby.broker, cluster);

  return { directory, cluster, shards, accept: (socket, peer) => reception.accept(socket, peer) };
}
