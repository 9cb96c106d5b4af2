import { createInterface } from "node:readline/promises";
import { text } from "node:stream/consumers";
import { CommandError, Exit } from "../exit.ts";
import { printable } from "../printable.ts";

export const YES_OPTION = ["-y, --yes", "do not ask first"] as const;

export interface YesFlag {
  readonly yes?: true;
}

/** Without an `output`, readline does not echo what is typed. */
async function ask(question: string, isHidden: boolean): Promise<string> {
  const terminal = createInterface({
    input: process.stdin,
    output: isHidden ? undefined : process.stderr,
    terminal: true,
  });
  try {
    if (isHidden) process.stderr.write(question);
    return await new Promise((resolve, reject) => {
      terminal.on("close", () => reject(new CommandError(Exit.failed, "nothing was changed")));
      terminal.question(question).then(resolve, reject);
    });
  } finally {
    if (isHidden) process.stderr.write("\n");
    terminal.close();
  }
}

/** A person at a terminal is asked before something is lost. A script is not. */
export async function confirm(flags: YesFlag, question: () => string | Promise<string>): Promise<void> {
  if (flags.yes || !process.stdin.isTTY || !process.stderr.isTTY) return;
  const answer = await ask(`${printable(await question())} [y/N] `, false);
  if (!/^y(es)?$/i.test(answer.trim())) throw new CommandError(Exit.failed, "nothing was changed");
}

/** From a prompt, or from standard input, so that it need not show in the list of processes. */
export async function readPassword(): Promise<string> {
  const password = process.stdin.isTTY ? await ask("New password: ", true) : await text(process.stdin);
  const line = password.replace(/\r?\n$/, "");
  if (line === "")
    throw new CommandError(Exit.usage, "the password is empty: give it as an argument or on standard input");
  return line;
}
