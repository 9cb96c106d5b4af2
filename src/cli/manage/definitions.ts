import { readFile, writeFile } from "node:fs/promises";
import { buffer, text } from "node:stream/consumers";
import type { Command } from "commander";
import { formatBytes } from "../output/format.ts";
import { withProgress } from "../output/progress.ts";
import { printable } from "../printable.ts";
import { listed } from "../remote/place.ts";
import { type Call, calling, remote } from "../remote/remote-command.ts";

/** An export holds password hashes. */
const OWNER_ONLY = 0o600;

const EXAMPLES = [
  "leveret definitions export definitions.json",
  "leveret definitions import definitions.json",
  "leveret definitions export --url http://rabbit:15672 | leveret definitions import -",
];

// The text is passed on unparsed, both ways, since JavaScript's numbers cannot hold every 64-bit argument.
async function exportTo({ api, out, flags }: Call, file = "-"): Promise<void> {
  const fetchText = async (): Promise<string> => text(await api.stream("GET", listed("definitions", flags.vhost)));
  const json = await withProgress(() => "Exporting", fetchText);
  if (file === "-") return out.bodies([Buffer.from(json.trimEnd())]);
  await writeFile(file, json, { mode: OWNER_ONLY });
  await out.say(`Wrote ${file}.`);
}

async function importFrom({ api, out, flags }: Call, file: string): Promise<void> {
  const bytes = await (file === "-" ? buffer(process.stdin) : readFile(file));
  const answer = await withProgress(
    () => `Importing ${formatBytes(bytes.length)}`,
    () => api.send<{ warnings?: string[] } | undefined>("POST", listed("definitions", flags.vhost), bytes),
  );
  for (const warning of answer?.warnings ?? []) console.error(`warning: ${printable(warning)}`);
  await out.say("Imported the definitions.", { ok: true, ...answer });
}

export function define(command: Command): void {
  remote(command, EXAMPLES);
  command
    .command("export [file]")
    .description("write users, virtual hosts, policies, exchanges, queues and bindings as JSON")
    .action(calling(exportTo));
  command
    .command("import <file>")
    .description("load such a file, all or nothing; - is standard input")
    .action(calling(importFrom));
}
