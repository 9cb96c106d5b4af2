#!/usr/bin/env node
import { Command, CommanderError } from "commander";
import { SettingError } from "../server/settings/setting.ts";
import { VERSION } from "../server/version.ts";
import { COMMANDS } from "./commands.ts";
import { CommandError, Exit } from "./exit.ts";
import { printable } from "./printable.ts";

async function run(args: readonly string[]): Promise<void> {
  const program = new Command("leveret")
    .description("A fast, durable AMQP 0-9-1 message broker.")
    .version(VERSION)
    .enablePositionalOptions()
    .exitOverride();
  const wanted = args[0] === "help" ? args[1] : args[0];
  for (const [heading, entries] of Object.entries(COMMANDS)) {
    for (const [name, { summary, load }] of Object.entries(entries)) {
      const command = program.command(name).description(summary).helpGroup(heading);
      if (name === wanted) (await load()).define(command);
    }
  }
  await program.parseAsync(args, { from: "user" });
}

function report(error: Error): number {
  // Commander has already said what there is to say.
  if (error instanceof CommanderError) return error.exitCode === 0 ? Exit.ok : Exit.usage;
  console.error(`leveret: ${error.message.split("\n").map(printable).join("\n  ")}`);
  if (error instanceof CommandError) return error.exitCode;
  return error instanceof SettingError ? Exit.usage : Exit.failed;
}

try {
  await run(process.argv.slice(2));
} catch (error) {
  process.exitCode = report(error as Error);
}
