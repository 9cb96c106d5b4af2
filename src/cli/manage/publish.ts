import { Readable } from "node:stream";
import type { Command } from "commander";
import { UnroutableError } from "../../client/errors.ts";
import type { Table } from "../../client/values.ts";
import { CommandError, Exit } from "../exit.ts";
import { formatCount } from "../output/format.ts";
import { withProgress } from "../output/progress.ts";
import { printable } from "../printable.ts";
import { addPair, type Pairs } from "../remote/flags.ts";
import { type Messaging, withMessaging } from "../remote/messaging.ts";
import { type Call, calling, remote } from "../remote/remote-command.ts";
import { lineBatchesOf, wholeOf } from "./bodies.ts";
import { propertiesOf } from "./message-json.ts";

interface PublishFlags {
  readonly exchange?: string;
  readonly lines?: true;
  readonly header?: Pairs;
  readonly property?: Pairs;
  readonly transient?: true;
}

const EXAMPLES = [
  "leveret publish orders '{\"id\":7}' --property content_type=application/json",
  "leveret publish order.paid --exchange events --header region=eu < order.json",
  "leveret publish jobs --lines < jobs.txt",
];

async function* batchesOf(flags: PublishFlags, body: string | undefined): AsyncIterable<Buffer[]> {
  if (body === undefined && process.stdin.isTTY) console.error("Type the message, and end with Ctrl+D.");
  const source = body === undefined ? process.stdin : Readable.from([Buffer.from(body)]);
  if (flags.lines) yield* lineBatchesOf(source);
  else yield [await wholeOf(source)];
}

/** Messages are sent before the earlier ones are answered, so some may be taken after one that is not. */
function shortfall(published: number, unbroken: number): string {
  const gaps = published > unbroken ? `: the first ${unbroken}, and ${published - unbroken} after one that failed` : "";
  return `Published ${formatCount(published, "message")}${gaps}.`;
}

function errorFor(reason: unknown, unrouted: string): unknown {
  if (reason instanceof UnroutableError) return new CommandError(Exit.notFound, unrouted);
  // These are the client's words for a wrong argument, such as a priority that is not a number.
  const isMistake = reason instanceof TypeError || reason instanceof RangeError;
  return isMistake ? new CommandError(Exit.usage, reason.message) : reason;
}

function sayIfBlocked(reason: string | undefined): void {
  if (reason) console.error(`Waiting: the broker is ${printable(reason)}, and blocks publishers.`);
}

async function publish({ api, out, flags, vhost }: Call<PublishFlags>, key: string, body?: string): Promise<void> {
  const { header, property = {}, transient } = flags;
  const exchange = flags.exchange === "amq.default" ? "" : (flags.exchange ?? "");
  const options = { deliveryMode: transient ? 1 : 2, headers: header as Table, ...propertiesOf(property) };
  const unrouted = exchange
    ? `no queue is bound to '${exchange}' for key '${key}', so the message was dropped; 'leveret explain' says why`
    : `there is no queue '${key}' in vhost '${vhost}'`;
  let published = 0;
  let unbroken: number | undefined;
  const publishAll = async ({ connection, channel, answer }: Messaging): Promise<void> => {
    sayIfBlocked(connection.blockedReason);
    connection.on("blocked", sayIfBlocked);
    for await (const batch of batchesOf(flags, body)) {
      const results = await answer(
        Promise.allSettled(batch.map((each) => channel.basicPublish(exchange, key, each, options))),
      );
      const failures = results.filter((result) => result.status === "rejected");
      const [failure] = failures;
      if (failure) unbroken = published + results.indexOf(failure);
      published += batch.length - failures.length;
      if (failure) throw errorFor(failure.reason, unrouted);
    }
  };
  const summary = (): string => `Published ${formatCount(published, "message")}`;
  const work = (): Promise<void> => withMessaging(api.target, publishAll);
  try {
    await (process.stdin.isTTY && body === undefined ? work() : withProgress(summary, work));
  } catch (error) {
    if (published > 0) console.error(shortfall(published, unbroken ?? published));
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
