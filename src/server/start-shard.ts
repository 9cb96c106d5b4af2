import type { Directory } from "../broker/access/directory.ts";
import { Broker } from "../broker/broker.ts";
import { AmqpError } from "../message/errors.ts";
import type { Backend } from "../storage/backend.ts";
import { DEFAULT_BUDGETS } from "../storage/budgets.ts";
import { Shard } from "../storage/shard.ts";
import { Alarms } from "./alarms.ts";
import { Connections } from "./connections.ts";
import type { ServerContext } from "./context.ts";
import { SYSTEM_CLOCK } from "./system-clock.ts";

/** Every other client of a cluster's shard is waiting for it to move, so one that is slow to close is cut short. */
const HAND_OVER_GRACE_MS = 250;

/** A set of virtual hosts that is being served. It knows nothing of ports: listeners hand it their sockets. */
export interface RunningShard {
  readonly store: Shard;
  readonly broker: Broker;
  readonly alarms: Alarms;
  readonly connections: Connections;
}

/** What sets a cluster's shard apart from one that runs alone. */
export interface ClusterRole {
  holds(vhost: string): boolean;
  /** The database cannot be reached. */
  isCutOff(): boolean;
}

async function closeConnections(shard: RunningShard, why: () => string, graceMs?: number): Promise<void> {
  const { store, broker, connections } = shard;
  broker.beginStopping();
  connections.quiesce();
  // First the confirms that are owed, so that publishers need not send those messages again.
  broker.turn.catchUp();
  await store.beginClosing();
  await connections.closeAll(
    new AmqpError("CONNECTION_FORCED", `broker forced connection closure with reason '${why()}'`),
    graceMs,
  );
}

/** Recovers what the backend holds, and serves it until the context's lifecycle stops. */
export async function startShard(
  context: ServerContext,
  backend: Backend,
  directory: Directory,
  role?: ClusterRole,
): Promise<RunningShard> {
  const { settings, logger, clock, exchangeTypes, lifecycle } = context;
  const { limits } = settings;
  const onFailure = (error: Error): void => {
    logger.error({ err: error }, "stopping, so that nothing is confirmed that was not stored");
    lifecycle.fail(error);
  };

  const store = await Shard.open({ backend, clock: SYSTEM_CLOCK, logger, budgets: DEFAULT_BUDGETS, onFailure });
  lifecycle.onStop(() => store.close());

  const broker = await Broker.open({ clock, store, logger, limits, directory, exchangeTypes, holds: role?.holds });
  lifecycle.onStop(() => broker.stop());
  store.start();

  const connections = new Connections(broker);
  const alarms = new Alarms(store, limits, logger, () => connections.setAlarm(alarms.reason), role?.isCutOff);
  lifecycle.onStop(() => alarms.stop());
  await alarms.start();

  const shard = { store, broker, alarms, connections };
  const why = (): string => (lifecycle.failure ? "storage failure" : "shutdown");
  lifecycle.onStop(() => closeConnections(shard, why, role && HAND_OVER_GRACE_MS));
  return shard;
}
