import { setTimeout as sleep } from "node:timers/promises";
import type { Command } from "commander";
import type { Message } from "../../client/message.ts";
import { count } from "../../server/settings/kinds.ts";
import { formatCount } from "../output/format.ts";
import type { Output } from "../output/output.ts";
import { withProgress } from "../output/progress.ts";
import { parserOf } from "../remote/flags.ts";
import { type Messaging, withMessaging } from "../remote/messaging.ts";
import { type Call, calling, remote } from "../remote/remote-command.ts";
import { messageJson } from "./message-json.ts";

const POLL_MS = 200;
const BATCH_MAX = { messages: 1000, bytes: 1024 * 1024 } as const;

const EXAMPLES = [
  "leveret consume orders --count 1",
  "leveret consume failed --json > failed.jsonl",
  "leveret consume events --follow",
];

/** By gets, since a consumer is not told that a queue is empty, and would delete an auto-delete queue on leaving. */
async function fetchUpTo({ channel, answer }: Messaging, queue: string, most: number): Promise<Message[]> {
  const replies = await answer(Promise.all(Array.from({ length: most }, () => channel.basicGet(queue))));
  return replies.filter((message) => message !== undefined);
}

/** A message is removed only once it is written. */
async function handOver({ channel }: Messaging, messages: readonly Message[], out: Output): Promise<void> {
  const last = messages.at(-1);
  if (last === undefined) return;
  try {
    await (out.isJson ? out.jsonLines(messages.map(messageJson)) : out.bodies(messages.map(({ body }) => body)));
  } catch (error) {
    channel.basicNack(last, { multiple: true });
    throw error;
  }
  channel.basicAck(last, { multiple: true });
}

/** It grows while the messages are small and plenty. */
function nextBatchSize(messages: readonly Message[]): number {
  const bytes = messages.reduce((sum, { body }) => sum + body.length, 1);
  const fitting = Math.floor((messages.length * BATCH_MAX.bytes) / bytes);
  return Math.max(1, Math.min(2 * messages.length, fitting, BATCH_MAX.messages));
}

async function consume({ api, out, flags }: Call<{ count?: number; follow?: true }>, queue: string): Promise<void> {
  const { count: wanted = Infinity, follow } = flags;
  let taken = 0;
  const takeAll = async (messaging: Messaging): Promise<void> => {
    for (let size = 1; taken < wanted; ) {
      const messages = await fetchUpTo(messaging, queue, Math.min(size, wanted - taken));
      if (messages.length === 0) {
        if (!follow) return;
        await sleep(POLL_MS);
      }
      await handOver(messaging, messages, out);
      taken += messages.length;
      size = nextBatchSize(messages);
    }
    // Acks have no answer, so this one shows that the last of them arrived.
    await messaging.answer(messaging.channel.basicQos(0));
  };
  const work = (): Promise<void> => withMessaging(api.target, takeAll);
  await (process.stdout.isTTY || follow
    ? work()
    : withProgress(() => `Consumed ${formatCount(taken, "message")}`, work));
}

export function define(command: Command): void {
  remote(command, EXAMPLES)
    .argument("<queue>")
    .option("-n, --count <number>", "stop after this many (default: when the queue is empty)", parserOf(count()))
    .option("-f, --follow", "wait for more when the queue is empty")
    .action(calling(consume));
}
