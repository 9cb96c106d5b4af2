import { type Command, Option } from "commander";
import { count } from "../../server/settings/kinds.ts";
import { exchangeName, formatBytes, formatPairs } from "../output/format.ts";
import { printableLines } from "../output/output.ts";
import { withProgress } from "../output/progress.ts";
import { fieldLines } from "../output/table.ts";
import { parserOf } from "../remote/flags.ts";
import { inVhost } from "../remote/place.ts";
import { type Call, calling, remote } from "../remote/remote-command.ts";
import { browse, type QueuedMessage } from "./browse.ts";

interface PeekFlags {
  readonly count: number;
  readonly state?: string;
  readonly contains?: string;
}

const SHOWN_MAX_CHARACTERS = 2000;

function messageLines(message: QueuedMessage): string[] {
  const { headers, ...properties } = message.properties;
  const isCut = message.payload.length > SHOWN_MAX_CHARACTERS;
  const notes = [
    formatBytes(message.payload_bytes),
    message.payload_encoding === "base64" && "as base64",
    isCut && "cut short (--json has it all)",
  ];
  const fields = fieldLines({
    Id: message.id,
    Exchange: exchangeName(message.exchange),
    Key: message.routing_key,
    Redelivered: message.redelivered ? "yes" : undefined,
    Properties: formatPairs(properties),
    Headers: formatPairs(headers),
    Body: notes.filter(Boolean).join(", "),
  });
  // Indented, so that a body cannot pass for the fields of another message.
  return [...fields, ...printableLines(message.payload.slice(0, SHOWN_MAX_CHARACTERS)).map((line) => `  ${line}`)];
}

async function peek({ api, out, flags, vhost }: Call<PeekFlags>, name: string): Promise<void> {
  const queue = inVhost("queue", vhost, name).with({ state: flags.state, contains: flags.contains });
  const messages: QueuedMessage[] = [];
  await withProgress(
    () => `Looking through '${name}': ${messages.length} found`,
    async () => {
      for await (const message of browse(api, queue, flags.count)) messages.push(message);
    },
  );
  await out.show(messages, () =>
    messages.length === 0 ? ["No messages."] : messages.flatMap((message) => ["", ...messageLines(message)]).slice(1),
  );
}

export function define(command: Command): void {
  remote(command, [
    "leveret peek orders",
    "leveret peek orders --state unacked",
    "leveret peek failed --contains 4711 --json",
  ])
    .argument("<queue>")
    .option("-n, --count <number>", "how many to show", parserOf(count()), 10)
    .addOption(
      new Option("--state <state>", "which messages to show").choices(["ready", "unacked", "scheduled", "all"]),
    )
    .option("--contains <text>", "only messages that contain this")
    .action(calling(peek));
}
