import { setTimeout as sleep } from "node:timers/promises";
import { type ChannelModel, connect } from "amqplib";
import { expect } from "vitest";

const BODY_BYTES = 512;
const BURST = 10;
const PAUSE_MS = 20;
const UNCONFIRMED_MAX = 200;

/** A message that was published, and the one that it must come after if both were confirmed. */
interface Sent {
  readonly after: number | undefined;
  isConfirmed: boolean;
}

const bodyOf = (number: number) => Buffer.alloc(BODY_BYTES, `${number} `);

function numberOf({ content }): number {
  const number = Number.parseInt(content.toString("latin1", 0, 16), 10);
  return content.equals(bodyOf(number)) ? number : Number.NaN;
}

export async function dial(url: string) {
  const connection = await connect(url, { noDelay: true });
  connection.on("error", () => {}); // "close" follows.
  const closed = new Promise((resolve) => connection.on("close", resolve));
  const channel = await connection.createConfirmChannel();
  channel.on("error", () => {});
  return { connection, channel, closed };
}

/**
 * A publisher and a consumer on one virtual host, which come back through any node when they are cut off. Each message
 * goes to two queues: `work` is consumed all along, and `kept` is read at the end, in the order in which it was stored.
 */
export class Load {
  confirmedCount = 0;
  readonly #nextUrl: () => string;
  readonly #sent: Sent[] = [];
  readonly #worked = new Set<number>();
  readonly #connections = new Set<ChannelModel>();
  #lastConfirmed: number | undefined;
  #isPublishing = true;
  #isStopped = false;

  constructor(nextUrl: () => string) {
    this.#nextUrl = nextUrl;
  }

  async start(): Promise<void> {
    const { connection, channel } = await dial(this.#nextUrl());
    await channel.assertExchange("orders", "fanout");
    for (const queue of ["work", "kept"]) {
      await channel.assertQueue(queue);
      await channel.bindQueue(queue, "orders", "");
    }
    await connection.close();
    void this.#repeat((channel) => this.#publish(channel));
    void this.#repeat((channel) => this.#consume(channel));
  }

  stop(): void {
    this.#isStopped = true;
    this.#isPublishing = false;
    for (const connection of this.#connections) connection.close().catch(() => {});
  }

  /** Ends the load, and fails unless every confirmed message has arrived, and is stored once and in its place. */
  async verify(): Promise<void> {
    this.#isPublishing = false;
    const confirmed = this.#sent.flatMap(({ isConfirmed }, number) => (isConfirmed ? number : []));
    await expect.poll(() => confirmed.filter((number) => !this.#worked.has(number)).slice(0, 10)).toEqual([]);
    const kept = await this.#readKept();
    const places = new Map(kept.map((number, place) => [number, place]));
    const isMisplaced = (number: number) => places.get(number) < (places.get(this.#sent[number].after) ?? -1);
    expect({
      lost: confirmed.filter((number) => !places.has(number)).slice(0, 10),
      reordered: confirmed.filter(isMisplaced).slice(0, 10),
      neverSent: [...kept, ...this.#worked].filter((number) => this.#sent[number] === undefined).slice(0, 10),
      storedTwice: kept.length - places.size,
    }).toEqual({ lost: [], reordered: [], neverSent: [], storedTwice: 0 });
  }

  async #repeat(use: (channel) => Promise<void>): Promise<void> {
    while (!this.#isStopped) {
      try {
        const { connection, channel, closed } = await dial(this.#nextUrl());
        this.#connections.add(connection);
        if (this.#isStopped) await connection.close();
        await use(channel).catch(() => {});
        await closed;
        this.#connections.delete(connection);
      } catch {
        await sleep(PAUSE_MS);
      }
    }
  }

  /** Throws when the channel has closed. */
  async #publish(channel): Promise<void> {
    let after = this.#lastConfirmed;
    let unconfirmed = 0;
    for (; this.#isPublishing; await sleep(PAUSE_MS)) {
      for (let i = 0; i < BURST && unconfirmed < UNCONFIRMED_MAX; i++, unconfirmed++) {
        const sent = { after, isConfirmed: false };
        const number = this.#sent.push(sent) - 1;
        after = number;
        channel.publish("orders", "", bodyOf(number), { persistent: true }, (error) => {
          unconfirmed--;
          if (error) return;
          sent.isConfirmed = true;
          this.#lastConfirmed = number;
          this.confirmedCount++;
        });
      }
    }
  }

  async #consume(channel): Promise<void> {
    await channel.prefetch(UNCONFIRMED_MAX);
    await channel.consume("work", (message) => {
      this.#worked.add(numberOf(message));
      // It throws while the connection is closing, and the message then comes again.
      Promise.resolve()
        .then(() => channel.ack(message))
        .catch(() => {});
    });
  }

  async #readKept(): Promise<number[]> {
    const { connection, channel } = await dial(this.#nextUrl());
    const { messageCount } = await channel.checkQueue("kept");
    const kept: number[] = [];
    await channel.consume("kept", (message) => kept.push(numberOf(message)), { noAck: true });
    await expect.poll(() => kept.length).toBeGreaterThanOrEqual(messageCount);
    await connection.close();
    return kept;
  }
}
