import { setTimeout as sleep } from "node:timers/promises";
import type { Command } from "commander";
import { DURATION } from "../../server/settings/kinds.ts";
import { withProgress } from "../output/progress.ts";
import { parserOf } from "../remote/flags.ts";
import { Place } from "../remote/place.ts";
import { type Call, calling, remote } from "../remote/remote-command.ts";

const RETRY_MS = 100;

async function ping({ api, out, flags }: Call<{ wait?: number }>): Promise<void> {
  const { origin } = api.target.url;
  const deadlineMs = performance.now() + (flags.wait ?? 0);
  const askUntilWell = async (): Promise<object> => {
    for (;;) {
      try {
        return await api.get(new Place(`Leveret at ${origin}`, ["health"]));
      } catch (error) {
        if (performance.now() >= deadlineMs) throw error;
        await sleep(RETRY_MS);
      }
    }
  };
  await out.say(`The broker at ${origin} is up.`, await withProgress(() => `Waiting for ${origin}`, askUntilWell));
}

export function define(command: Command): void {
  remote(command, ["leveret ping", "leveret ping --wait 30s && npm run integration-tests"])
    .option("--wait <duration>", "keep trying for this long", parserOf(DURATION))
    .action(calling(ping));
}
