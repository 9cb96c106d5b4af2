import { setTimeout as sleep } from "node:timers/promises";
import type { Command } from "commander";
import { count } from "../../server/settings/kinds.ts";
import { Exit } from "../exit.ts";
import { formatCount } from "../output/format.ts";
import { withProgress } from "../output/progress.ts";
import { parserOf } from "../remote/flags.ts";
import { inVhost } from "../remote/place.ts";
import { type Call, calling, remote } from "../remote/remote-command.ts";
import { bodyOf, browse } from "./browse.ts";

const POLL_MS = 200;

const EXAMPLES = [
  "leveret consume orders --count 1",
  "leveret consume failed --json > failed.jsonl",
  "leveret consume events --follow",
];

/** A message is removed only after it has been written, so a command that is cut short loses none. */
async function consume(call: Call<{ count?: number; follow?: true }>, name: string): Promise<void> {
  const { api, out } = call;
  const { count: wanted = Infinity, follow } = call.flags;
  const queue = inVhost("queue", call.vhost, name);
  let taken = 0;
  const takeAll = async (): Promise<void> => {
    for (;;) {
      for await (const message of browse(api, queue.with({ state: "ready" }), wanted - taken)) {
        await (out.isJson ? out.jsonLine(message) : out.bytes(bodyOf(message)));
        // A consumer may have taken it meanwhile.
        await api.unless(Exit.notFound, api.send("DELETE", queue.at("messages", message.id)));
        taken++;
      }
      if (!follow || taken >= wanted) return;
      await sleep(POLL_MS);
    }
  };
  await (process.stdout.isTTY || follow
    ? takeAll()
    : withProgress(() => `Took ${formatCount(taken, "message")}`, takeAll));
}

export function define(command: Command): void {
  remote(command, EXAMPLES)
    .argument("<queue>")
    .option("-n, --count <number>", "stop after this many (default: when the queue is empty)", parserOf(count()))
    .option("-f, --follow", "wait for more when the queue is empty")
    .action(calling(consume));
}
