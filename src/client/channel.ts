import { FrameType, type pb } from "../protocols/native/wire/frames.ts";
import { toNumber } from "../protocols/native/wire/integers.ts";
import type { ChannelCore } from "./channel-core.ts";
import { assertKnown, assertOptions, shortText, whole } from "./checks.ts";
import type {
  ConsumeOptions,
  Consumer,
  Handler,
  HandlerOptions,
  MessageStream,
  Worker,
  WorkOptions,
} from "./consume-options.ts";
import {
  type ExchangeOptions,
  type ExchangeType,
  encodeArguments,
  exchangeDeclaration,
  type QueueOptions,
  type QueueStatus,
  queueDeclaration,
} from "./declare-options.ts";
import { Delivery } from "./delivery.ts";
import { HandlerSubscription } from "./handler-subscription.ts";
import { Inbox } from "./inbox.ts";
import type { Body, Message, PublishOptions } from "./message.ts";
import { Requester, type RequestOptions } from "./requester.ts";
import { ACK, DISCARD, FAILED, RETURNED, type Settlement } from "./settle-batch.ts";
import type { Binding, TopologyRecord } from "./topology-record.ts";
import type { Table } from "./values.ts";
import { startWorker } from "./worker.ts";

const NO_OPTIONS = {};

/** An empty name would mean the queue that was declared last, which is another one after a reconnect. */
function queueName(name: string): string {
  if (name === "") throw new TypeError("the queue's name is empty: use the one that queueDeclare resolved to");
  return shortText("the queue's name", name);
}

function bindingOf(
  destination: string,
  toExchange: boolean,
  source: string,
  routingKey: string,
  args?: Table,
): Binding {
  return {
    source: shortText("the exchange's name", source),
    destination: toExchange ? shortText("the exchange's name", destination) : queueName(destination),
    toExchange,
    routingKey: shortText("the routing key", routingKey),
    args: encodeArguments(args),
  };
}

function upTo(settlement: Settlement, multiple: boolean | undefined): Settlement {
  return multiple ? { ...settlement, multiple } : settlement;
}

/**
 * Calls on a channel take effect in the order they are made, so there is no need to await one before making the next.
 * One that fails leaves the channel open.
 */
export class Channel implements AsyncDisposable {
  readonly #core: ChannelCore;
  readonly #topology: TopologyRecord;
  #requester: Requester | undefined;

  /** @internal */
  constructor(core: ChannelCore) {
    this.#core = core;
    this.#topology = core.connection.topology;
  }

  /**
   * Makes an exchange, unless the same one exists.
   * @example await channel.exchangeDeclare("events", "topic");
   */
  async exchangeDeclare(name: string, type: ExchangeType = "direct", options: ExchangeOptions = {}): Promise<void> {
    const exchange = exchangeDeclaration(name, type, options);
    await this.#core.call(FrameType.EXCHANGE_DECLARE, exchange, () => this.#topology.addExchange(exchange));
  }

  /** With `ifUnused`, it is refused while the exchange has bindings. */
  async exchangeDelete(name: string, options: { readonly ifUnused?: boolean | undefined } = {}): Promise<void> {
    assertKnown(options, ["ifUnused"]);
    const request = { ...options, name: shortText("the exchange's name", name) };
    await this.#core.call(FrameType.EXCHANGE_DELETE, request, () => this.#topology.removeExchange(request.name));
  }

  /** Has `source` pass matching messages on to the exchange `destination`. */
  async exchangeBind(destination: string, source: string, routingKey = "", args?: Table): Promise<void> {
    await this.#bind(bindingOf(destination, true, source, routingKey, args));
  }

  async exchangeUnbind(destination: string, source: string, routingKey = "", args?: Table): Promise<void> {
    await this.#unbind(bindingOf(destination, true, source, routingKey, args));
  }

  /**
   * Makes a queue, unless the same one exists. Without a name, it gets a random one and is exclusive.
   * @example await channel.queueDeclare("jobs", { retry: { minMs: 1000 }, deliveryLimit: 5, deadLetter: { exchange: "dead" } });
   * @example const { name } = await channel.queueDeclare();
   */
  async queueDeclare(name = "", options: QueueOptions = {}): Promise<QueueStatus> {
    const queue = queueDeclaration(name, options);
    const response = await this.#core.call(FrameType.QUEUE_DECLARE, queue, () => this.#topology.addQueue(queue));
    const status = response.queue as pb.QueueStatus;
    return { name: status.name, messageCount: toNumber(status.messageCount), consumerCount: status.consumerCount };
  }

  /** Resolves to how many messages it held. */
  async queueDelete(
    name: string,
    options: { readonly ifUnused?: boolean | undefined; readonly ifEmpty?: boolean | undefined } = {},
  ): Promise<number> {
    assertKnown(options, ["ifUnused", "ifEmpty"]);
    const request = { ...options, name: queueName(name) };
    const response = await this.#core.call(FrameType.QUEUE_DELETE, request, () =>
      this.#topology.removeQueue(request.name),
    );
    return toNumber(response.messageCount);
  }

  /** @example await channel.queueBind("audit", "events", "order.#"); */
  async queueBind(queue: string, exchange: string, routingKey = "", args?: Table): Promise<void> {
    await this.#bind(bindingOf(queue, false, exchange, routingKey, args));
  }

  async queueUnbind(queue: string, exchange: string, routingKey = "", args?: Table): Promise<void> {
    await this.#unbind(bindingOf(queue, false, exchange, routingKey, args));
  }

  /** Removes the messages that are not out with a consumer, and resolves to how many there were. */
  async queuePurge(name: string): Promise<number> {
    return toNumber((await this.#core.call(FrameType.QUEUE_PURGE, { name: queueName(name) })).messageCount);
  }

  /** Limits the unsettled messages of each consumer started later, or with `global`, of the whole channel. 0 for no limit. */
  async basicQos(prefetch: number, options: { readonly global?: boolean | undefined } = {}): Promise<void> {
    assertKnown(options, ["global"]);
    const core = this.#core;
    const request = { prefetch: whole("prefetch", prefetch), shared: options.global };
    if (!request.shared) core.prefetch = prefetch;
    await core.call(FrameType.QOS, request, () => {
      core.agreed.sharedPrefetch = request.shared ? prefetch : 0;
    });
  }

  /**
   * Resolves once the broker has the message safe: on disk, if it is persistent and its queue durable. If the connection
   * breaks before that, it is sent again, so it may arrive twice. In a transaction, only `txCommit` makes it safe.
   * @example await channel.basicPublish("", "jobs", JSON.stringify(job)); // The exchange "" routes by queue name.
   * @example await Promise.all(orders.map((order) => channel.basicPublish("events", "order.placed", order)));
   */
  basicPublish(exchange: string, routingKey: string, body: Body, options: PublishOptions = NO_OPTIONS): Promise<void> {
    return this.#core.publish(exchange, routingKey, body, options);
  }

  /**
   * Resolves once the connection has room for more publishes. It paces a loop that does not await each one.
   * @example
   * for await (const line of lines) {
   *   await channel.ready();
   *   channel.basicPublish("", "lines", line).catch(onFailure);
   * }
   */
  async ready(): Promise<void> {
    const room = this.#core.connection.trunk.budget.whenRoomy();
    if (room) await room;
    if (this.#core.closedError) throw this.#core.closedError;
  }

  /**
   * Calls the handler with each message, without waiting for the call before. The handler must settle the message. If
   * it throws first, the error is reported and the message comes again after a while.
   * @example
   * await channel.basicConsume("jobs", (message) => {
   *   run(message.json());
   *   channel.basicAck(message);
   * });
   */
  basicConsume(queue: string, handler: Handler, options?: HandlerOptions): Promise<Consumer>;
  /**
   * Starts a consumer to read with `for await`.
   * @example
   * for await (const message of await channel.basicConsume("jobs")) {
   *   await run(message.json());
   *   channel.basicAck(message);
   * }
   */
  basicConsume(queue: string, options?: ConsumeOptions): Promise<MessageStream>;
  async basicConsume(
    queue: string,
    second?: Handler | ConsumeOptions,
    options: HandlerOptions = {},
  ): Promise<Consumer> {
    const name = queueName(queue);
    assertOptions(typeof second === "function" ? options : (second ?? options));
    if (typeof second === "function") return new HandlerSubscription(this.#core, name, second, options).start();
    return new Inbox(this.#core, name, second ?? options).start();
  }

  /** The same as the consumer's own `cancel`. */
  async basicCancel(consumer: Consumer | string): Promise<void> {
    await (typeof consumer === "string" ? this.#core.subscriptions.get(consumer) : consumer)?.cancel();
  }

  /** Fetches one message, or undefined if the queue is empty. Settle it, unless `autoAck` is set. */
  async basicGet(
    queue: string,
    options: { readonly autoAck?: boolean | undefined } = {},
  ): Promise<Message | undefined> {
    assertKnown(options, ["autoAck"]);
    let delivery: Delivery | undefined;
    await this.#core.call(FrameType.GET, { queue: queueName(queue), autoAck: options.autoAck }, ({ fetched }) => {
      if (!fetched) return;
      const { content, redelivered, deliveryTag } = fetched as pb.Fetched;
      delivery = Delivery.of(content);
      delivery.redelivered = redelivered;
      if (!options.autoAck) delivery.awaitSettling(this.#core.tenure, toNumber(deliveryTag));
    });
    return delivery;
  }

  /**
   * Says that the message is dealt with, and with `multiple`, every earlier one on this channel too. It does nothing for a
   * message from before a reconnect, which is already back in its queue. It throws for one that is already settled.
   */
  basicAck(message: Message, options?: { readonly multiple?: boolean | undefined }): void {
    if (options !== undefined) assertKnown(options, ["multiple"]);
    this.#core.settle(message, upTo(ACK, options?.multiple));
  }

  /** Gives the message back. With `requeue: false` it is dead-lettered, or dropped if its queue has nowhere to send it. */
  basicNack(
    message: Message,
    options: { readonly requeue?: boolean | undefined; readonly multiple?: boolean | undefined } = NO_OPTIONS,
  ): void {
    assertKnown(options, ["requeue", "multiple"]);
    this.#core.settle(message, upTo(options.requeue === false ? DISCARD : RETURNED, options.multiple));
  }

  /** Like `basicNack`, but a queue that retries only failed messages counts this as a failure. */
  basicReject(message: Message, options: { readonly requeue?: boolean | undefined } = NO_OPTIONS): void {
    assertKnown(options, ["requeue"]);
    this.#core.settle(message, options.requeue === false ? DISCARD : FAILED);
  }

  /** Gives back every unsettled message of this channel. */
  basicRecover(): Promise<void> {
    return this.#core.recover();
  }

  /** From now on, publishes and settlements on this channel take effect only at `txCommit`, all together. */
  txSelect(): Promise<void> {
    return this.#core.transactions.select();
  }

  /**
   * Resolves once the transaction is on disk. If a part of it has failed, or was lost with the connection, it is rolled
   * back and this rejects. After an `UnroutableError`, all the rest is committed.
   */
  txCommit(): Promise<void> {
    return this.#core.transactions.commit();
  }

  /** Drops the transaction's publishes. The messages that it settled are unsettled again, and not requeued. */
  txRollback(): Promise<void> {
    return this.#core.transactions.rollback();
  }

  /**
   * Handles a queue's messages. Each is acked when the handler resolves. When it throws, the error is reported, and the
   * message waits in the broker for its next attempt while others go on.
   * @example
   * const worker = await channel.work("jobs", async (message) => run(message.json()), { concurrency: 8 });
   * process.once("SIGTERM", () => worker.stop());
   */
  async work(queue: string, handler: Handler, options: WorkOptions = {}): Promise<Worker> {
    return startWorker(this.#core, queueName(queue), handler, options);
  }

  /**
   * Publishes a message, and resolves to the reply.
   * @example const reply = await channel.request("", "prices", "EUR", { timeoutMs: 2000 });
   */
  request(exchange: string, routingKey: string, body: Body, options: RequestOptions = {}): Promise<Message> {
    this.#requester ??= new Requester(this.#core);
    return this.#requester.request(exchange, routingKey, body, options);
  }

  /**
   * Answers a request, from a client of either protocol. It is no error if the requester has gone.
   * @example await channel.work("prices", (request) => channel.reply(request, priceOf(request.text())));
   */
  async reply(request: Message, body: Body, options?: Omit<PublishOptions, "correlationId">): Promise<void> {
    const { replyTo, correlationId } = request.properties;
    if (!replyTo) throw new TypeError("the message has no replyTo, so there is nowhere to send a reply");
    await this.basicPublish("", replyTo, body, { mandatory: false, ...options, correlationId });
  }

  /** `return` is a mandatory message that reached no queue. Returns a function that removes the listener. */
  on(event: "return", listener: (message: Message) => void): () => void {
    return this.#core.events.on(event, listener);
  }

  /** Cancels its consumers, waits for the answers to earlier calls, and gives back unsettled messages. It never rejects. */
  close(): Promise<void> {
    return this.#core.close();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  #bind(binding: Binding): Promise<unknown> {
    return this.#core.call(FrameType.BIND, binding, () => this.#topology.addBinding(binding));
  }

  #unbind(binding: Binding): Promise<unknown> {
    return this.#core.call(FrameType.UNBIND, binding, () => this.#topology.removeBinding(binding));
  }
}
