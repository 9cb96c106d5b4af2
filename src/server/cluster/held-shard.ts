import type { Directory } from "../../broker/access/directory.ts";
import type { Service } from "../../cluster/holding.ts";
import type { Member } from "../../cluster/member.ts";
import { shardOf } from "../../cluster/placement.ts";
import type { Acceptor } from "../../cluster/reception.ts";
import { postgresBackend } from "../../storage/postgres/postgres-backend.ts";
import type { Tenure } from "../../storage/postgres/tenure.ts";
import type { Vacuum } from "../../storage/postgres/vacuum.ts";
import { CUT_OFF_REASON } from "../alarms.ts";
import type { ServerContext } from "../context.ts";
import { Lifecycle } from "../lifecycle.ts";
import { type RunningShard, startShard } from "../start-shard.ts";

export interface HeldShard extends RunningShard, Service, Acceptor {}

export interface HeldShardParts {
  readonly directory: Directory;
  readonly vacuum: Vacuum;
  readonly member: Pick<Member<Service>, "hasLease" | "isInTouch" | "watch">;
}

/**
 * A node that wakes from a freeze reads its sockets before any timer raises the alarm, and no fence stops the confirm
 * of a transient message. Returns what to call before each read, which blocks publishers until the lease is back.
 */
function leaseGuard({ connections, alarms }: RunningShard, tenure: Tenure, { member }: HeldShardParts): () => void {
  return () => {
    if (connections.alarm !== undefined || member.hasLease) return;
    connections.setAlarm(CUT_OFF_REASON);
    const stopWatching = member.watch(() => {
      if (!member.hasLease && !tenure.hasEnded) return;
      stopWatching();
      if (!tenure.hasEnded) connections.setAlarm(alarms.reason);
    });
  };
}

/** Recovers a shard that this node has claimed. It stops by itself if its storage fails, and the node goes on. */
export function startHeldShard(context: ServerContext, tenure: Tenure, parts: HeldShardParts): Promise<HeldShard> {
  const { directory, vacuum, member } = parts;
  const isCutOff = (): boolean => !member.hasLease || !member.isInTouch || tenure.isStalled;
  const lifecycle = new Lifecycle();
  // If the database does not hear of the release, the shard is still this node's, to claim again or to lose.
  const backend = { ...postgresBackend(tenure, vacuum), close: () => tenure.release().catch(() => {}) };
  const holds = (name: string): boolean => {
    const vhost = directory.records.get("vhost", name);
    return vhost !== undefined && shardOf(vhost) === tenure.shardId;
  };
  return lifecycle.start(async () => {
    // The last holder may have known of virtual hosts that this node has not heard of yet.
    await directory.refresh();
    const shard = await startShard({ ...context, lifecycle }, backend, directory, { holds, isCutOff });
    const guard = leaseGuard(shard, tenure, parts);
    return {
      ...shard,
      accept: (socket, peer) => shard.connections.accept(socket.prependListener("data", guard), peer),
      stopped: lifecycle.stopped,
      stop: () => lifecycle.stop(),
    };
  });
}
