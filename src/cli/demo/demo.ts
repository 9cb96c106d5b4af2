import type { Command } from "commander";
import { SETTINGS } from "../../server/settings/schema.ts";
import { startBroker } from "../../server/start-broker.ts";
import { SHOP } from "./shop.ts";
import { startWorkload } from "./workload.ts";

const EXAMPLES = `
It listens on this machine only, and keeps nothing.

Examples:
  leveret demo
  leveret demo --port 0 --http-port 0    beside a broker that has the usual ports`;

function welcome(url: string, httpPort: number | undefined): string {
  return `A small shop is running on a broker in memory.

  Console  http://127.0.0.1:${httpPort}  (log in as guest, with the password guest)
  AMQP     ${url}

Three things are going wrong in it, and the overview will lead you to each.
Ctrl+C stops it.`;
}

async function demo({ port, httpPort }: { port: string; httpPort: string }): Promise<void> {
  const signalled = new Promise((stop) => process.once("SIGTERM", stop).once("SIGINT", stop));
  const broker = await startBroker({
    inMemory: true,
    port: SETTINGS.port.read(port, "--port"),
    httpPort: SETTINGS.httpPort.read(httpPort, "--http-port"),
    definitions: SHOP,
  });
  try {
    const stopWorkload = await startWorkload(broker.url);
    console.log(welcome(broker.url, broker.httpPort));
    await Promise.race([signalled, broker.stopped]);
    await stopWorkload();
  } finally {
    await broker.close();
  }
}

export function define(command: Command): void {
  const { port, httpPort } = SETTINGS;
  command
    .option("--port <port>", port.about, `${port.extras.serveDefault}`)
    .option("--http-port <port>", httpPort.about, `${httpPort.extras.serveDefault}`)
    .addHelpText("after", EXAMPLES)
    .action(demo);
}
