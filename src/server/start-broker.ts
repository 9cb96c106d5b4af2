import { Broker } from "../broker/broker.ts";
import { type Logger, SILENT_LOGGER } from "../broker/logger.ts";
import { AmqpError } from "../message/errors.ts";
import type { Backend } from "../storage/backend.ts";
import { DEFAULT_BUDGETS } from "../storage/budgets.ts";
import { memoryBackend } from "../storage/memory/memory-backend.ts";
import { Shard } from "../storage/shard.ts";
import { Alarms } from "./alarms.ts";
import { ClientListener } from "./client-listener.ts";
import { listen, localHostOf, stopListening } from "./listen.ts";
import { ManualClock } from "./manual-clock.ts";
import { type BrokerOptions, checkOptions, resolveLimits } from "./options.ts";
import { SYSTEM_CLOCK } from "./system-clock.ts";

export interface RunningBroker extends AsyncDisposable {
  /** Goes straight into an AMQP client's `connect`. */
  readonly url: string;
  readonly port: number;
  readonly httpPort: number | undefined;
  /** Resolves once the broker has stopped: to undefined after `close`, or to the storage failure that stopped it. */
  readonly stopped: Promise<Error | undefined>;
  /** The time as messages see it. */
  nowMs(): number;
  /** Moves a manual clock forward, and resolves when all that fell due has happened. */
  advance(ms: number): Promise<void>;
  /** Closes connections, syncs, and lets go of every handle. Rejects if storage has failed. */
  close(): Promise<void>;
}

async function openBackend({ dataDir }: BrokerOptions, logger: Logger): Promise<Backend> {
  if (!dataDir) return memoryBackend();
  // On first use, so that a broker in memory does not load SQLite.
  const { openDataFolder } = await import("../storage/local/data-folder.ts");
  return openDataFolder(dataDir, logger, DEFAULT_BUDGETS);
}

/** Starts a broker in this process. It resolves once clients can connect. */
export async function startBroker(options: BrokerOptions = {}): Promise<RunningBroker> {
  checkOptions(options);
  const limits = resolveLimits(options);
  const { host = "127.0.0.1", logger = SILENT_LOGGER, vhosts = [], exchangeTypes = {} } = options;
  const manualClock = options.clock === "manual" ? new ManualClock() : undefined;
  const clock = manualClock ?? SYSTEM_CLOCK;

  // What has been started so far is stopped in the reverse order, on close and when starting fails.
  const stopSteps: (() => unknown)[] = [];
  let failure: Error | undefined;
  let requestStop = (): void => {};
  const stopped = new Promise<void>((resolve) => {
    requestStop = resolve;
  }).then(async () => {
    for (let step = stopSteps.pop(); step; step = stopSteps.pop()) {
      try {
        await step();
      } catch (error) {
        failure ??= error as Error;
      }
    }
    return failure;
  });
  const close = async (): Promise<void> => {
    requestStop();
    if (await stopped) throw failure;
  };

  let isStarted = false;
  const onFailure = (error: Error): void => {
    logger.error({ err: error }, "stopping, so that nothing is confirmed that was not stored");
    failure = error;
    if (isStarted) requestStop();
  };

  try {
    const backend = await openBackend(options, logger);
    const shard = await Shard.open({ backend, clock: SYSTEM_CLOCK, logger, budgets: DEFAULT_BUDGETS, onFailure });
    stopSteps.push(() => shard.close());
    const broker = await Broker.open({ clock, store: shard, logger, limits, vhosts: ["/", ...vhosts], exchangeTypes });
    stopSteps.push(() => broker.stop());
    shard.start();

    const clients = new ClientListener(broker);
    const alarms = new Alarms(shard, limits, logger, () => clients.setAlarm(alarms.reason));
    stopSteps.push(() => alarms.stop());
    await alarms.start();
    const port = await listen(clients.server, "AMQP", host, options.port ?? 0);
    stopSteps.push(async () => {
      const allClosed = stopListening(clients.server);
      broker.beginStopping();
      clients.quiesce();
      // First the confirms that are owed, so that publishers need not send those messages again.
      broker.turn.catchUp();
      await shard.beginClosing();
      const why = failure ? "storage failure" : "shutdown";
      clients.closeAll(new AmqpError("CONNECTION_FORCED", `broker forced connection closure with reason '${why}'`));
      await allClosed;
    });

    let httpPort: number | undefined;
    if (options.httpPort !== undefined) {
      const { createHealthServer } = await import("../protocols/http/health-server.ts");
      const server = createHealthServer(() => alarms.reason);
      httpPort = await listen(server, "HTTP", host, options.httpPort);
      stopSteps.push(() => Promise.all([stopListening(server), server.closeAllConnections()]));
    }
    if (failure) throw failure;
    isStarted = true;

    return {
      url: `amqp://guest:guest@${localHostOf(host)}:${port}`,
      port,
      httpPort,
      stopped,
      nowMs: () => clock.nowMs(),
      async advance(ms) {
        if (manualClock === undefined) throw new TypeError('advance needs a broker started with clock: "manual"');
        await manualClock.advance(ms, () => broker.isStopping || (broker.turn.isIdle && !shard.isBusy));
      },
      close,
      [Symbol.asyncDispose]: close,
    };
  } catch (error) {
    requestStop();
    await stopped;
    throw error;
  }
}
