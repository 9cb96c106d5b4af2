import { DIRECT_REPLY_QUEUE } from "../../src/message/properties.ts";
import type { Method } from "../../src/protocols/amqp/methods.ts";
import { repeat } from "../load/measures.ts";
import { PublishTemplate } from "../load/publishes.ts";
import { Request, uniqueName } from "../load/requests.ts";
import { times } from "../load/topology.ts";
import { WireClient } from "../load/wire-client.ts";
import type { Row } from "../row.ts";
import { atTwoSizes } from "./wide.ts";

const BODY_BYTES = 256;
const REFILL = 100;

type Step = () => Promise<number>;

/** Gives each of several connections a queue of its own, and repeats a step on each. */
function perClient(
  clientCount: number,
  prepare: (client: WireClient, queue: string, url: string) => Promise<Step>,
): Row["measure"] {
  return async ({ url }, seconds) => {
    const parts = await Promise.all(
      times(clientCount, async () => {
        const [client, queue] = [await WireClient.open(url, 2), uniqueName()];
        await client.call(1, Request.declareQueue(queue));
        return { client, queue, step: await prepare(client, queue, url) };
      }),
    );
    const measurement = await repeat(
      parts.map(({ step }) => step),
      seconds,
    );
    for (const { client, queue } of parts) {
      await client.call(1, Request.deleteQueue(queue));
      await client.close();
    }
    return measurement;
  };
}

async function gets(client: WireClient, queue: string): Promise<Step> {
  const template = new PublishTemplate("", queue, {}, BODY_BYTES);
  let left = 0;
  return async () => {
    for (const isEmpty = left === 0; isEmpty && left < REFILL; left++) template.write(client.out, 1, 0, 0);
    const reply = await client.call(1, { method: "basic.get", ticket: 0, queue, noAck: false });
    if (reply.method !== "basic.get-ok") return 0;
    client.ack(1, reply.deliveryTag, false);
    left--;
    return 1;
  };
}

function transactions(size: number): (client: WireClient, queue: string) => Promise<Step> {
  return async (client, queue) => {
    const template = new PublishTemplate("", queue, { deliveryMode: 2 }, BODY_BYTES);
    client.onDelivery = ({ tag }) => client.ack(2, tag, false);
    await client.call(2, Request.consume(queue, "c", false));
    await client.call(1, { method: "tx.select" });
    return async () => {
      for (let i = 0; i < size; i++) template.write(client.out, 1, 0, 0);
      await client.call(1, { method: "tx.commit" });
      return size;
    };
  };
}

/** Channel 1 asks and channel 2 answers, through direct reply-to. */
async function calls(client: WireClient, queue: string): Promise<Step> {
  const request = new PublishTemplate("", queue, { replyTo: DIRECT_REPLY_QUEUE }, BODY_BYTES);
  await client.call(1, Request.consume(DIRECT_REPLY_QUEUE, "r", true));
  await client.call(2, Request.consume(queue, "s", true));
  let response: PublishTemplate | undefined;
  let onAnswered: (count: number) => void = () => {};
  client.onHeader = (payload) => {
    const at = payload.indexOf(DIRECT_REPLY_QUEUE);
    response = new PublishTemplate("", payload.toString("latin1", at, at + payload.readUInt8(at - 1)), {}, BODY_BYTES);
    client.onHeader = undefined;
  };
  client.onDelivery = ({ channelId }) => (channelId === 2 ? response?.write(client.out, 2, 0, 0) : onAnswered(1));
  return () =>
    new Promise((resolve) => {
      onAnswered = resolve;
      request.write(client.out, 1, 0, 0);
      client.flush();
    });
}

function churn(
  methodsFor: (queue: string, name: string) => Method[],
): (client: WireClient, queue: string) => Promise<Step> {
  return async (client, queue) => async () => {
    for (const method of methodsFor(queue, uniqueName())) await client.call(1, method);
    return 1;
  };
}

const queueChurn = churn((_, name) => [Request.declareQueue(name), Request.deleteQueue(name)]);
const bindingChurn = churn((queue, key) =>
  (["queue.bind", "queue.unbind"] as const).map((verb) => Request.binding(verb, queue, "amq.topic", key)),
);

async function connectionChurn(_client: WireClient, _queue: string, url: string): Promise<Step> {
  return async () => {
    await (await WireClient.open(url)).close();
    return 1;
  };
}

export const ROUND_TRIP_ROWS: Row[] = [
  ...atTwoSizes("get-clients", 1, (clients) => perClient(clients, gets)),
  ...atTwoSizes("transaction-size", 10, (size) => perClient(4, transactions(size)), "publishes"),
  ...atTwoSizes("rpc-clients", 1, (clients) => perClient(clients, calls), "calls"),
  ...atTwoSizes("connection-churn-clients", 1, (clients) => perClient(clients, connectionChurn), "connections"),
  ...atTwoSizes("queue-churn-clients", 1, (clients) => perClient(clients, queueChurn), "queues"),
  ...atTwoSizes("binding-churn-clients", 1, (clients) => perClient(clients, bindingChurn), "bindings"),
];
