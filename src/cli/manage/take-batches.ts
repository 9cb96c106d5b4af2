import type { Message } from "../../client/message.ts";
import type { Messaging } from "../remote/messaging.ts";

const BATCH_MAX = { messages: 2000, bytes: 4 * 1024 * 1024 } as const;
/** A consumer whose batch has not filled in this time has probably emptied the queue. */
const FILL_MAX_MS = 200;

export interface Source {
  readonly queue: string;
  /** False if a consumer would have effects that a get has not, such as the end of an auto-delete queue. */
  maySubscribe(): Promise<boolean>;
}

async function byGets({ channel, answer }: Messaging, queue: string, most: number): Promise<Message[]> {
  const replies = await answer(Promise.all(Array.from({ length: most }, () => channel.basicGet(queue))));
  return replies.filter((message) => message !== undefined);
}

/** Each batch is one prefetch, so no message is delivered that will not be wanted. */
async function* byConsumer(messaging: Messaging, queue: string, size: number, most: number): AsyncIterable<Message[]> {
  const arrived: Message[] = [];
  let onFull = (): void => {};
  const collect = (message: Message): void => {
    if (arrived.push(message) === size) onFull();
  };
  const consumer = await messaging.answer(messaging.channel.basicConsume(queue, collect, { prefetch: size }));
  for (let left = most, isLast = false; !isLast; left -= size) {
    if (arrived.length < size) {
      let timer: NodeJS.Timeout | undefined;
      await new Promise<void>((resolve) => {
        onFull = resolve;
        timer = setTimeout(resolve, FILL_MAX_MS);
      });
      clearTimeout(timer);
    }
    isLast = arrived.length < size || left < 2 * size;
    if (isLast) await messaging.answer(consumer.cancel());
    if (arrived.length > 0) yield arrived.splice(0);
  }
}

/** It grows while the messages are small and plenty. */
function sizeAfter(batch: readonly Message[]): number {
  const bytes = batch.reduce((sum, { body }) => sum + body.length, 1);
  const fitting = Math.floor((batch.length * BATCH_MAX.bytes) / bytes);
  return Math.max(1, Math.min(2 * batch.length, fitting, BATCH_MAX.messages));
}

/**
 * Yields up to `most` of a queue's messages, and ends when it is empty. Settle each batch before asking for the next.
 * Only a get is told that a queue is empty, but a consumer is many times faster, so one takes over for a long backlog.
 */
export async function* takeBatches(messaging: Messaging, source: Source, most: number): AsyncIterable<Message[]> {
  for (let left = most, size = 1; left > 0; ) {
    const batch = await byGets(messaging, source.queue, Math.min(size, left));
    if (batch.length === 0) return;
    yield batch;
    left -= batch.length;
    size = sizeAfter(batch);
    const isLong = size <= batch.length && size > 1 && left >= size;
    if (!isLong || !(await source.maySubscribe())) continue;
    for await (const delivered of byConsumer(messaging, source.queue, size, left)) {
      yield delivered;
      left -= delivered.length;
    }
  }
}
