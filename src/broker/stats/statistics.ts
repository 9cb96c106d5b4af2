import type { Channel } from "../channel/channel.ts";
import type { Clock } from "../clock.ts";
import type { Queue } from "../queue/queue.ts";
import type { Exchange } from "../routing/exchange.ts";
import type { Session } from "../session.ts";
import type { VirtualHost } from "../virtual-host.ts";
import type { Reading } from "./history.ts";
import { Sampler, Series } from "./sampler.ts";
import { COUNTER_COUNT, Counter, routedOf } from "./traffic.ts";

/** Where the lengths of a queue or a virtual host are in its reading: after its traffic. */
export const Length = {
  messages: COUNTER_COUNT,
  messages_ready: COUNTER_COUNT + 1,
  messages_unacknowledged: COUNTER_COUNT + 2,
  messages_scheduled: COUNTER_COUNT + 3,
} as const;

export const Passage = { publish_in: 0, publish_out: 1 } as const;
export const Octets = { recv_oct: 0, send_oct: 1 } as const;
export const Resource = { mem_used: 0, disk_free: 1 } as const;

/** What is measured. */
export interface Measured {
  vhosts(): Iterable<VirtualHost>;
  readonly memoryUsedBytes: number;
  readonly diskFreeBytes: number;
}

function lengthsOf(queues: Iterable<Queue>): Reading {
  let total = 0;
  let ready = 0;
  let unacked = 0;
  let scheduled = 0;
  for (const queue of queues) {
    total += queue.log.liveCount;
    ready += queue.readyCount;
    // What a stream's readers hold is still there for the others.
    unacked += queue.settings.type === "stream" ? 0 : queue.unackedCount;
    scheduled += queue.scheduledCount;
  }
  return [total, ready, unacked, scheduled];
}

function* within<Item>(node: Measured, itemsOf: (vhost: VirtualHost) => Iterable<Item>): Iterable<Item> {
  for (const vhost of node.vhosts()) yield* itemsOf(vhost);
}

/** The histories of everything on one node. They are sampled from outside, so messages pay only for the counting. */
export class Statistics {
  readonly node: Series<Measured>;
  readonly vhosts: Series<VirtualHost>;
  readonly queues: Series<Queue>;
  readonly exchanges: Series<Exchange>;
  readonly connections: Series<Session>;
  readonly channels: Series<Channel>;
  readonly sampler: Sampler;

  constructor(node: Measured, clock: Clock, onError: (error: unknown) => void) {
    this.node = new Series(
      () => [node],
      () => [node.memoryUsedBytes, node.diskFreeBytes],
    );
    this.vhosts = new Series(
      () => node.vhosts(),
      ({ traffic, queues }) => traffic.concat(lengthsOf(queues.values())),
    );
    this.queues = new Series(
      () => within(node, ({ queues }) => queues.values()),
      (queue) => [...queue.traffic, ...lengthsOf([queue])],
    );
    this.exchanges = new Series(
      () => within(node, ({ exchanges }) => exchanges.values()),
      ({ traffic }) => [traffic[Counter.publish] as number, routedOf(traffic)],
    );
    this.connections = new Series(
      () => within(node, ({ sessions }) => sessions.connections()),
      ({ client }) => {
        const details = client?.describe();
        return [details?.receivedBytes ?? 0, details?.sentBytes ?? 0];
      },
    );
    this.channels = new Series(
      () => within(node, ({ sessions }) => sessions.connections().flatMap(({ channels }) => [...channels])),
      ({ traffic }) => traffic.slice(),
    );
    const all = [this.node, this.vhosts, this.queues, this.exchanges, this.connections, this.channels];
    this.sampler = new Sampler(clock, all, onError);
  }
}
