import type { Command } from "commander";
import type { Logger } from "../../broker/logger.ts";
import type { RunningBroker } from "../../server/running-broker.ts";
import { startServer } from "../../server/start-broker.ts";
import { VERSION } from "../../server/version.ts";
import { banner } from "./banner.ts";
import { configure } from "./configuration.ts";
import { hasDefaultLogin } from "./default-login.ts";
import { addSettingFlags } from "./from-flags.ts";
import type { ServeSettings } from "./serve-settings.ts";
import { streamLogger } from "./stream-logger.ts";
import { tuneProcess } from "./tune-process.ts";

const EXAMPLES = `
Each flag is also a key in the file and a LEVERET_* variable: --http-port, http_port, LEVERET_HTTP_PORT.

Examples:
  leveret serve
  leveret serve --in-memory --port 5673 --http-port 15673
  leveret serve --config /etc/leveret/leveret.toml
  leveret serve --host 0.0.0.0 --definitions definitions.json --tls-cert cert.pem --tls-key key.pem`;

async function reloadCertificates(broker: RunningBroker, logger: Logger): Promise<void> {
  try {
    await broker.reloadCertificates();
    logger.info({}, "reloaded the TLS certificates");
  } catch (error) {
    logger.error({ reason: (error as Error).message }, "kept the earlier TLS certificates");
  }
}

/** Runs a broker as the whole of this process, until a signal or a failure stops it. */
export async function serve({ log, ...settings }: ServeSettings): Promise<void> {
  // Before the start, so that a signal during recovery still ends in a clean stop.
  const signalled = new Promise<string>((stop) => {
    process.on("SIGTERM", stop).on("SIGINT", stop);
    // With no certificates to reload, it means that the terminal was closed.
    if (process.stderr.isTTY && !settings.tls.cert) process.on("SIGHUP", stop);
  });
  const logger = streamLogger(process.stderr, log);
  const starting = startServer({ ...settings, logger }, { isEmbedded: false });
  process.on("SIGHUP", () => {
    if (settings.tls.cert)
      void starting.then(
        ({ broker }) => reloadCertificates(broker, logger),
        () => {},
      );
  });

  const { broker, directory } = await starting;
  // Whoever asks for JSON by name may be reading both streams as one.
  if (log.format !== "json") console.log(banner(broker, settings, await hasDefaultLogin(directory.records, settings)));
  const { port, tlsPort, httpPort, httpsPort } = broker;
  // RabbitMQ's words, which scripts and Testcontainers wait for, so no level hides them.
  streamLogger(process.stderr, { ...log, level: "info" }).info(
    { version: VERSION, host: settings.host, port, tlsPort, httpPort, httpsPort, dataDir: settings.dataDir },
    "Server startup complete",
  );
  tuneProcess();
  const reason = await Promise.race([signalled, broker.stopped]);
  if (typeof reason === "string") logger.info({ signal: reason }, "stopping");
  await broker.close();
  // An ordinary exit would abort, as Node fails to reset a terminal that has gone.
  if (reason === "SIGHUP") process.removeAllListeners(reason).kill(process.pid, reason);
}

export function define(command: Command): void {
  command.option("-c, --config <file>", "A TOML file of settings. Also LEVERET_CONFIG.");
  const flags = addSettingFlags(command);
  command
    .addHelpText("after", EXAMPLES)
    .action(async ({ config = process.env.LEVERET_CONFIG }: { config?: string }) => {
      await serve(await configure(flags, process.env, config));
    });
}
