import type { Command } from "commander";
import { count } from "../../server/settings/kinds.ts";
import { formatCount } from "../output/format.ts";
import { withProgress } from "../output/progress.ts";
import { addItem, parserOf } from "../remote/flags.ts";
import { inVhost } from "../remote/place.ts";
import { type Call, calling, remote } from "../remote/remote-command.ts";
import type { Queue } from "./queues.ts";

interface RedriveFlags {
  readonly count?: number;
  readonly id?: string[];
  readonly to?: string;
}

const STEP = 10_000;

async function redrive({ api, out, flags, vhost }: Call<RedriveFlags>, name: string): Promise<void> {
  const queue = inVhost("queue", vhost, name);
  // No more than are there now: those that die again at once would otherwise go round for ever.
  const total = Math.min((await api.get<Queue>(queue)).messages, flags.count ?? Infinity);
  let moved = 0;
  await withProgress(
    () => `Moved ${moved} of ${total}`,
    async () => {
      for (let isMore = total > 0; isMore; ) {
        const limit = Math.min(STEP, total - moved);
        const step = await api.send<{ moved: number }>("POST", queue.at("redrive"), {
          ids: flags.id,
          to: flags.to,
          limit,
        });
        moved += step.moved;
        isMore = step.moved === limit && moved < total;
      }
    },
  );
  await out.say(`Moved ${formatCount(moved, "message")} out of ${queue.label}.`, { moved });
}

export function define(command: Command): void {
  remote(command, [
    "leveret redrive failed",
    "leveret redrive failed --id 17 --id 18",
    "leveret redrive failed --count 100 --to orders",
  ])
    .argument("<queue>", "the queue that holds the dead letters")
    .option("-n, --count <number>", "move no more than this many", parserOf(count()))
    .option("--id <id>", "move only this message, as peek names it (repeatable)", addItem)
    .option("--to <queue>", "move them here, and not to the queues where they died")
    .action(calling(redrive));
}
