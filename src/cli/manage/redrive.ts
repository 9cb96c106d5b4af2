import type { Command } from "commander";
import { count } from "../../server/settings/kinds.ts";
import { CommandError, Exit } from "../exit.ts";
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

interface Redriven {
  readonly moved: number;
  readonly skipped?: readonly { readonly reason: string; readonly count: number }[];
  /** The alarm that stopped it. */
  readonly interrupted?: string;
}

const STEP = 10_000;

function shortfallOf({ moved, skipped = [], interrupted }: Redriven, flags: RedriveFlags): CommandError | undefined {
  if (interrupted) return new CommandError(Exit.failed, `it stopped because the broker is ${interrupted}`);
  const reasons = skipped.map(({ reason, count }) => `${formatCount(count, "message")} stayed: ${reason}`);
  if (reasons.length > 0) return new CommandError(Exit.failed, reasons.join("\n"));
  const missing = Math.min(new Set(flags.id).size, flags.count ?? Infinity) - moved;
  return missing > 0
    ? new CommandError(Exit.notFound, `${missing} of the ids named no message that could be moved`)
    : undefined;
}

async function redrive({ api, out, flags, vhost }: Call<RedriveFlags>, name: string): Promise<void> {
  const queue = inVhost("queue", vhost, name);
  // No more than are there now: those that die again at once would otherwise go round for ever.
  const total = Math.min((await api.get<Queue>(queue)).messages, flags.count ?? Infinity);
  let moved = 0;
  const moveAll = async (): Promise<Redriven> => {
    for (;;) {
      const limit = Math.min(STEP, total - moved);
      const step = await api.send<Redriven>("POST", queue.at("redrive"), { ids: flags.id, to: flags.to, limit });
      moved += step.moved;
      // Each step meets again those that stayed in the ones before, so the last has counted them all.
      if (step.moved < limit || moved >= total) return { ...step, moved };
    }
  };
  const result = await withProgress(() => `Moved ${moved} of ${total}`, moveAll);
  await out.say(`Moved ${formatCount(moved, "message")} out of ${queue.label}.`, result);
  const shortfall = shortfallOf(result, flags);
  if (shortfall) throw shortfall;
}

export function define(command: Command): void {
  remote(command, [
    "leveret redrive failed",
    "leveret redrive failed --id 17-mf3k2a9c",
    "leveret redrive failed --count 100 --to orders",
  ])
    .argument("<queue>", "the queue that holds the dead letters")
    .option("-n, --count <number>", "move no more than this many", parserOf(count()))
    .option("--id <id>", "move only this message, as peek names it (repeatable)", addItem)
    .option("--to <queue>", "move them here, and not to the queues where they died")
    .action(calling(redrive));
}
