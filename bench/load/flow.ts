import { setTimeout as sleep } from "node:timers/promises";
import type { Target } from "../row.ts";
import type { PublishTemplate } from "./publishes.ts";
import { Request } from "./requests.ts";
import type { Shape } from "./shape.ts";
import { declare, type Topology, times } from "./topology.ts";
import { type Delivery, WireClient } from "./wire-client.ts";

const BATCH_BYTES = 64 * 1024;
const STALL_MS = 30_000;
const CONNECTS_AT_ONCE = 100;
const LATENCY_SAMPLE_EVERY = 16;
const DEAD_LETTER_TAG = "d";

interface Publisher {
  readonly client: WireClient;
  published: number;
  confirmed: number;
  /** By channel: every publish up to this one is confirmed. */
  readonly confirmedUpTo: number[];
  /** Confirms that came ahead of their turn. */
  readonly early: Set<string>;
}

/** Publishers and consumers of one shape, with counts of what they have done. */
export class Flow {
  published = 0;
  confirmed = 0;
  delivered = 0;
  /** Publishing goes on until this many. */
  publishLimit = 0;
  /** How far publishers may be ahead of consumers. */
  inFlight: number;
  heldUntilMs = 0;
  latenciesMs: number[] = [];
  readonly #target: Target;
  readonly #shape: Shape;
  readonly topology: Topology;
  readonly #clients: WireClient[] = [];
  readonly #publishers: Publisher[] = [];
  #failure: Error | undefined;
  #nextPublisher = 0;
  #isPumpDue = false;
  #pacedSinceMs = 0;
  #numberSum = 0;

  private constructor(target: Target, shape: Shape, topology: Topology) {
    this.#target = target;
    this.#shape = shape;
    this.topology = topology;
    this.inFlight = shape.inFlight;
  }

  static async open(target: Target, shape: Shape): Promise<Flow> {
    const flow = new Flow(target, shape, await declare(target, shape));
    await flow.#connect(shape.publishers, (client) => flow.#addPublisher(client));
    return flow;
  }

  get queue(): string {
    return this.topology.queues[0] as string;
  }

  /** Call once the broker is back from a crash. */
  forgetConnections(): void {
    this.#clients.length = 0;
    this.#publishers.length = 0;
    this.#failure = undefined;
  }

  startConsumers(): Promise<void> {
    return this.#connect(this.#shape.consumers, (client, index) => this.#addConsumer(client, index));
  }

  publishUpTo(count: number): void {
    this.publishLimit = count;
    this.#pacedSinceMs = performance.now();
    this.#pumpSoon();
  }

  /** Throws if a connection fails, or nothing moves for a long time. */
  async until(isDone: () => boolean): Promise<void> {
    let progress = -1;
    for (let stallsAtMs = 0; !isDone(); await sleep(1)) {
      if (this.#failure) throw this.#failure;
      if (progress !== this.confirmed + this.delivered) stallsAtMs = performance.now() + STALL_MS;
      else if (performance.now() > stallsAtMs)
        throw new Error(`stalled with ${this.published} published, ${this.delivered} delivered`);
      progress = this.confirmed + this.delivered;
    }
  }

  /** Stops publishing, and waits for every message. */
  async drain(): Promise<void> {
    const { copies, confirms } = this.#shape;
    this.publishLimit = 0;
    this.inFlight = Infinity;
    await this.until(
      () => this.delivered >= this.published * copies && (!confirms || this.confirmed === this.published),
    );
    const expectedSum = ((this.published * (this.published - 1)) / 2) * copies;
    if (this.delivered > this.published * copies || this.#numberSum !== expectedSum)
      throw new Error("messages were lost or repeated");
  }

  async close(): Promise<void> {
    await Promise.all(this.#clients.map((client) => client.close()));
    await this.topology.remove();
  }

  async #connect(count: number, prepare: (client: WireClient, index: number) => Promise<void>): Promise<void> {
    const indexes = times(count, (index) => index).values();
    const connectSome = async (): Promise<void> => {
      for (const index of indexes) {
        const client = await WireClient.open(this.#target.url, this.#shape.channels);
        this.#clients.push(client);
        client.onRead = this.#pumpSoon;
        client.failed.catch((error) => {
          this.#failure ??= error;
        });
        await prepare(client, index);
      }
    };
    await Promise.all(times(CONNECTS_AT_ONCE, connectSome));
  }

  async #addPublisher(client: WireClient): Promise<void> {
    const { confirms, channels } = this.#shape;
    const publisher: Publisher = {
      client,
      published: 0,
      confirmed: 0,
      confirmedUpTo: times(channels + 1, () => 0),
      early: new Set(),
    };
    if (confirms) await client.onEachChannel(channels, Request.confirms);
    client.onConfirm = (channelId, tag, multiple) => {
      const before = publisher.confirmedUpTo[channelId] as number;
      let upTo = multiple || tag === before + 1 ? Math.max(before, tag) : before;
      if (upTo < tag) publisher.early.add(`${channelId}:${tag}`);
      while (publisher.early.size > 0 && publisher.early.delete(`${channelId}:${upTo + 1}`)) upTo++;
      publisher.confirmedUpTo[channelId] = upTo;
      publisher.confirmed += upTo - before;
      this.confirmed += upTo - before;
    };
    this.#publishers.push(publisher);
  }

  async #addConsumer(client: WireClient, index: number): Promise<void> {
    const { answer, prefetch, channels, consumers, consumerArguments } = this.#shape;
    const { queues, deadLetterQueue } = this.topology;
    const reversed: { channelId: number; tag: number }[] = [];
    client.onDelivery = (delivery) => {
      const { channelId, tag } = delivery;
      this.#count(delivery);
      const isRefused =
        answer === "requeue"
          ? !delivery.redelivered
          : answer === "reject" && delivery.consumer !== DEAD_LETTER_TAG.charCodeAt(0);
      if (isRefused)
        client.send(channelId, { method: "basic.reject", deliveryTag: tag, requeue: answer === "requeue" });
      else if (answer === "ack-reversed") reversed.push({ channelId, tag });
      else if (answer !== "auto") client.ack(channelId, tag, false);
    };
    client.onRead = () => {
      for (let last = reversed.pop(); last; last = reversed.pop()) client.ack(last.channelId, last.tag, false);
      this.#pumpSoon();
    };
    await client.onEachChannel(channels, Request.qos(prefetch));
    if (deadLetterQueue) await client.call(1, Request.consume(deadLetterQueue, DEAD_LETTER_TAG, answer === "auto"));
    if (deadLetterQueue && answer !== "reject") return;
    await Promise.all(
      times(channels, async (channel) => {
        for (
          let queue = (index * channels + channel) % queues.length;
          queue < queues.length;
          queue += consumers * channels
        ) {
          await client.call(
            channel + 1,
            Request.consume(queues[queue] as string, `${queue}`, answer === "auto", consumerArguments),
          );
        }
      }),
    );
  }

  #count({ stamp: { view }, bodyBytes }: Delivery): void {
    if (bodyBytes !== this.#shape.bodyBytes) this.#failure ??= new Error("a body came back with another size");
    this.#numberSum += view.getFloat64(8);
    if (this.delivered++ % LATENCY_SAMPLE_EVERY === 0) this.latenciesMs.push(performance.now() - view.getFloat64(0));
  }

  readonly #pumpSoon = (): void => {
    if (this.#isPumpDue) return;
    this.#isPumpDue = true;
    setImmediate(() => {
      this.#isPumpDue = false;
      this.#pump();
    });
  };

  /** Publishers take turns, and share the window. */
  #pump(): void {
    const { copies, confirms, channels, rate, dueAt } = this.#shape;
    const { templates } = this.topology;
    const nowMs = performance.now();
    const paced = rate === Infinity ? Infinity : ((nowMs - this.#pacedSinceMs) / 1000) * rate;
    const limit = Math.min(this.publishLimit, paced, (this.delivered + this.inFlight) / copies);
    const share = Math.ceil(this.inFlight / this.#publishers.length);
    for (let turn = 0; turn < this.#publishers.length && this.published < limit; turn++) {
      const publisher = this.#publishers[this.#nextPublisher++ % this.#publishers.length] as Publisher;
      const { client } = publisher;
      const room = client.isBackedUp
        ? 0
        : Math.min(share, confirms ? publisher.confirmed + confirms - publisher.published : Infinity);
      for (let sent = 0; sent < room && this.published < limit && client.out.length < BATCH_BYTES; sent++) {
        const template = templates[this.published % templates.length] as PublishTemplate;
        template.write(
          client.out,
          1 + (publisher.published++ % channels),
          this.published++,
          nowMs,
          dueAt?.(this.heldUntilMs),
        );
      }
      client.flush(this.#pumpSoon);
    }
    if (rate !== Infinity && this.published < this.publishLimit) this.#pumpSoon();
  }
}
