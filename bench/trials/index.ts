import { startLocalBroker } from "../local-broker.ts";
import { DEPTH_TRIALS } from "./depth.ts";
import { HARD_USE_TRIALS } from "./hard-use.ts";
import { POSTGRES_TRIALS } from "./postgres.ts";
import { SOAK_TRIALS } from "./soak.ts";

export async function runTrials(pattern: RegExp, listOnly = false): Promise<void> {
  const trials = { ...DEPTH_TRIALS, ...HARD_USE_TRIALS, ...SOAK_TRIALS, ...POSTGRES_TRIALS };
  const chosen = Object.entries(trials).filter(([name]) => pattern.test(name));
  if (chosen.length === 0) throw new Error(`no trial matches '${pattern.source}': see --list`);
  for (const [name, trial] of chosen) {
    if (listOnly) {
      console.log(name);
      continue;
    }
    const broker = await startLocalBroker();
    const figures = Object.entries(await trial(broker).finally(() => broker.stop()));
    const cells = figures.map(([label, value]) => `${label} ${Math.round(value).toLocaleString("en")}`);
    console.log(`${name.padEnd(28)} ${cells.join("; ")}`);
  }
}
