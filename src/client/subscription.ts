import { Code } from "../protocols/native/wire/codes.ts";
import { FrameType, type pb } from "../protocols/native/wire/frames.ts";
import { toNumber } from "../protocols/native/wire/integers.ts";
import type { ChannelCore } from "./channel-core.ts";
import { assertKnown, shortText, whole } from "./checks.ts";
import type { ConsumeOptions, Consumer } from "./consume-options.ts";
import { encodeArguments, randomName } from "./declare-options.ts";
import type { Delivery, Tenure } from "./delivery.ts";
import { BrokerError, ConsumerCancelledError } from "./errors.ts";
import type { Link } from "./link.ts";
import { defer } from "./waiting.ts";

const STREAM_OFFSET = "x-stream-offset";

/** A consumer as the broker knows it, kept up across reconnects. A subclass says what becomes of its messages. */
export abstract class Subscription implements Consumer {
  readonly consumerTag: string;
  protected readonly channel: ChannelCore;
  protected readonly queue: string;
  /** Where a stream is resumed from. */
  protected lastHandedOver: Delivery | undefined;
  readonly #request: pb.Consume.$Properties & { readonly args: pb.Field.$Properties[] };
  readonly #closed = defer<Error | undefined>();
  readonly #startsAtEnd: boolean;
  /** Where the stream ended when the consumer began. Undefined if the queue is no stream. */
  #streamEnd: number | undefined;
  #isAgreed = false;
  #isEnded = false;
  #cancelling: Promise<void> | undefined;

  constructor(channel: ChannelCore, queue: string, options: ConsumeOptions) {
    assertKnown(options, ["autoAck", "prefetch", "exclusive", "priority", "streamOffset", "consumerTag", "arguments"]);
    this.channel = channel;
    this.queue = shortText("the queue's name", queue);
    this.consumerTag = shortText("consumerTag", options.consumerTag || randomName("leveret.ctag-"));
    this.#startsAtEnd = (options.streamOffset ?? options.arguments?.[STREAM_OFFSET] ?? "next") === "next";
    this.#request = {
      queue: this.queue,
      consumerTag: this.consumerTag,
      autoAck: Boolean(options.autoAck),
      exclusive: options.exclusive,
      prefetch: whole("prefetch", options.prefetch ?? channel.prefetch),
      args: encodeArguments(options.arguments, {
        "x-priority": options.priority,
        [STREAM_OFFSET]: options.streamOffset,
      }),
    };
  }

  get closed(): Promise<Error | undefined> {
    return this.#closed.promise;
  }

  get readsStream(): boolean {
    return this.#streamEnd !== undefined;
  }

  protected abstract take(delivery: Delivery): void;
  /** No more messages are wanted, though some may still be on their way. */
  protected abstract stopTaking(reason: Error | undefined): void;

  async start(): Promise<this> {
    const { subscriptions, connection } = this.channel;
    if (subscriptions.has(this.consumerTag)) throw new TypeError(`the consumer tag '${this.consumerTag}' is in use`);
    subscriptions.set(this.consumerTag, this);
    try {
      await this.channel.call(FrameType.CONSUME, this.#request, ({ streamEnd }) => {
        this.#isAgreed = true;
        this.#streamEnd = streamEnd === null ? undefined : toNumber(streamEnd);
        if (!this.#isEnded) connection.topology.countConsumer(this.queue, 1);
      });
      return this;
    } catch (error) {
      this.end(undefined);
      throw error;
    }
  }

  deliver(delivery: Delivery, tenure: Tenure, tag: number): void {
    if (this.#request.autoAck) this.take(delivery);
    else if (!tenure.isOver) {
      delivery.awaitSettling(tenure, tag);
      this.take(delivery);
    }
  }

  restore(link: Link): void {
    if (!this.#isAgreed || this.#cancelling) return;
    const request = { ...this.#request, channelId: this.channel.id, args: this.#argumentsToResume() };
    const attempt = async (): Promise<unknown> =>
      this.#isEnded || this.#cancelling || link.request(FrameType.CONSUME, request);
    (request.exclusive ? link.outwaitLock(Code.accessRefused, attempt) : attempt()).catch((error) => {
      if (error instanceof BrokerError) this.#fail(error);
    });
  }

  cancel(): Promise<void> {
    this.#cancelling ??= this.#cancel();
    return this.#cancelling;
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.cancel();
  }

  onCancelled(): void {
    this.channel.connection.topology.removeQueue(this.queue);
    this.#fail(new ConsumerCancelledError(`the consumer has ended, because queue '${this.queue}' was deleted`));
  }

  end(reason: Error | undefined): void {
    if (this.#isEnded) return;
    this.#isEnded = true;
    this.channel.subscriptions.delete(this.consumerTag);
    if (this.#isAgreed) this.channel.connection.topology.countConsumer(this.queue, -1);
    this.stopTaking(reason);
    this.#closed.resolve(reason);
  }

  /** For a reason that no loop is there to be thrown into. */
  protected report(reason: Error): void {
    this.channel.connection.report(reason);
  }

  #fail(reason: Error): void {
    if (this.#isEnded || this.#cancelling) return;
    this.end(reason);
    this.report(reason);
  }

  async #cancel(): Promise<void> {
    // Without a link the broker has no such consumer, and if the request fails, that is because it has lost it.
    const isAtBroker = !this.#isEnded && (this.channel.connection.trunk.link !== undefined || !this.#isAgreed);
    const cancelled = isAtBroker && this.channel.callEvenIfFull(FrameType.CANCEL, { consumerTag: this.consumerTag });
    this.stopTaking(undefined);
    if (cancelled) await cancelled.catch(() => {});
    this.end(undefined);
  }

  #argumentsToResume(): pb.Field.$Properties[] {
    const { args } = this.#request;
    if (!this.readsStream || (this.lastHandedOver === undefined && !this.#startsAtEnd)) return args;
    const offset = this.lastHandedOver ? Number(this.lastHandedOver.headers[STREAM_OFFSET]) + 1 : this.#streamEnd;
    return [...args.filter(({ name }) => name !== STREAM_OFFSET), ...encodeArguments({ [STREAM_OFFSET]: offset })];
  }
}
