import type { Method } from "../../src/protocols/amqp/methods.ts";
import type { Target } from "../row.ts";
import { PublishTemplate } from "./publishes.ts";
import { Request, uniqueName } from "./requests.ts";
import type { Shape } from "./shape.ts";
import { WireClient } from "./wire-client.ts";

const ADMIN_CHANNELS = 32;

export interface Topology {
  readonly queues: readonly string[];
  readonly deadLetterQueue: string | undefined;
  readonly templates: readonly PublishTemplate[];
  remove(): Promise<void>;
}

export function times<Item>(count: number, make: (index: number) => Item): Item[] {
  return Array.from({ length: count }, (_, index) => make(index));
}

async function callAll(client: WireClient, methods: readonly Method[]): Promise<void> {
  const next = methods.values();
  await Promise.all(
    times(ADMIN_CHANNELS, async (index) => {
      for (const method of next) await client.call(index + 1, method);
    }),
  );
}

/** Declares what a shape needs, under new names. */
export async function declare(target: Target, shape: Shape): Promise<Topology> {
  const admin = await WireClient.open(target.url, ADMIN_CHANNELS);
  const name = uniqueName();
  const queues = times(shape.queues, (index) => `${name}.${index}`);
  const queueFor = (index: number): string => queues[index % queues.length] as string;
  const deadLetterQueue = shape.deadLetters ? `${name}.dead` : undefined;
  const queueArguments = {
    ...((target.name === "peer" && shape.peerQueueArguments) || shape.queueArguments),
    ...(deadLetterQueue && { "x-dead-letter-exchange": "", "x-dead-letter-routing-key": deadLetterQueue }),
  };
  await callAll(
    admin,
    queues.map((queue) => Request.declareQueue(queue, queueArguments)),
  );
  if (deadLetterQueue) await admin.call(1, Request.declareQueue(deadLetterQueue));

  const { exchange } = shape;
  const exchanges = exchange ? [name, ...(exchange.isAlternate ? [`${name}.front`] : [])] : [];
  if (exchange) {
    await admin.call(1, Request.declareExchange(name, exchange.type, exchange.arguments));
    if (exchange.isAlternate)
      await admin.call(1, Request.declareExchange(`${name}.front`, "direct", { "alternate-exchange": name }));
    const bindings = times(exchange.bindings ?? queues.length, (index) => {
      const binding = exchange.binding?.(index);
      return Request.binding("queue.bind", queueFor(index), name, binding?.key ?? "", binding?.arguments);
    });
    await callAll(admin, bindings);
  }

  const templates = times(shape.variants ?? queues.length, (variant) => {
    const key = exchange ? (exchange.routingKey?.(variant) ?? "") : queueFor(variant);
    const properties = { deliveryMode: shape.persistent ? 2 : 1, ...shape.properties?.(variant) };
    return new PublishTemplate(exchanges.at(-1) ?? "", key, properties, shape.bodyBytes);
  });

  async function remove(): Promise<void> {
    const all = deadLetterQueue ? [...queues, deadLetterQueue] : queues;
    await callAll(admin, [...exchanges.map(Request.deleteExchange), ...all.map(Request.deleteQueue)]);
    await admin.close();
  }
  return { queues, deadLetterQueue, templates, remove };
}
