import { type ByteString, toText } from "../../message/block.ts";
import { AmqpError, preconditionFailed } from "../../message/errors.ts";
import { EMPTY_TABLE, type FieldTable } from "../../message/field-value.ts";
import type { Message } from "../../message/message.ts";
import { DIRECT_REPLY_QUEUE } from "../../message/properties.ts";
import { Arguments } from "../arguments.ts";
import { Consumer, type Receiver } from "../queue/consumer.ts";
import type { Queue } from "../queue/queue.ts";
import { Outcome } from "../routing/target.ts";
import type { Services } from "../services.ts";
import type { Session } from "../session.ts";
import { Counter, count, newTraffic } from "../stats/traffic.ts";
import { type ConfirmSink, Confirms } from "./confirms.ts";
import { Deliveries, type Outlet, type Verdict } from "./deliveries.ts";
import { generateName, generateReplyName } from "./names.ts";
import { Publisher, type ReturnSink } from "./publisher.ts";
import { Topology } from "./topology.ts";
import { Transaction } from "./transaction.ts";
import type { Delivery } from "./unacked.ts";

/** How a channel reaches its client. A protocol implements it. */
export interface ChannelSink extends Outlet, ConfirmSink, ReturnSink {}

export interface ConsumeRequest {
  readonly queue: string;
  /** Empty to have one made. */
  readonly tag: ByteString;
  readonly autoAck: boolean;
  readonly exclusive: boolean;
  readonly arguments: FieldTable;
  /** Default: what `setPrefetch` last set. */
  readonly prefetch?: number | undefined;
}

export interface Fetched {
  readonly deliveryTag: number;
  readonly redelivered: boolean;
  readonly message: Message;
  readonly remaining: number;
}

export interface ChannelStatus {
  readonly prefetch: number;
  readonly sharedPrefetch: number;
  readonly unacked: number;
  /** Undefined unless it is in confirm mode. */
  readonly unconfirmed: number | undefined;
  readonly transaction: Transaction | undefined;
}

/** What a channel means, for every protocol. Methods throw an `AmqpError` to refuse. */
export class Channel {
  readonly topology: Topology;
  readonly session: Session;
  readonly traffic = newTraffic();
  readonly #services: Services;
  readonly #sink: ChannelSink;
  readonly #publisher: Publisher;
  readonly #deliveries: Deliveries;
  #confirms: Confirms | undefined;
  #transaction: Transaction | undefined;
  #prefetch = 0;
  #isClosed = false;

  constructor(session: Session, sink: ChannelSink) {
    this.session = session;
    this.#services = session.vhost.services;
    this.#sink = sink;
    this.topology = new Topology(session);
    this.#publisher = new Publisher(session, this.traffic, {
      returned: (message) => {
        this.#confirms?.flush();
        sink.returned(message);
      },
    });
    this.#deliveries = new Deliveries(this, sink);
  }

  get id(): number {
    return this.#sink.channelId;
  }

  get consumers(): ReadonlyMap<ByteString, Consumer> {
    return this.#deliveries.consumers;
  }

  status(): ChannelStatus {
    return {
      prefetch: this.#prefetch,
      sharedPrefetch: this.#deliveries.sharedPrefetch,
      unacked: this.#deliveries.unackedCount,
      unconfirmed: this.#confirms?.unansweredCount,
      transaction: this.#transaction,
    };
  }

  /** Returns an `Outcome`, which in a transaction is `unrouted` because nothing has happened yet. */
  publish(published: Message, mandatory: boolean): number {
    const message = this.#publisher.check(published);
    const route = this.#publisher.route(message);
    const targets = this.session.vhost.postman.targetsOf(route, message);
    if (this.#transaction !== undefined) {
      this.#transaction.addPublish(message, route.exchange, targets, mandatory);
      return Outcome.unrouted;
    }
    const outcome = this.#publisher.deliver(message, route.exchange, targets, mandatory);
    this.#confirms?.record(outcome);
    return outcome;
  }

  /** Nothing is delivered before this returns, so the caller can announce the consumer first. */
  consume(request: ConsumeRequest, receiverFor: (tag: ByteString) => Receiver): ByteString {
    const deliveries = this.#deliveries;
    const tag = request.tag || generateName("amq.ctag-");
    if (deliveries.consumers.has(tag))
      throw new AmqpError("NOT_ALLOWED", `attempt to reuse consumer tag '${toText(tag)}'`);
    const limit = this.#services.limits.consumersPerChannel;
    if (deliveries.consumers.size >= limit) {
      throw new AmqpError("NOT_ALLOWED", `reached maximum (${limit}) of consumers per channel`);
    }
    const isReply = request.queue === DIRECT_REPLY_QUEUE;
    const queue = isReply ? this.#openReplyQueue(request) : this.topology.queue(request.queue);
    const options = { ...request, tag, prefetch: request.prefetch ?? this.#prefetch, isGet: false };
    const consumer = new Consumer(queue, deliveries, receiverFor(tag), options);
    try {
      queue.addConsumer(consumer, new Arguments(request.arguments, queue.label));
    } catch (error) {
      if (isReply) this.session.vhost.removeQueue(queue);
      throw error;
    }
    if (isReply) this.#publisher.replyQueueName = queue.name;
    deliveries.consumers.set(tag, consumer);
    return tag;
  }

  cancel(tag: ByteString): void {
    const consumer = this.#deliveries.consumers.get(tag);
    if (consumer === undefined) return;
    if (consumer.queue.name === this.#publisher.replyQueueName) this.#publisher.replyQueueName = undefined;
    this.#deliveries.cancel(consumer);
  }

  /**
   * Calls `reply` with the next message, or with undefined if there is none. If the message must first be read from
   * disk, returns a promise that settles after the reply.
   */
  get(queueName: string, autoAck: boolean, reply: (fetched?: Fetched) => void): Promise<void> | undefined {
    if (this.#isClosed) return undefined;
    const queue = this.topology.queue(queueName);
    if (!autoAck && this.#deliveries.isFull) {
      throw preconditionFailed(
        `reached maximum (${this.#services.limits.unackedPerChannel}) of unacknowledged messages`,
      );
    }
    const receiver: Receiver = {
      deliver: (deliveryTag, redelivered, message) =>
        reply({ deliveryTag, redelivered, message, remaining: queue.readyCount }),
      cancelled() {},
    };
    const options = { tag: "", autoAck, exclusive: false, prefetch: 0, isGet: true };
    const found = queue.get(new Consumer(queue, this.#deliveries, receiver, options));
    if (found instanceof Promise) return found.then(() => this.get(queueName, autoAck, reply));
    if (found) return undefined;
    this.#deliveries.tally(queue, Counter.get_empty);
    reply();
    return undefined;
  }

  /** With `multiple`, every delivery up to the tag, and for tag 0 all of them. */
  answer(deliveryTag: number, multiple: boolean, verdict: Verdict): void {
    if (this.#transaction === undefined) {
      this.#deliveries.answer(deliveryTag, multiple, verdict);
      return;
    }
    const deliveries: Delivery[] = [];
    this.#deliveries.answer(deliveryTag, multiple, verdict, deliveries);
    if (deliveries.length > 0) this.#transaction.answers.push({ verdict, deliveries });
  }

  recover(): void {
    this.#deliveries.answer(0, true, "returned");
  }

  /** A limit that is not shared applies to consumers started later and, as in RabbitMQ, lifts a shared one. */
  setPrefetch(count: number, shared: boolean): void {
    if (!shared) this.#prefetch = count;
    this.#deliveries.sharedPrefetch = shared ? count : 0;
    this.resume();
  }

  /** The sink is no longer congested. */
  resume(): void {
    this.#deliveries.resume();
  }

  enableConfirms(): void {
    if (this.#transaction) throw preconditionFailed("cannot switch from tx to confirm mode");
    this.#confirms ??= new Confirms(this.#services, this.#sink, (accepted) => {
      count(this.traffic, Counter.confirm, accepted);
      count(this.session.vhost.traffic, Counter.confirm, accepted);
    });
  }

  enableTransactions(): void {
    if (this.#confirms) throw preconditionFailed("cannot switch from confirm to tx mode");
    this.#transaction ??= new Transaction(this.#services.limits.transactionBytes);
  }

  /** A publish or an answer has failed on a channel that stays open. The rest must not be committed without it. */
  spoilTransaction(): void {
    if (this.#transaction) this.#transaction.isSpoiled = true;
  }

  /** It all happens in this one call, which is what makes it atomic. Answer the client once the store has synced. */
  commit(): void {
    const transaction = this.#openTransaction();
    if (transaction.isSpoiled) {
      this.rollback();
      throw preconditionFailed("the transaction was rolled back, because a part of it had failed");
    }
    const { publishes, answers } = transaction;
    transaction.reset();
    const nowMs = this.#services.clock.nowMs();
    let outcomes = 0;
    for (const { message, exchange, targets, mandatory } of publishes) {
      message.publishedMs = nowMs; // A time to live counts from the commit.
      outcomes |= this.#publisher.deliver(message, exchange, targets, mandatory);
    }
    if (outcomes & Outcome.refused) {
      // What these deliveries led to was not all kept, so they must come again.
      this.#deliveries.restore(answers.flatMap(({ deliveries }) => deliveries));
      throw preconditionFailed("partial tx completion");
    }
    for (const { verdict, deliveries } of answers) {
      for (const { consumer, seq } of deliveries) this.#deliveries.settle(consumer, seq, verdict);
    }
  }

  rollback(): void {
    const transaction = this.#openTransaction();
    this.#deliveries.restore(transaction.answers.flatMap(({ deliveries }) => deliveries));
    transaction.reset();
  }

  /** Closes the channel if a consumer of its, or a publish that awaits a commit, is no longer allowed. */
  reauthorize(): void {
    const { rights } = this.session;
    try {
      for (const { queue } of this.#deliveries.consumers.values()) {
        if (queue.name === this.#publisher.replyQueueName) rights.assertMayEnter();
        else rights.assertMay("read", "queue", queue.name);
      }
      for (const { message } of this.#transaction?.publishes ?? []) this.#publisher.authorize(message);
    } catch (error) {
      if (!(error instanceof AmqpError)) throw error;
      this.#sink.fail(error);
    }
    this.#publisher.forgetRoute();
  }

  close(): void {
    if (this.#isClosed) return;
    this.#isClosed = true;
    this.session.channels.delete(this);
    this.#confirms?.close();
    if (this.#services.isStopping) return;
    if (this.#transaction) this.rollback();
    this.#deliveries.close();
  }

  #openTransaction(): Transaction {
    if (this.#transaction === undefined) throw preconditionFailed("channel is not transactional");
    return this.#transaction;
  }

  /** Direct reply-to is an ordinary queue that lives as long as its one consumer. */
  #openReplyQueue(request: ConsumeRequest): Queue {
    // As in RabbitMQ, no pattern need match: the queue is private, and whoever replies needs to write to amq.default.
    this.session.rights.assertMayEnter();
    if (!request.autoAck) throw preconditionFailed("reply consumer cannot acknowledge");
    if (this.#publisher.replyQueueName !== undefined) throw preconditionFailed("reply consumer already set");
    const name = generateReplyName();
    const declaration = { name, durable: false, exclusive: true, autoDelete: true, arguments: EMPTY_TABLE };
    return this.session.vhost.addQueue(declaration, this.session);
  }
}
