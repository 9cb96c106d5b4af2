import type { Command } from "commander";
import { SYSTEM_CLOCK } from "../../server/system-clock.ts";
import { checkFolder } from "../../storage/local/repair/repair.ts";
import { CommandError, Exit } from "../exit.ts";
import { printFindings } from "./findings.ts";
import { onDataFolder } from "./folder-flag.ts";

export function define(command: Command): void {
  command.addHelpText(
    "after",
    "\nIt exits with 1 if it finds damage.\n\nExample:\n  leveret check --data-dir ./leveret-data",
  );
  onDataFolder(command, async (folder) => {
    const report = await checkFolder(folder, SYSTEM_CLOCK);
    printFindings(report);
    if (report.damage.length === 0) console.log("No damage found.");
    else throw new CommandError(Exit.failed, "the folder is damaged; `leveret repair` keeps all that is intact");
  });
}
