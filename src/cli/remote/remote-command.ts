import type { Command } from "commander";
import { Output } from "../output/output.ts";
import { Api } from "./api.ts";
import { connectionOptions } from "./connection-options.ts";
import { type TargetFlags, targetOf } from "./target.ts";

/** What the action of a command that talks to a broker works with. */
export interface Call<Flags = unknown> {
  readonly api: Api;
  readonly out: Output;
  readonly flags: Flags & TargetFlags;
  /** The one that was asked for, or the default. A list without `--vhost` covers them all instead. */
  readonly vhost: string;
}

/** Adds the options that say which broker to talk to, for a command and all below it. */
export function remote(command: Command, examples: readonly string[]): Command {
  for (const option of connectionOptions()) command.addOption(option.helpGroup("Connection:"));
  return command
    .option("--json", "print JSON, for scripts")
    .configureHelp({ showGlobalOptions: true })
    .addHelpText("afterAll", `\nExamples:\n${examples.map((example) => `  ${example}`).join("\n")}`);
}

/** Turns a function of a `Call` and the command's arguments into an action. */
export function calling<Flags, Args extends unknown[]>(
  run: (call: Call<Flags>, ...args: Args) => Promise<void>,
): (this: Command) => Promise<void> {
  return async function (this: Command) {
    const flags = this.optsWithGlobals() as Flags & TargetFlags & { json?: true };
    const api = new Api(await targetOf(flags, process.env));
    const out = new Output(process.stdout, flags.json === true);
    await run({ api, out, flags, vhost: api.target.vhost }, ...(this.processedArgs as Args));
  };
}
