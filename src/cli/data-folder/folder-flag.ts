import type { Command } from "commander";
import { FOLDER } from "../../server/settings/kinds.ts";
import { SETTINGS } from "../../server/settings/schema.ts";
import { parserOf } from "../remote/flags.ts";
import { configured } from "../serve/configuration.ts";

const HELP = "The data folder. No broker may be using it. Default: the one that serve would use.";

/** Gives a command the folder to work on, as `serve` would find it. */
export function onDataFolder<Flags>(command: Command, action: (folder: string, flags: Flags) => Promise<void>): void {
  command.option("--data-dir <folder>", HELP, parserOf(FOLDER)).action(async (flags: Flags & { dataDir?: string }) => {
    const folder = flags.dataDir ?? (await configured(SETTINGS.dataDir, process.env));
    await action(folder as string, flags);
  });
}
