import type { Channel, ConfirmChannel, Options } from "amqplib";
import { vi } from "vitest";
import { readyCount, subscribe } from "./messaging.ts";

/** Waits until `check` stops throwing, however slow the machine. */
export const eventually = <Result>(check: () => Result | Promise<Result>) =>
  vi.waitFor(check, { timeout: 45_000, interval: 10 });

/** Publishes persistent messages to a queue, and waits for their confirms. */
export async function store(
  channel: ConfirmChannel,
  queue: string,
  bodies: (string | Buffer)[],
  options?: Options.Publish,
) {
  for (const body of bodies) channel.sendToQueue(queue, Buffer.from(body), { persistent: true, ...options });
  await channel.waitForConfirms();
}

/** Consumes all that a queue says it holds. */
export async function takeAll(channel: Channel, queue: string) {
  const count = await readyCount(channel, queue);
  const consumer = await subscribe(channel, queue, { noAck: true });
  const messages = await consumer.take(count);
  await channel.cancel(consumer.consumerTag);
  return messages;
}

export const bodiesOf = (messages: { content: Buffer }[]) => messages.map(({ content }) => content.toString());
