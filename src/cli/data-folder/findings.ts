import type { Report } from "../../storage/local/repair/report.ts";
import { formatCount } from "../output/format.ts";
import { printable } from "../printable.ts";

export function printFindings({ damage, consequences, notes, queueCount, messageCount }: Report): void {
  for (const [heading, lines] of Object.entries({ Damage: damage, "What it costs": consequences, Notes: notes })) {
    if (lines.length > 0) console.log(`${heading}:\n${lines.map((line) => `  ${printable(line)}\n`).join("")}`);
  }
  console.log(`Intact: ${formatCount(messageCount, "message")} and ${formatCount(queueCount, "queue")}.`);
}
