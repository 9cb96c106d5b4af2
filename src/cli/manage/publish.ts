import { buffer } from "node:stream/consumers";
import type { Command } from "commander";
import { CommandError, Exit } from "../exit.ts";
import { formatCount } from "../output/format.ts";
import { withProgress } from "../output/progress.ts";
import { addPair, type Pairs } from "../remote/flags.ts";
import { exchangePlace } from "../remote/place.ts";
import { type Call, calling, remote } from "../remote/remote-command.ts";
import { linesOf } from "./lines.ts";

interface PublishFlags {
  readonly exchange?: string;
  readonly lines?: true;
  readonly header?: Pairs;
  readonly property?: Pairs;
  readonly transient?: true;
}

/** The other properties are text, even where they look like numbers, as `expiration` does. */
const NUMERIC_PROPERTIES = ["priority", "timestamp", "delivery_mode"];

const EXAMPLES = [
  "leveret publish orders '{\"id\":7}' --property content_type=application/json",
  "leveret publish order.paid --exchange events --header region=eu < order.json",
  "leveret publish jobs --lines < jobs.txt",
];

function propertiesOf({ header, property = {}, transient }: PublishFlags): object {
  const given = Object.entries(property).map(([typed, value]) => {
    const name = typed.replaceAll("-", "_");
    return [name, NUMERIC_PROPERTIES.includes(name) || typeof value === "string" ? value : JSON.stringify(value)];
  });
  return { delivery_mode: transient ? 1 : 2, headers: header, ...Object.fromEntries(given) };
}

async function* bodiesOf(flags: PublishFlags, body: string | undefined): AsyncIterable<Buffer> {
  if (body === undefined && process.stdin.isTTY) console.error("Type the message, and end with Ctrl+D.");
  if (flags.lines) yield* linesOf(body === undefined ? process.stdin : [Buffer.from(body)]);
  else yield body === undefined ? await buffer(process.stdin) : Buffer.from(body);
}

async function publish({ api, out, flags, vhost }: Call<PublishFlags>, key: string, body?: string): Promise<void> {
  const { exchange = "" } = flags;
  const place = exchangePlace(vhost, exchange).at("publish");
  const envelope = { routing_key: key, properties: propertiesOf(flags), payload_encoding: "base64" };
  const unrouted = exchange
    ? `no queue is bound to '${exchange}' for key '${key}', so the message was dropped; 'leveret explain' says why`
    : `there is no queue '${key}' in vhost '${vhost}'`;
  let published = 0;
  // One at a time, so that they keep their order, and a failure leaves no doubt about where to go on.
  const publishAll = async (): Promise<void> => {
    for await (const bytes of bodiesOf(flags, body)) {
      const message = { ...envelope, payload: bytes.toString("base64") };
      const { routed } = await api.send<{ routed: boolean }>("POST", place, message);
      if (!routed) throw new CommandError(Exit.notFound, unrouted);
      published++;
    }
  };
  const summary = (): string => `Published ${formatCount(published, "message")}`;
  try {
    await (process.stdin.isTTY ? publishAll() : withProgress(summary, publishAll));
  } catch (error) {
    if (published > 0) console.error(`${summary()} before this:`);
    throw error;
  }
  await out.say(`${summary()}.`, { published });
}

export function define(command: Command): void {
  remote(command, EXAMPLES)
    .argument("<key>", "the routing key, which without --exchange is the name of a queue")
    .argument("[body]", "the body (default: standard input)")
    .option("-e, --exchange <name>", "the exchange to publish to")
    .option("--lines", "make a message of each line that is not empty")
    .option("-H, --header <name=value>", "a header (repeatable)", addPair)
    .option("--property <name=value>", "a property, such as message_id or priority (repeatable)", addPair)
    .option("--transient", "do not keep it over a restart")
    .action(calling(publish));
}
