import type { Directory } from "../broker/access/directory.ts";
import { SILENT_LOGGER } from "../broker/logger.ts";
import { listenForClients } from "./client-listeners.ts";
import type { ServerContext } from "./context.ts";
import { Lifecycle } from "./lifecycle.ts";
import { ManualClock } from "./manual-clock.ts";
import { openStorage } from "./open-storage.ts";
import { addressesOf, type RunningBroker } from "./running-broker.ts";
import type { Serving } from "./serving.ts";
import { type BrokerOptions, resolveSettings } from "./settings/options.ts";
import { startShard } from "./start-shard.ts";
import { SYSTEM_CLOCK } from "./system-clock.ts";

interface Manner {
  /** Its program logs in by `url`, so the default user is made whatever users the definitions bring. */
  readonly isEmbedded: boolean;
}

interface Started {
  readonly broker: RunningBroker;
  readonly directory: Directory;
}

async function startServing(context: ServerContext, { isEmbedded }: Manner): Promise<Serving> {
  const { settings } = context;
  const { definitions: source, postgres, advertise } = settings;
  const definitions =
    source === undefined
      ? undefined
      : await (await import("./start-definitions.ts")).readStartDefinitions(source, settings, isEmbedded);
  if (postgres && advertise) {
    return (await import("./cluster/start-node.ts")).startNode(context, { postgres, advertise, definitions });
  }
  const { backend, directory, backups } = await openStorage(context, {
    ...settings,
    withoutUser: definitions?.replacesGuest,
  });
  const shard = await startShard(context, backend, directory);
  await definitions?.loadInto(shard.broker);
  return {
    directory,
    shards: () => [shard],
    accept: (socket, peer) => shard.connections.accept(socket, peer),
    backup: backups && (() => backups.read(shard.store)),
  };
}

// TLS and HTTP are imported only by a broker that uses them.
async function startParts(context: ServerContext, manner: Manner): Promise<Started> {
  const { settings, clock, lifecycle } = context;
  const tls = settings.tls.cert === undefined ? undefined : await (await import("./tls.ts")).Tls.open(context);
  const serving = await startServing(context, manner);
  const [shard] = serving.shards();
  const clientPorts = await listenForClients(context, tls, serving.accept);
  // A node without a port for the API still answers for its virtual hosts when another node is asked.
  const hasHttp = (settings.httpPort ?? settings.tls.httpPort ?? serving.cluster) !== undefined;
  const httpPorts = hasHttp
    ? await (await import("./http-listeners.ts")).listenForHttp(context, tls, serving, clientPorts)
    : undefined;

  const close = (): Promise<void> => lifecycle.stop();
  const broker: RunningBroker = {
    ...addressesOf(settings, clientPorts, httpPorts),
    stopped: lifecycle.stopped,
    nowMs: () => clock.nowMs(),
    async advance(ms) {
      if (!(clock instanceof ManualClock)) throw new TypeError('advance needs a broker started with clock: "manual"');
      await clock.advance(ms, () => shard.broker.isStopping || (shard.broker.turn.isIdle && !shard.store.isBusy));
    },
    reloadCertificates: async () => tls?.reload(),
    close,
    [Symbol.asyncDispose]: close,
  };
  return { broker, directory: serving.directory };
}

/** What `startBroker` and `leveret serve` share. */
export async function startServer(options: BrokerOptions, manner: Manner): Promise<Started> {
  const context: ServerContext = {
    settings: resolveSettings(options),
    logger: options.logger ?? SILENT_LOGGER,
    clock: options.clock === "manual" ? new ManualClock() : SYSTEM_CLOCK,
    exchangeTypes: options.exchangeTypes ?? {},
    lifecycle: new Lifecycle(),
  };
  return context.lifecycle.start(() => startParts(context, manner));
}

/** Starts a broker in this process. It resolves once clients can connect. */
export async function startBroker(options: BrokerOptions = {}): Promise<RunningBroker> {
  return (await startServer(options, { isEmbedded: true })).broker;
}
