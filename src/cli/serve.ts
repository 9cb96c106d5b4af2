import { resolve } from "node:path";
import { Command, InvalidArgumentError, Option } from "commander";
import { localHostOf } from "../server/listen.ts";
import { type RunningBroker, startBroker } from "../server/start-broker.ts";
import { VERSION } from "../server/version.ts";
import { LINE_LOGGER } from "./line-logger.ts";

export const DEFAULT_DATA_DIR = "./leveret-data";

interface ServeFlags {
  readonly dataDir: string;
  readonly inMemory?: true;
  readonly host: string;
  readonly port: number;
  readonly httpPort: number;
  readonly vhost?: string[];
  readonly limit?: Record<string, number>;
}

function parsePort(text: string): number {
  if (!/^\d+$/.test(text) || Number(text) > 0xffff) throw new InvalidArgumentError("Expected a port from 0 to 65535.");
  return Number(text);
}

function parseLimit(text: string, earlier: Record<string, number> = {}): Record<string, number> {
  const [, name, value] = /^(\w+)=(\d+)$/.exec(text) ?? [];
  if (name === undefined) throw new InvalidArgumentError("Expected a name and a number, as in messageBytes=1048576.");
  return { ...earlier, [name]: Number(value) };
}

function banner(broker: RunningBroker, { host, dataDir, inMemory }: ServeFlags): string {
  const health = `http://${localHostOf(host)}:${broker.httpPort}/health`;
  return `Leveret ${VERSION} is listening on ${host}:${broker.port}

  AMQP    ${broker.url}
  Health  ${health}
  Data    ${inMemory ? "in memory: nothing outlives this process" : resolve(dataDir)}

Give the AMQP URL to any RabbitMQ client, or try: curl ${health}
Ctrl+C stops it.`;
}

async function serve(flags: ServeFlags): Promise<void> {
  const { dataDir, inMemory, host, port, httpPort, vhost: vhosts, limit: limits } = flags;
  // Before the start, so that a signal during recovery still ends in a clean stop.
  const signalled = new Promise<void>((stop) => {
    process.on("SIGTERM", stop).on("SIGINT", stop);
  });
  // A log reader that has gone away must not take the broker with it.
  for (const stream of [process.stdout, process.stderr]) stream.on("error", () => {});
  const storage = inMemory ? { inMemory } : { dataDir };
  const broker = await startBroker({ ...storage, host, port, httpPort, vhosts, limits, logger: LINE_LOGGER });
  console.log(banner(broker, flags));
  await Promise.race([signalled, broker.stopped]);
  await broker.close();
}

export function serveCommand(): Command {
  return new Command("serve")
    .description("run a broker")
    .option("--data-dir <folder>", "where to keep messages and definitions", DEFAULT_DATA_DIR)
    .addOption(new Option("--in-memory", "keep nothing on disk").conflicts("dataDir"))
    .option("--host <address>", "the address to listen on", "127.0.0.1")
    .option("--port <port>", "the AMQP port", parsePort, 5672)
    .option("--http-port <port>", "the HTTP port", parsePort, 15672)
    .option("--vhost <name>", "add a virtual host (repeatable)", (name, earlier: string[] = []) => [...earlier, name])
    .option("--limit <name=number>", "change a limit (repeatable)", parseLimit)
    .action(serve);
}
