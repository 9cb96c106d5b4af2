#!/usr/bin/env node
import { Command, CommanderError } from "commander";
import { SettingError } from "../server/settings/setting.ts";
import { VERSION } from "../server/version.ts";
import { COMMANDS } from "./commands.ts";
import { CommandError, Exit } from "./exit.ts";
import { printable } from "./printable.ts";
import { connectionOptions } from "./remote/connection-options.ts";

/** Lets options come before their command, as in `leveret --json queues`. */
function commandFirst(args: readonly string[]): readonly string[] {
  if (!args[0]?.startsWith("-")) return args;
  const names = Object.values(COMMANDS).flatMap(Object.keys);
  // A value may be spelt like a command, as in `--user backup`.
  const beforeValues = connectionOptions().flatMap(({ short, long }) => [short, long]);
  const at = args.findIndex((arg, index) => names.includes(arg) && !beforeValues.includes(args[index - 1] ?? ""));
  return at < 0 ? args : [args[at] as string, ...args.toSpliced(at, 1)];
}

async function run(args: readonly string[]): Promise<void> {
  const program = new Command("leveret")
    .description("A fast, durable AMQP 0-9-1 message broker.")
    .version(VERSION)
    .addHelpText("after", "\nEach command has more to say, with examples: leveret queues --help")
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
  // Whoever was reading has seen enough, as `head` does.
  if ((error as NodeJS.ErrnoException).code === "EPIPE") return Exit.ok;
  console.error(`leveret: ${error.message.split("\n").map(printable).join("\n  ")}`);
  if (error instanceof CommandError) return error.exitCode;
  return error instanceof SettingError ? Exit.usage : Exit.failed;
}

// A command hears of a failed write from the write itself, and a broker must outlive the reader of its log.
for (const stream of [process.stdout, process.stderr]) stream.on("error", () => {});

try {
  await run(commandFirst(process.argv.slice(2)));
} catch (error) {
  process.exitCode = report(error as Error);
}
