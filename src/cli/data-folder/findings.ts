import { type Command, Option } from "commander";
import { SETTINGS } from "../../server/settings/schema.ts";
import { counted, type Report } from "../../storage/local/repair/report.ts";
import { printable } from "../printable.ts";

/** Gives a command the folder to work on, as `serve` would find it. */
export function onDataFolder(command: Command, action: (folder: string) => Promise<void>): void {
  const option = new Option("--data-dir <folder>", "The data folder. No broker may be using it.");
  command
    .addOption(option.env("LEVERET_DATA_DIR").default(SETTINGS.dataDir.extras.serveDefault))
    .action(({ dataDir }: { dataDir: string }) => action(dataDir));
}

export function printFindings({ damage, consequences, notes, queueCount, messageCount }: Report): void {
  for (const [heading, lines] of Object.entries({ Damage: damage, "What it costs": consequences, Notes: notes })) {
    if (lines.length > 0) console.log(`${heading}:\n${lines.map((line) => `  ${printable(line)}\n`).join("")}`);
  }
  console.log(`Intact: ${counted(messageCount, "message")} and ${counted(queueCount, "queue")}.`);
}
