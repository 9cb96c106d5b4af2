import { once } from "node:events";
import { connect } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { PublishTemplate } from "../load/publishes.ts";
import { Request } from "../load/requests.ts";
import { times } from "../load/topology.ts";
import { WireClient } from "../load/wire-client.ts";
import type { LocalBroker } from "../local-broker.ts";
import { filled } from "./depth.ts";
import { MIB, peakMiB, socketCount, type Trial } from "./trial.ts";

const ROUNDS = 3;
const HOLD_MS = 2000;
const QUEUE = "hard-use";

/** Misbehaves, and returns the connections that did, which are then dropped. */
type Abuse = (broker: LocalBroker, queue: string) => Promise<{ drop(): void }[]>;

/** A leak shows as sockets left, or as a peak that goes on growing after the first round. */
function repeated(abuse: Abuse, backlog = 0): Trial {
  return async (broker) => {
    const queue = backlog > 0 ? (await filled(broker, { bodyBytes: 1000 }, backlog)).queue : QUEUE;
    await (await WireClient.open(broker.url)).call(1, Request.declareQueue(queue));
    const socketsBefore = socketCount(broker);
    const peaksMiB: number[] = [];
    for (let round = 0; round < ROUNDS; round++) {
      const clients = await abuse(broker, queue);
      await sleep(HOLD_MS);
      for (const client of clients) client.drop();
      await sleep(HOLD_MS / 2);
      peaksMiB.push(peakMiB(broker));
    }
    return {
      "peak MiB": peaksMiB[0] as number,
      [`after ${ROUNDS} rounds MiB`]: peakMiB(broker),
      "sockets gained": socketCount(broker) - socketsBefore,
    };
  };
}

/** Resolves to false if the broker has stopped reading, or closed the channel. */
function flushed(client: WireClient): Promise<boolean> {
  const sent = new Promise<boolean>((resolve) => client.flush(() => resolve(true)));
  return Promise.race([client.failed.catch(() => false), sent, sleep(HOLD_MS, false)]);
}

async function flood(client: WireClient, template: PublishTemplate, count: number): Promise<void> {
  for (let number = 0; number < count; number++) {
    template.write(client.out, 1, number, 0);
    if (client.out.length > MIB && !(await flushed(client))) return;
  }
}

async function consuming(broker: LocalBroker, queue: string): Promise<WireClient> {
  const client = await WireClient.open(broker.url);
  await client.call(1, Request.consume(queue, "c", false));
  return client;
}

const stoppedReaders: Abuse = (broker, queue) =>
  Promise.all(
    times(100, async () => {
      const client = await consuming(broker, queue);
      client.stopReading();
      return client;
    }),
  );

const openTransaction: Abuse = async (broker, queue) => {
  const client = await WireClient.open(broker.url);
  await client.call(1, { method: "tx.select" });
  await flood(client, new PublishTemplate("", queue, { deliveryMode: 2 }, 100), 10_000_000);
  return [client];
};

const unreadConfirms: Abuse = async (broker) => {
  const client = await WireClient.open(broker.url);
  await client.call(1, Request.confirms);
  client.stopReading();
  await flood(client, new PublishTemplate("", "nowhere", {}, 16), 10_000_000);
  return [client];
};

const halfOpen: Abuse = async (broker) => {
  const sockets = [];
  for (let count = 0; count < 5000; count++) {
    const socket = connect(Number(new URL(broker.url).port), "127.0.0.1").on("error", () => {});
    await once(socket, "connect");
    socket.write("AMQP\0\0\x09\x01".slice(0, count % 9));
    sockets.push({ drop: () => socket.resetAndDestroy() });
  }
  return sockets;
};

const unfinishedMessages: Abuse = (broker, queue) => {
  const template = new PublishTemplate("", queue, { deliveryMode: 2 }, 16 * MIB);
  return Promise.all(
    times(100, async () => {
      const client = await WireClient.open(broker.url);
      template.write(client.out, 1, 0, 0);
      client.out.length -= MIB;
      await flushed(client);
      return client;
    }),
  );
};

export const HARD_USE_TRIALS: Record<string, Trial> = {
  "hard-use/stopped-readers": repeated(stoppedReaders, 1_000_000),
  "hard-use/unlimited-prefetch": repeated(async (broker, queue) => [await consuming(broker, queue)], 1_500_000),
  "hard-use/open-transaction": repeated(openTransaction),
  "hard-use/unread-confirms": repeated(unreadConfirms),
  "hard-use/half-open": repeated(halfOpen),
  "hard-use/unfinished-messages": repeated(unfinishedMessages),
};
