import { setTimeout as sleep } from "node:timers/promises";
import type { Command } from "commander";
import type { Message } from "../../client/message.ts";
import { count } from "../../server/settings/kinds.ts";
import { formatCount } from "../output/format.ts";
import type { Output } from "../output/output.ts";
import { withProgress } from "../output/progress.ts";
import { parserOf } from "../remote/flags.ts";
import { type Messaging, withMessaging } from "../remote/messaging.ts";
import { inVhost } from "../remote/place.ts";
import { type Call, calling, remote } from "../remote/remote-command.ts";
import { messageJson } from "./message-json.ts";
import type { Queue } from "./queues.ts";
import { takeBatches } from "./take-batches.ts";

const POLL_MS = 200;

const EXAMPLES = [
  "leveret consume orders --count 1",
  "leveret consume failed --json > failed.jsonl",
  "leveret consume events --follow",
];

/** A message is removed only once it is written. */
async function handOver({ channel }: Messaging, messages: readonly Message[], out: Output): Promise<void> {
  const last = messages.at(-1) as Message;
  try {
    await (out.isJson ? out.jsonLines(messages.map(messageJson)) : out.bodies(messages.map(({ body }) => body)));
  } catch (error) {
    channel.basicNack(last, { multiple: true });
    throw error;
  }
  channel.basicAck(last, { multiple: true });
}

async function consume(call: Call<{ count?: number; follow?: true }>, queue: string): Promise<void> {
  const { api, out, vhost } = call;
  const { count: wanted = Infinity, follow } = call.flags;
  const place = inVhost("queue", vhost, queue);
  let described: Promise<Queue | undefined> | undefined;
  // A user without a tag may not ask, and makes do with gets.
  const describe = (): Promise<Queue | undefined> => (described ??= api.unless([401, 403, 404], api.get<Queue>(place)));
  const maySubscribe = (): Promise<boolean> =>
    describe().then((found) => found?.auto_delete === false && found.consumers === 0);
  let taken = 0;
  const takeAll = async (messaging: Messaging): Promise<void> => {
    for (;;) {
      for await (const batch of takeBatches(messaging, { queue, maySubscribe }, wanted - taken)) {
        await handOver(messaging, batch, out);
        taken += batch.length;
      }
      if (taken === 0 && !follow && (await describe())?.paused) throw new Error(`${place.label} is paused`);
      if (!follow || taken >= wanted) break;
      await sleep(POLL_MS);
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
