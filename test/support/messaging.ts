import type { Channel, ChannelModel, ConsumeMessage, Message, Options } from "amqplib";
import { openChannel, uniqueName } from "./broker.ts";

/** Declares a queue with a fresh name, transient unless told otherwise. */
export async function declareQueue(channel: Channel, options?: Options.AssertQueue): Promise<string> {
  return (await channel.assertQueue(uniqueName("queue"), { durable: false, ...options })).queue;
}

/** Declares an exchange with a fresh name, transient unless told otherwise. */
export async function declareExchange(channel: Channel, type: string, options?: Options.AssertExchange) {
  return (await channel.assertExchange(uniqueName("exchange"), type, { durable: false, ...options })).exchange;
}

/** Declares a queue and binds it to `exchange`. */
export async function boundQueue(channel: Channel, exchange: string, key = "", args?: object): Promise<string> {
  const queue = await declareQueue(channel);
  await channel.bindQueue(queue, exchange, key, args);
  return queue;
}

/** Declares a queue that holds the messages "1" to `count`. */
export async function filledQueue(channel: Channel, count: number, options?: Options.AssertQueue): Promise<string> {
  const queue = await declareQueue(channel, options);
  for (const body of numbered(count)) channel.sendToQueue(queue, Buffer.from(body));
  await channel.checkQueue(queue);
  return queue;
}

export const numbered = (count: number) => Array.from({ length: count }, (_, index) => String(index + 1));

/** The bodies of messages as text, with "*" after those marked as redelivered. */
export const labels = (messages: Message[]) =>
  messages.map(({ content, fields }) => `${content}${fields.redelivered ? "*" : ""}`);

export const readyCount = async (channel: Channel, queue: string) => (await channel.checkQueue(queue)).messageCount;

/** Gets `count` messages and leaves them unacknowledged. */
export async function getMany(channel: Channel, queue: string, count: number): Promise<Message[]> {
  const messages: Message[] = [];
  while (messages.length < count) {
    const message = await channel.get(queue);
    if (!message) throw new Error(`${queue} held ${messages.length} messages, not ${count}`);
    messages.push(message);
  }
  return messages;
}

/** Empties a queue and returns the `labels` of what it held. */
export async function drain(channel: Channel, queue: string): Promise<string[]> {
  const messages: Message[] = [];
  for (;;) {
    const message = await channel.get(queue, { noAck: true });
    if (!message) return labels(messages);
    messages.push(message);
  }
}

/** Starts a consumer whose deliveries can be awaited. */
export async function subscribe(channel: Channel, queue: string, options?: Options.Consume) {
  const waiting: ConsumeMessage[] = [];
  let wake = () => {};
  const onDelivery = (message: ConsumeMessage | null) => {
    if (message) waiting.push(message);
    wake();
  };
  const { consumerTag } = await channel.consume(queue, onDelivery, options);
  return {
    consumerTag,
    /** Deliveries that have arrived and have not been taken. */
    waiting,
    async take(count: number): Promise<ConsumeMessage[]> {
      while (waiting.length < count) {
        await new Promise<void>((resolve) => {
          wake = resolve;
        });
      }
      return waiting.splice(0, count);
    },
  };
}

/** Asks on a channel of its own, because the answer "no" closes it. */
export async function exists(connection: ChannelModel, kind: "queue" | "exchange", name: string): Promise<boolean> {
  const channel = await openChannel(connection);
  try {
    await (kind === "queue" ? channel.checkQueue(name) : channel.checkExchange(name));
    return true;
  } catch (error) {
    const { code } = error as { code?: number };
    if (code === 404) return false;
    if (code === 405) return true; // Exclusive to another connection.
    throw error;
  }
}
