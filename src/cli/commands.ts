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
    demo: { summary: "run one in memory with a small live workload, to look at", load: () => import("./demo/demo.ts") },
  },
  "Look at a running broker:": {
    status: { summary: "show its health, backlog and rates", load: () => import("./manage/status.ts") },
    ping: { summary: "check that it is up, without logging in", load: () => import("./manage/ping.ts") },
    connections: { summary: "list and close connections", load: () => import("./manage/connections.ts") },
  },
  "Manage it:": {
    queues: {
      summary: "list, declare, change, pause, purge and delete queues",
      load: () => import("./manage/queues.ts"),
    },
    exchanges: { summary: "list, declare and delete exchanges", load: () => import("./manage/exchanges.ts") },
    bindings: { summary: "list, add and delete bindings", load: () => import("./manage/bindings.ts") },
    users: { summary: "list and change users and their permissions", load: () => import("./manage/users.ts") },
    vhosts: { summary: "list, add and delete virtual hosts", load: () => import("./manage/vhosts.ts") },
    policies: { summary: "list, set and delete policies", load: () => import("./manage/policies.ts") },
    definitions: {
      summary: "export and import everything but messages",
      load: () => import("./manage/definitions.ts"),
    },
    backup: { summary: "copy all of it into a folder, while it runs", load: () => import("./manage/backup.ts") },
  },
  "Work with messages:": {
    publish: {
      summary: "publish a message, from an argument or standard input",
      load: () => import("./manage/publish.ts"),
    },
    consume: { summary: "print a queue's messages and remove them", load: () => import("./manage/consume.ts") },
    peek: { summary: "show a queue's messages and leave them there", load: () => import("./manage/peek.ts") },
    redrive: {
      summary: "send dead letters back to the queues where they died",
      load: () => import("./manage/redrive.ts"),
    },
    explain: { summary: "say where a message would go, and why", load: () => import("./manage/explain.ts") },
  },
  "Look after a data folder:": {
    check: { summary: "verify a data folder, and change nothing", load: () => import("./data-folder/check.ts") },
    repair: {
      summary: "keep all that can be read of a damaged data folder",
      load: () => import("./data-folder/repair.ts"),
    },
    migrate: { summary: "copy a data folder into PostgreSQL, or back", load: () => import("./data-folder/migrate.ts") },
  },
};
