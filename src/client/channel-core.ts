import { Code } from "../protocols/native/wire/codes.ts";
import {
  encodeFrame,
  type Fields,
  type Frame,
  FrameType,
  type KnownType,
  type pb,
} from "../protocols/native/wire/frames.ts";
import { toNumber } from "../protocols/native/wire/integers.ts";
import { FIELDS_MAX_BYTES } from "../protocols/native/wire/limits.ts";
import { CALL_OVERHEAD_BYTES } from "./call.ts";
import { assertOptions } from "./checks.ts";
import type { ConnectionCore } from "./connection-core.ts";
import { Delivery, Tenure } from "./delivery.ts";
import { Emitter } from "./emitter.ts";
import { BrokerError, brokerError, ClosedError, preconditionFailed } from "./errors.ts";
import { Lane } from "./lane.ts";
import type { Link } from "./link.ts";
import type { Body, Message, PublishOptions } from "./message.ts";
import type { Settlement } from "./settle-batch.ts";
import type { Subscription } from "./subscription.ts";
import { Transactions } from "./transactions.ts";
import { waitAtMost } from "./waiting.ts";

const DEFAULT_PREFETCH = 256;

/** Done twice, these could destroy messages or take one more. */
const UNREPEATABLE: readonly KnownType[] = [
  FrameType.EXCHANGE_DELETE,
  FrameType.QUEUE_DELETE,
  FrameType.QUEUE_PURGE,
  FrameType.GET,
  FrameType.SETTLE,
  FrameType.RECOVER,
  FrameType.CANCEL,
];

interface CoreEvents {
  return: [message: Message];
  /** The broker's side of the channel is gone, for now or for good. */
  interrupt: [error: Error];
}

/** A channel's state, which outlives the links that it is opened on. */
export class ChannelCore {
  readonly id: number;
  readonly connection: ConnectionCore;
  readonly events = new Emitter<CoreEvents>();
  readonly subscriptions = new Map<string, Subscription>();
  /** What the broker has agreed to, and is asked again after a reconnect. */
  readonly agreed = { isOpen: false, isTransactional: false, sharedPrefetch: 0 };
  readonly transactions = new Transactions(this);
  /** For consumers that do not set their own. */
  prefetch = DEFAULT_PREFETCH;
  tenure = new Tenure(this);
  /** Set once `close` is called. */
  closedError: Error | undefined;
  readonly #lane: Lane;
  #recoveries = 0;
  #closing: Promise<void> | undefined;
  #isEnded = false;

  constructor(connection: ConnectionCore, id: number) {
    this.connection = connection;
    this.id = id;
    this.#lane = new Lane(connection.trunk, id);
  }

  assertUsable(): void {
    if (this.closedError) throw this.closedError;
    this.connection.trunk.budget.assertRoom();
  }

  /** `onOk` runs before any later frame is handled, which a promise's callback would not. It may throw. */
  call<Type extends KnownType>(
    type: Type,
    fields: Fields<Type>,
    onOk?: (response: pb.Response) => void,
  ): Promise<pb.Response> {
    this.assertUsable();
    return this.callEvenIfFull(type, fields, onOk);
  }

  /** For requests that wind things down, which must get through while the channel closes or its buffer is full. */
  callEvenIfFull<Type extends KnownType>(
    type: Type,
    fields: Fields<Type>,
    onOk?: (response: pb.Response) => void,
    requestId = this.connection.nextRequestId(),
  ): Promise<pb.Response> {
    return new Promise((resolve, reject) => {
      if (this.#isEnded) throw this.closedError;
      const frame = encodeFrame(type, fields, { requestId, channelId: this.id });
      if (frame.length > FIELDS_MAX_BYTES)
        throw new RangeError(`a request must have at most ${FIELDS_MAX_BYTES} bytes`);
      this.#lane.call({
        requestId,
        pieces: [frame],
        bytes: frame.length + CALL_OVERHEAD_BYTES,
        publishBytes: 0,
        isRepeatable: !UNREPEATABLE.includes(type),
        onResponse(response) {
          if (!response.ok) return reject(brokerError(response.error));
          onOk?.(response);
          resolve(response);
        },
        fail: reject,
      });
    });
  }

  publish(exchange: string, routingKey: string, body: Body, options: PublishOptions): Promise<void> {
    const transaction = this.transactions.current;
    try {
      this.assertUsable();
      assertOptions(options);
      const bytes = this.connection.encoder.bytesOf(body);
      const max = this.connection.maxMessageBytes;
      if (bytes.length > max) {
        throw preconditionFailed(`message size ${bytes.length} is larger than configured max size ${max}`);
      }
      if (transaction) transaction.hasWork = true;
      return this.#lane.publish(exchange, routingKey, bytes, options);
    } catch (error) {
      if (transaction) transaction.failure ??= error as Error;
      return Promise.reject(error);
    }
  }

  settle(message: Message, settlement: Settlement): void {
    if (!(message instanceof Delivery)) throw new TypeError("give the message itself, as it was received");
    const { tenure, tag } = message;
    if (tenure === undefined) throw new TypeError("the message was acknowledged automatically");
    if (tenure.owner !== this) throw new TypeError("the message came from another channel");
    if (message.isSettled) throw new TypeError("the message is already settled");
    this.transactions.current?.noteSettling(message, tenure);
    message.isSettled = true;
    if (settlement.multiple) tenure.settledUpTo = tag;
    if (!tenure.isOver) this.#lane.settle(tag, settlement);
  }

  async recover(): Promise<void> {
    this.assertUsable();
    this.#recoveries++;
    this.tenure.isOver = true;
    const finish = (): void => {
      this.#recoveries--;
      this.#renewTenure();
    };
    await this.callEvenIfFull(FrameType.RECOVER, {}, finish).catch((error) => {
      finish();
      throw error;
    });
  }

  onFrame({ type, payload }: Frame): void {
    if (type === FrameType.DELIVER) this.#deliver(payload);
    else if (type === FrameType.RESPONSE) {
      if (payload.requestId !== 0) this.#lane.onResponse(payload);
      else if (payload.error?.code !== Code.channelError) this.connection.report(brokerError(payload.error));
    } else if (type === FrameType.RETURN) {
      this.transactions.onReturn(payload.requestId);
      this.events.emit("return", Delivery.of(payload.content));
    } else if (type === FrameType.CANCELLED) this.subscriptions.get(payload.consumerTag)?.onCancelled();
    else if (type === FrameType.CLOSED) this.#reopen(brokerError(payload.error));
  }

  onLinkLost(error: Error, isOwnFault: boolean): void {
    this.#interrupt(error);
    // What made the broker hang up would do so again.
    this.#lane.recall(error, (call, wasSent) => !wasSent || (call.isRepeatable && !isOwnFault));
  }

  giveUpWaiting(error: Error): void {
    this.#interrupt(error);
    this.#lane.recall(error, () => false);
    // Even if its `txSelect` was among those, the caller's next publishes are meant for a transaction.
    this.agreed.isTransactional = this.transactions.current !== undefined;
  }

  /** All is sent at once, so it comes before whatever waits in the lane. */
  restore(link: Link): void {
    const { isOpen, isTransactional, sharedPrefetch } = this.agreed;
    if (!isOpen) return;
    const channelId = this.id;
    const requests = [link.request(FrameType.CHANNEL_OPEN, { channelId })];
    if (isTransactional) requests.push(link.request(FrameType.TX_SELECT, { channelId }));
    if (sharedPrefetch > 0)
      requests.push(link.request(FrameType.QOS, { channelId, prefetch: sharedPrefetch, shared: true }));
    Promise.all(requests).catch((cause) => {
      if (!(cause instanceof BrokerError)) return;
      this.end(new ClosedError(`the channel could not be opened again: ${cause.message}`, { cause }), true);
      this.connection.report(cause);
    });
    for (const subscription of this.subscriptions.values()) subscription.restore(link);
  }

  close(): Promise<void> {
    this.#closing ??= this.#close();
    return this.#closing;
  }

  end(error: Error, isFailure: boolean): void {
    if (this.#isEnded) return;
    this.#isEnded = true;
    this.closedError = error;
    this.tenure.isOver = true;
    this.connection.channels.delete(this.id);
    this.#lane.recall(error, () => false);
    for (const subscription of this.subscriptions.values()) subscription.end(isFailure ? error : undefined);
    this.events.emit("interrupt", error);
  }

  async #close(): Promise<void> {
    if (this.#isEnded) return;
    const { trunk, settings } = this.connection;
    const deadlineMs = performance.now() + settings.closeTimeoutMs;
    this.closedError = new ClosedError("the channel is closed");
    for (const subscription of this.subscriptions.values()) void subscription.cancel();
    await waitAtMost(settings.closeTimeoutMs, this.#lane.whenIdle());
    this.#lane.seal();
    this.#lane.pump();
    this.end(this.closedError, false);
    await waitAtMost(
      Math.max(0, deadlineMs - performance.now()),
      trunk.link?.request(FrameType.CHANNEL_CLOSE, { channelId: this.id }),
    );
  }

  /** Until a recover is answered, whatever arrives was sent before it, and is back in its queue. */
  #renewTenure(): void {
    this.tenure.isOver = true;
    this.tenure = new Tenure(this);
    this.tenure.isOver = this.#recoveries > 0 || this.#isEnded;
  }

  #interrupt(error: Error): void {
    this.#renewTenure();
    this.#lane.dropSettles();
    const transaction = this.transactions.current;
    if (transaction) {
      // The broker has forgotten the first part of the transaction, so the rest must not be committed without it.
      if (transaction.hasWork) transaction.failure ??= error;
      this.#lane.recall(error, ({ requestId }) => requestId === this.transactions.selectRequestId);
    }
    this.events.emit("interrupt", error);
  }

  #reopen(reason: BrokerError): void {
    this.#interrupt(reason);
    this.restore(this.connection.trunk.link as Link);
    this.connection.report(reason);
  }

  #deliver(batch: pb.Deliver): void {
    const { addresses, properties, addressIndexes, propertiesIndexes, bodySizes, bodies, consumerIndexes } = batch;
    const subscriptions = batch.consumerTags.map((tag) => this.subscriptions.get(tag));
    const { tenure } = this;
    const firstTag = toNumber(batch.firstTag);
    for (let i = 0, at = 0; i < bodySizes.length; i++) {
      const address = addresses[addressIndexes[i] as number] as pb.Address;
      const end = at + (bodySizes[i] as number);
      const delivery = new Delivery(
        address,
        properties[propertiesIndexes[i] as number] as pb.Properties,
        bodies,
        at,
        end,
      );
      delivery.redelivered = batch.redelivered[i] as boolean;
      at = end;
      subscriptions[consumerIndexes[i] as number]?.deliver(delivery, tenure, firstTag + i);
    }
  }
}
