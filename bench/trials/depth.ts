import { setTimeout as sleep } from "node:timers/promises";
import type { Method } from "../../src/protocols/amqp/methods.ts";
import { Flow } from "../load/flow.ts";
import { fill } from "../load/measures.ts";
import { DUE, PublishTemplate, UNIQUE } from "../load/publishes.ts";
import { Request } from "../load/requests.ts";
import { DURABLE, type Shape } from "../load/shape.ts";
import { WireClient } from "../load/wire-client.ts";
import type { LocalBroker } from "../local-broker.ts";
import { cpuMs, diskMiB, type Figures, longestStallMs, peakMiB, type Trial, timed } from "./trial.ts";

const MILLION = 1_000_000;
const HOUR_MS = 3_600_000;
/** Long enough for the broker to notice dead files and remove them. */
const UPKEEP_MS = 4000;
const SMALL: Shape = { ...DURABLE, bodyBytes: 100, confirms: 10_000 };

export async function filled(broker: LocalBroker, shape: Partial<Shape>, count: number): Promise<Flow> {
  const flow = await Flow.open(broker, { ...SMALL, ...shape });
  await fill(flow, count);
  return flow;
}

/** Fills a queue, kills the broker, and drains the queue after the restart. */
function throughCrash(shape: Partial<Shape>, count: number): Trial {
  return async (broker) => {
    const flow = await Flow.open(broker, { ...SMALL, ...shape });
    const fillMs = await timed(() => fill(flow, count));
    const filledMiB = peakMiB(broker);
    const restartMs = await timed(async () => {
      await broker.crashAndRestart();
      flow.forgetConnections();
      await flow.startConsumers();
      await flow.until(() => flow.delivered > 0);
    });
    const restartCpuMs = cpuMs(broker);
    const drainMs = await timed(() => flow.drain());
    return {
      "fill /s": (count * 1000) / fillMs,
      "fill MiB": filledMiB,
      "kill to delivery ms": restartMs,
      "drain /s": (flow.delivered * 1000) / drainMs,
      "drain CPU ns each": ((cpuMs(broker) - restartCpuMs) * 1e6) / count,
      "drain MiB": peakMiB(broker),
    };
  };
}

async function diskSettled(broker: LocalBroker): Promise<void> {
  for (let beforeMiB = -1; beforeMiB !== diskMiB(broker); await sleep(UPKEEP_MS)) beforeMiB = diskMiB(broker);
}

/** Consumes until `count` more have come. */
async function receive(
  consumer: WireClient,
  queue: string,
  count: number,
  ack: (tag: number) => boolean,
): Promise<void> {
  let left = count;
  const received = new Promise<void>((resolve) => {
    consumer.onDelivery = ({ tag }) => {
      if (ack(tag)) consumer.ack(1, tag, false);
      if (--left === 0) resolve();
    };
  });
  await consumer.call(1, Request.consume(queue, "c", false));
  await Promise.race([consumer.failed, received]);
}

function emptiedBy(request: (queue: string) => Method): Trial {
  return async (broker) => {
    const { queue } = await filled(broker, {}, 20 * MILLION);
    const client = await WireClient.open(broker.url);
    await diskSettled(broker);
    const stallMs = await longestStallMs(broker, () => client.call(1, request(queue)).then(() => diskSettled(broker)));
    return { "longest stall ms": stallMs, "peak MiB": peakMiB(broker), "disk after MiB": diskMiB(broker) };
  };
}

/** All of it reaches the disk, and one message in every 500 MB stays unacknowledged. */
async function stuckMessages(broker: LocalBroker): Promise<Figures> {
  const [bodyBytes, count, rounds] = [10_000, 50_000, 10];
  const flow = await Flow.open(broker, { ...DURABLE, bodyBytes });
  const consumer = await WireClient.open(broker.url);
  await consumer.call(1, Request.qos(1000));
  for (let round = 1; round <= rounds; round++) {
    await fill(flow, round * count);
    await receive(consumer, flow.queue, count, (tag) => tag % count !== count / 2);
    await consumer.call(1, { method: "basic.cancel", consumerTag: "c", noWait: false });
  }
  await diskSettled(broker);
  return { "disk after MiB": diskMiB(broker), "peak MiB": peakMiB(broker) };
}

/** How late the latest of some messages is, that are scheduled one after another. */
async function latenessMs(broker: LocalBroker, queue: string): Promise<number> {
  const client = await WireClient.open(broker.url);
  const template = new PublishTemplate("", queue, { deliveryMode: 2, headers: { "x-deliver-at": DUE } }, 100);
  await client.call(1, Request.consume(queue, "c", true));
  let latestMs = 0;
  for (let number = 0; number < 20; number++) {
    const dueMs = Date.now() + 100;
    template.write(client.out, 1, number, 0, dueMs);
    client.flush();
    await Promise.race([client.failed, new Promise((resolve) => (client.onDelivery = resolve))]);
    if (Date.now() < dueMs) throw new Error("a message came before its time");
    latestMs = Math.max(latestMs, Date.now() - dueMs);
  }
  await client.close();
  return latestMs;
}

/** Ten million messages that are due at random times, `fromMs` or more from now, over a day. */
function scheduled(fromMs: number): Trial {
  return async (broker) => {
    const dueAt = (): number => Date.now() + fromMs + Math.floor(Math.random() * 24 * HOUR_MS);
    const shape = { properties: () => ({ headers: { "x-deliver-at": DUE } }), dueAt };
    const { queue } = await filled(broker, shape, 10 * MILLION);
    await sleep(UPKEEP_MS);
    const figures = { "fill MiB": peakMiB(broker), ...(fromMs > 0 && { "late ms": await latenessMs(broker, queue) }) };
    const restartMs = await timed(() => broker.crashAndRestart());
    const stallMs = await longestStallMs(broker, () => sleep(5 * UPKEEP_MS));
    return { ...figures, "restart ms": restartMs, "stall after ms": stallMs, "restarted MiB": peakMiB(broker) };
  };
}

/** One tenant has a million messages queued, and then another sends one. */
async function oneTenant(broker: LocalBroker): Promise<Figures> {
  const from = (tenant: string): { headers: { tenant: string } } => ({ headers: { tenant } });
  const shape = { queueArguments: { "x-group-header": "tenant" }, properties: () => from("large") };
  const { queue } = await filled(broker, shape, MILLION);
  const client = await WireClient.open(broker.url);
  await client.call(1, Request.confirms);
  new PublishTemplate("", queue, { deliveryMode: 2, ...from("small") }, 16).write(client.out, 1, 0, 0);
  client.flush();
  await new Promise((resolve) => (client.onConfirm = resolve));
  const filledMiB = peakMiB(broker);
  let ahead = 0;
  const restartMs = await timed(async () => {
    await broker.crashAndRestart();
    const consumer = await WireClient.open(broker.url);
    const arrived = new Promise<void>((resolve) => {
      consumer.onDelivery = ({ tag, bodyBytes }) => {
        if (bodyBytes === 16) resolve();
        else if (++ahead > 0) consumer.ack(1, tag, false);
      };
    });
    await consumer.call(1, Request.consume(queue, "c", false));
    await Promise.race([consumer.failed, arrived]);
  });
  return {
    "fill MiB": filledMiB,
    "kill to the other's delivery ms": restartMs,
    "deliveries ahead of it": ahead,
    "restarted MiB": peakMiB(broker),
  };
}

/** Consumers without a prefetch take all that they may of a deep queue, and hang up. */
async function requeueStorm(broker: LocalBroker): Promise<Figures> {
  const flow = await filled(broker, {}, 2 * MILLION);
  const stallMs = await longestStallMs(broker, async () => {
    for (let round = 0; round < 5; round++) {
      const consumer = await WireClient.open(broker.url);
      await receive(consumer, flow.queue, MILLION, () => false);
      consumer.drop();
    }
    await sleep(UPKEEP_MS);
  });
  const drainMs = await timed(() => flow.startConsumers().then(() => flow.drain()));
  return { "longest stall ms": stallMs, "drain /s": (flow.delivered * 1000) / drainMs, "peak MiB": peakMiB(broker) };
}

const BACKLOGS: Record<string, Partial<Shape>> = {
  plain: {},
  priority: {
    queueArguments: { "x-max-priority": 9 },
    variants: 10,
    properties: (variant) => ({ priority: (variant * 7) % 10 }),
  },
  "message-ttl": { queueArguments: { "x-message-ttl": HOUR_MS } },
  expiration: { variants: 1000, properties: (variant) => ({ expiration: `${HOUR_MS + ((variant * 7919) % 1000)}` }) },
  "max-length-bytes": { queueArguments: { "x-max-length-bytes": 1e12 } },
  groups: {
    queueArguments: { "x-group-header": "tenant" },
    variants: 1000,
    properties: (variant) => ({ headers: { tenant: `tenant-${variant}` } }),
  },
  "group-each": { queueArguments: { "x-group-header": "order" }, properties: () => ({ headers: { order: UNIQUE } }) },
  stream: { queueArguments: { "x-queue-type": "stream" }, consumerArguments: { "x-stream-offset": "first" } },
};

export const DEPTH_TRIALS: Record<string, Trial> = {
  ...Object.fromEntries(
    Object.entries(BACKLOGS).map(([name, shape]) => [`5-million/${name}`, throughCrash(shape, 5 * MILLION)]),
  ),
  "20-million/plain": throughCrash({}, 20 * MILLION),
  "20-million/purge": emptiedBy((queue) => ({ method: "queue.purge", ticket: 0, queue, noWait: false })),
  "20-million/delete": emptiedBy(Request.deleteQueue),
  "10-million/scheduled-later": scheduled(HOUR_MS),
  "10-million/scheduled-soon": scheduled(0),
  "depth/stuck-messages": stuckMessages,
  "depth/one-tenant": oneTenant,
  "depth/requeue-storm": requeueStorm,
};
