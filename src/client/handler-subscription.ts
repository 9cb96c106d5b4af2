import type { ChannelCore } from "./channel-core.ts";
import type { Handler, HandlerOptions } from "./consume-options.ts";
import type { Delivery } from "./delivery.ts";
import { FailurePolicy } from "./failure-policy.ts";
import { Subscription } from "./subscription.ts";

/** Calls a handler with each message as it arrives. */
export class HandlerSubscription extends Subscription {
  readonly #handler: Handler;
  readonly #failures: FailurePolicy;

  constructor(channel: ChannelCore, queue: string, handler: Handler, options: HandlerOptions) {
    const { backoff, onError, ...consumeOptions } = options;
    super(channel, queue, consumeOptions);
    this.#handler = handler;
    this.#failures = new FailurePolicy(channel, queue, options);
  }

  protected take(delivery: Delivery): void {
    this.lastHandedOver = delivery;
    try {
      const result = this.#handler(delivery);
      if (result instanceof Promise) result.catch((error) => this.#failures.retryAtBroker(delivery, error));
    } catch (error) {
      this.#failures.retryAtBroker(delivery, error);
    }
  }

  // Messages on their way are still handled: one that was acknowledged automatically could not be given back.
  protected stopTaking(): void {}
}
