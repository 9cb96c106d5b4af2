import type { Cluster } from "../../broker/cluster.ts";
import type { TopologyJob } from "../../broker/definitions-file/topology-jobs.ts";
import type { Desk, DirectoryCopy } from "../../cluster/desk.ts";
import type { Service } from "../../cluster/holding.ts";
import type { Member } from "../../cluster/member.ts";
import type { Serving } from "../serving.ts";

/** The cluster as the HTTP API and an import of definitions see it. */
export function managedCluster(
  desk: Desk,
  copy: DirectoryCopy,
  member: Member<Service>,
  shards: Serving["shards"],
): Cluster {
  const topology = desk.offer("topology", async ({ job, isTrial }: { job: TopologyJob; isTrial: boolean }) => {
    const holder = shards().find(({ broker }) => broker.vhosts.has(job.settings.name)) ?? shards()[0];
    const { clock, limits, exchangeTypes, vhosts } = holder.broker;
    const { runTopologyJob } = await import("../../broker/definitions-file/topology-jobs.ts");
    return runTopologyJob({ clock, limits, exchangeTypes, vhost: (name) => vhosts.get(name) }, job, isTrial);
  });
  // To be asked at all makes a node catch up with the asker's directory.
  const rollCall = desk.offer<void, Promise<void>>("roll-call", async () => {
    for (const { broker } of shards()) for (const vhost of broker.vhosts.values()) await vhost.policiesApplied;
  });
  let spread: { version: string | null; done: Promise<unknown> } | undefined;
  return {
    get hasStandby() {
      return member.view.hasStandby;
    },
    get silentNodes() {
      return member.view.nodes.filter(({ isLive }) => !isLive).map(({ address }) => address);
    },
    offer: (name, answer) => desk.offer(name, answer),
    async spreadDirectory() {
      const version = copy.version();
      if (spread?.version !== version) spread = { version, done: rollCall.askAll() };
      await spread?.done;
    },
    runTopologyJob: (job, isTrial) => topology.askOwner(job.settings, { job, isTrial }),
  };
}
