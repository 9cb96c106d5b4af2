import type { ChannelCore } from "./channel-core.ts";
import { assertOptions, whole } from "./checks.ts";
import { TimeoutError } from "./errors.ts";
import { HandlerSubscription } from "./handler-subscription.ts";
import type { Body, Message, PublishOptions } from "./message.ts";
import { type Deferred, defer } from "./waiting.ts";

const DIRECT_REPLY_QUEUE = "amq.rabbitmq.reply-to";

export interface RequestOptions extends Omit<PublishOptions, "replyTo" | "correlationId"> {
  /** How long to wait for the reply. Unless `ttlMs` is given, the request also expires then. Default: 30,000. */
  readonly timeoutMs?: number | undefined;
  /** Stops the wait. The request may still be handled. */
  readonly signal?: AbortSignal | undefined;
}

/** Sends a channel's requests, and matches the replies to them. */
export class Requester {
  readonly #channel: ChannelCore;
  readonly #pending = new Map<string, Deferred<Message>>();
  #isListening = false;
  #lastId = 0;

  constructor(channel: ChannelCore) {
    this.#channel = channel;
    // The address that replies are sent to is gone with the broker's side of the channel.
    channel.events.on("interrupt", (error) => this.#failAll(error));
  }

  async request(exchange: string, routingKey: string, body: Body, options: RequestOptions): Promise<Message> {
    assertOptions(options);
    const { timeoutMs = 30_000, signal, ...given } = options;
    whole("timeoutMs", timeoutMs, 1);
    signal?.throwIfAborted();
    const correlationId = String(++this.#lastId);
    const reply = defer<Message>();
    const abort = (): void => reply.reject(signal?.reason);
    const timer = setTimeout(
      () => reply.reject(new TimeoutError(`no reply from '${routingKey}' in ${timeoutMs} ms`)),
      timeoutMs,
    );
    signal?.addEventListener("abort", abort);
    this.#pending.set(correlationId, reply);
    try {
      this.#listen();
      // Nobody will wait for its reply after a restart or the time-out.
      const properties = { persistent: false, ttlMs: timeoutMs, ...given, correlationId, replyTo: DIRECT_REPLY_QUEUE };
      this.#channel.publish(exchange, routingKey, body, properties).catch(reply.reject);
      return await reply.promise;
    } finally {
      clearTimeout(timer);
      signal?.removeEventListener("abort", abort);
      this.#pending.delete(correlationId);
    }
  }

  #listen(): void {
    if (this.#isListening) return;
    this.#isListening = true;
    const onReply = (reply: Message): void => this.#pending.get(reply.properties.correlationId ?? "")?.resolve(reply);
    const subscription = new HandlerSubscription(this.#channel, DIRECT_REPLY_QUEUE, onReply, { autoAck: true });
    subscription.start().catch((error) => this.#failAll(error));
    void subscription.closed.then(() => {
      this.#isListening = false;
    });
  }

  #failAll(error: Error): void {
    for (const reply of this.#pending.values()) reply.reject(error);
  }
}
