import { connect as connectAmqplib } from "amqplib";
import { type ConnectOptions, connect } from "../../src/client/index.ts";

const PREFETCH = 2000;

export interface Labels {
  readonly messageId: string;
  readonly headers: Record<string, string | number>;
}

/** One connection of a client library, used as an application would: persistent, confirmed and acked one by one. */
export interface Endpoint {
  declare(queue: string): Promise<unknown>;
  /** Resolves once it is confirmed. */
  publish(queue: string, body: Buffer, labels?: Labels): Promise<unknown>;
  consume(queue: string, onBody: (body: Uint8Array) => void): Promise<unknown>;
  remove(queue: string): Promise<unknown>;
  close(): Promise<unknown>;
}

export async function nativeEndpoint(url: string, options?: ConnectOptions): Promise<Endpoint> {
  const connection = await connect(url, { ...options, reconnect: false });
  const channel = await connection.createChannel();
  await channel.basicQos(PREFETCH);
  let consumer: AsyncDisposable | undefined;
  return {
    declare: (queue) => channel.queueDeclare(queue),
    publish: (queue, body, labels) => channel.basicPublish("", queue, body, labels),
    async consume(queue, onBody) {
      consumer = await channel.basicConsume(queue, (message) => {
        onBody(message.body);
        channel.basicAck(message);
      });
    },
    async remove(queue) {
      await consumer?.[Symbol.asyncDispose]();
      await channel.queueDelete(queue);
    },
    close: () => connection.close(),
  };
}

export async function amqplibEndpoint(url: string): Promise<Endpoint> {
  const connection = await connectAmqplib(url, { noDelay: true });
  const channel = await connection.createConfirmChannel();
  await channel.prefetch(PREFETCH);
  return {
    declare: (queue) => channel.assertQueue(queue, { durable: true }),
    publish: (queue, body, labels) =>
      new Promise((resolve, reject) => {
        channel.sendToQueue(
          queue,
          body,
          { persistent: true, messageId: labels?.messageId, headers: labels?.headers },
          (error) => (error ? reject(error) : resolve(undefined)),
        );
      }),
    consume: (queue, onBody) =>
      channel.consume(queue, (message) => {
        if (message === null) return;
        onBody(message.content);
        channel.ack(message);
      }),
    remove: (queue) => channel.deleteQueue(queue),
    close: () => connection.close(),
  };
}
