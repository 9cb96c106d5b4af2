import type { ChannelCore } from "./channel-core.ts";
import type { ConsumeOptions, MessageStream } from "./consume-options.ts";
import type { Delivery } from "./delivery.ts";
import { ACK, RETURNED } from "./settle-batch.ts";
import { Subscription } from "./subscription.ts";
import { type Deferred, defer } from "./waiting.ts";

const DONE = { done: true, value: undefined } as const;

/** Keeps messages until they are asked for. The broker is never told to ack by itself, so the prefetch bounds them. */
export class Inbox extends Subscription implements MessageStream {
  readonly #acksOnHandOver: boolean;
  #arrived: Delivery[] = [];
  /** Last first. */
  #leaving: Delivery[] = [];
  readonly #readers: Deferred<IteratorResult<Delivery, undefined>>[] = [];
  #isStopped = false;
  #reason: Error | undefined;

  constructor(channel: ChannelCore, queue: string, options: ConsumeOptions) {
    super(channel, queue, { ...options, autoAck: false });
    this.#acksOnHandOver = Boolean(options.autoAck);
  }

  [Symbol.asyncIterator](): AsyncIterator<Delivery, undefined> {
    return { next: () => this.#next(), return: () => this.cancel().then(() => DONE) };
  }

  protected take(delivery: Delivery): void {
    if (this.#isStopped) this.channel.settle(delivery, RETURNED);
    else if (this.#readers.length > 0) this.#readers.pop()?.resolve(this.#handOver(delivery));
    else {
      // Those from before a reconnect are coming again, and would otherwise pile up behind a slow reader.
      if (this.#arrived.at(-1)?.tenure?.isOver) this.#arrived = [];
      this.#arrived.push(delivery);
    }
  }

  protected stopTaking(reason: Error | undefined): void {
    if (this.#isStopped) return;
    this.#isStopped = true;
    this.#reason = reason;
    for (let delivery = this.#shift(); delivery; delivery = this.#shift()) this.channel.settle(delivery, RETURNED);
    for (const reader of this.#readers.splice(0)) {
      if (reason) reader.reject(reason);
      else reader.resolve(DONE);
    }
  }

  // It is thrown into the loop instead.
  protected override report(): void {}

  #next(): Promise<IteratorResult<Delivery, undefined>> {
    const delivery = this.#shift();
    if (delivery) return Promise.resolve(this.#handOver(delivery));
    if (this.#isStopped) return this.#reason ? Promise.reject(this.#reason) : Promise.resolve(DONE);
    const reader = defer<IteratorResult<Delivery, undefined>>();
    this.#readers.unshift(reader);
    return reader.promise;
  }

  #shift(): Delivery | undefined {
    for (;;) {
      if (this.#leaving.length === 0) [this.#leaving, this.#arrived] = [this.#arrived.reverse(), this.#leaving];
      const delivery = this.#leaving.pop();
      if (!delivery?.tenure?.isOver) return delivery;
    }
  }

  #handOver(delivery: Delivery): IteratorResult<Delivery, undefined> {
    this.lastHandedOver = delivery;
    if (this.#acksOnHandOver) this.channel.settle(delivery, ACK);
    return { done: false, value: delivery };
  }
}
