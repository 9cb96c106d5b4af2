import type { Command } from "commander";
import { confirm, YES_OPTION, type YesFlag } from "../output/ask.ts";
import { formatCount, formatDuration, formatPairs, formatTraits } from "../output/format.ts";
import { addPair, type Pairs } from "../remote/flags.ts";
import { inVhost, listed } from "../remote/place.ts";
import { type Call, calling, remote } from "../remote/remote-command.ts";
import { addList } from "./listing.ts";

export interface Queue {
  readonly vhost: string;
  readonly name: string;
  readonly type: string;
  readonly durable: boolean;
  readonly auto_delete: boolean;
  readonly exclusive: boolean;
  readonly paused?: boolean;
  readonly arguments: Pairs;
  readonly policy?: string | null;
  readonly effective_policy_definition?: Pairs;
  readonly consumers: number;
  readonly messages: number;
  readonly messages_ready: number;
  readonly messages_unacknowledged: number;
  readonly messages_scheduled?: number;
  readonly oldest_message_age_ms?: number | null;
}

const EXAMPLES = [
  "leveret queues --sort messages --reverse",
  "leveret queues declare orders --arg x-delivery-limit=5 --arg x-dead-letter-exchange=failed",
  "leveret queues set orders x-message-ttl=60000 x-max-length=null",
  "leveret queues pause orders",
];

function traitsOf({ durable, auto_delete, exclusive, paused }: Queue): string {
  return formatTraits({ paused, transient: !durable, "auto-delete": auto_delete, exclusive });
}

function oldestOf({ oldest_message_age_ms: ageMs }: Queue): string | undefined {
  return typeof ageMs === "number" ? formatDuration(ageMs) : undefined;
}

async function show({ api, out, vhost }: Call, name: string): Promise<void> {
  const queue = await api.get<Queue>(inVhost("queue", vhost, name));
  await out.fields(queue, {
    Queue: queue.name,
    Vhost: queue.vhost,
    Type: queue.type,
    Notes: traitsOf(queue),
    Ready: queue.messages_ready,
    Unacked: queue.messages_unacknowledged,
    Scheduled: queue.messages_scheduled,
    Oldest: oldestOf(queue),
    Consumers: queue.consumers,
    Arguments: formatPairs(queue.arguments),
    Policy: `${queue.policy ?? ""} ${formatPairs(queue.effective_policy_definition)}`.trim(),
  });
}

async function declare(call: Call<{ type?: string; arg?: Pairs; transient?: true }>, name: string): Promise<void> {
  const { type, arg, transient } = call.flags;
  const place = inVhost("queue", call.vhost, name);
  await call.api.send("PUT", place, { durable: !transient, arguments: { "x-queue-type": type, ...arg } });
  await call.out.say(`Declared ${place.label}.`);
}

async function set({ api, out, vhost }: Call, name: string, changes: Pairs): Promise<void> {
  const place = inVhost("queue", vhost, name);
  await api.send("PATCH", place, { arguments: changes });
  await out.say(`Changed ${place.label}.`);
}

function switching(step: "pause" | "resume", done: string): (call: Call, name: string) => Promise<void> {
  return async ({ api, out, vhost }, name) => {
    const place = inVhost("queue", vhost, name);
    await api.send("PUT", place.at(step));
    await out.say(`${done} ${place.label}.`);
  };
}

async function purge({ api, out, flags, vhost }: Call<YesFlag>, name: string): Promise<void> {
  const place = inVhost("queue", vhost, name);
  await confirm(flags, async () => {
    const { messages, messages_unacknowledged: unacked } = await api.get<Queue>(place);
    return `Drop ${formatCount(messages - unacked, "message")} from ${place.label}?`;
  });
  await api.send("DELETE", place.at("contents"));
  await out.say(`Purged ${place.label}.`);
}

async function remove(call: Call<YesFlag & { ifEmpty?: true; ifUnused?: true }>, name: string): Promise<void> {
  const { api, flags } = call;
  const place = inVhost("queue", call.vhost, name);
  await confirm(
    flags,
    async () => `Delete ${place.label} and its ${formatCount((await api.get<Queue>(place)).messages, "message")}?`,
  );
  await api.send("DELETE", place.with({ "if-empty": flags.ifEmpty, "if-unused": flags.ifUnused }));
  await call.out.say(`Deleted ${place.label}.`);
}

export function define(command: Command): void {
  addList<Queue>(remote(command, EXAMPLES), {
    plural: "queues",
    place: (vhost) => listed("queues", vhost),
    columns: {
      vhost: (queue) => queue.vhost,
      name: (queue) => queue.name,
      type: (queue) => queue.type,
      ready: (queue) => queue.messages_ready,
      unacked: (queue) => queue.messages_unacknowledged,
      scheduled: (queue) => queue.messages_scheduled || undefined,
      consumers: (queue) => queue.consumers,
      oldest: oldestOf,
      policy: (queue) => queue.policy,
      notes: traitsOf,
    },
  });
  command.command("show <queue>").description("show one queue").action(calling(show));
  command
    .command("declare <queue>")
    .description("make a queue")
    .option("--type <type>", "classic, quorum or stream")
    .option("--arg <name=value>", "an argument (repeatable)", addPair)
    .option("--transient", "do not keep it over a restart")
    .action(calling(declare));
  command
    .command("set <queue>")
    .argument("<name=value...>", "arguments to change; null removes one", addPair)
    .description("change the arguments of a live queue")
    .action(calling(set));
  command
    .command("pause <queue>")
    .description("stop delivering")
    .action(calling(switching("pause", "Paused")));
  command
    .command("resume <queue>")
    .description("deliver again")
    .action(calling(switching("resume", "Resumed")));
  command
    .command("purge <queue>")
    .description("drop the messages that are not with a consumer")
    .option(...YES_OPTION)
    .action(calling(purge));
  command
    .command("delete <queue>")
    .description("delete a queue and its messages")
    .option("--if-empty", "only if it has no messages")
    .option("--if-unused", "only if it has no consumers")
    .option(...YES_OPTION)
    .action(calling(remove));
}
