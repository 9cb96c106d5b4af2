import type { Command } from "commander";

export interface CommandEntry {
  readonly summary: string;
  /** Only the command that runs is loaded. Its `define` adds the options, the help and the action. */
  load(): Promise<{ define(command: Command): void }>;
}

/** Every command, under its heading in the help. */
export const COMMANDS: Readonly<Record<string, Readonly<Record<string, CommandEntry>>>> = {
  "Run a broker:": {
    serve: { summary: "run a broker", load: () => import("./serve/serve.ts") },
  },
  "Look after a data folder:": {
    check: { summary: "verify a data folder, and change nothing", load: () => import("./data-folder/check.ts") },
    repair: {
      summary: "keep all that can be read of a damaged data folder",
      load: () => import("./data-folder/repair.ts"),
    },
  },
};
