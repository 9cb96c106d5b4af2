import type { Command } from "commander";
import { SYSTEM_CLOCK } from "../../server/system-clock.ts";
import { repairFolder } from "../../storage/local/repair/repair.ts";
import { printable } from "../printable.ts";
import { printFindings } from "./findings.ts";
import { onDataFolder } from "./folder-flag.ts";

const HELP = `
It lists what is lost, and keeps the damaged files in a folder of their own.
\`leveret check\` shows what it would do.

Example:
  leveret repair --data-dir ./leveret-data`;

export function define(command: Command): void {
  command.addHelpText("after", HELP);
  onDataFolder(command, async (folder) => {
    const { originalsFolder, ...report } = await repairFolder(folder, SYSTEM_CLOCK);
    printFindings(report);
    if (originalsFolder === undefined) console.log("No damage found, so nothing was changed.");
    else console.log(`Repaired. The files as they were are in ${printable(originalsFolder)}`);
  });
}
