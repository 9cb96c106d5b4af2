import type { Broker } from "../../src/broker/broker.ts";
import type { Channel, ChannelSink } from "../../src/broker/channel/channel.ts";
import type { Verdict } from "../../src/broker/channel/deliveries.ts";
import type { Session } from "../../src/broker/session.ts";
import { AmqpError } from "../../src/message/errors.ts";
import type { Message } from "../../src/message/message.ts";
import { encodeLetter, idOf, type Letter, tableOf } from "./letters.ts";
import { InjectedError } from "./machine/disk.ts";
import type { Holder, Model } from "./model/model.ts";
import type { Handout, QueueModel, Reader } from "./model/queue.ts";
import { combined, type Result } from "./model/shelf.ts";
import type { WorkQueueModel } from "./model/work-queue.ts";

interface Subscriber extends Reader {
  readonly queue: QueueModel;
  unanswered: number;
}

interface Delivery {
  readonly handout: Handout;
  readonly subscriber: Subscriber;
  /** What an open transaction has said of it. */
  deferred?: Verdict;
}

/** A client's channel, with confirms or transactions. It tells the model all that it asks and is told. */
export class ClientChannel implements ChannelSink {
  readonly channelId = 1;
  isCongested = false;
  readonly channel: Channel;
  readonly isTransactional: boolean;
  readonly subscribers = new Map<string, Subscriber>();
  /** Requests and publishes that the broker has yet to answer. */
  awaitedCount = 0;
  readonly #broker: Broker;
  readonly #model: Model;
  readonly #deliveries = new Map<number, Delivery>();
  readonly #unconfirmed = new Map<number, Result>();
  readonly #returnedIds = new Set<number>();
  #uncommitted: [Letter, Holder[]][] = [];
  #publishCount = 0;
  #consumeCount = 0;

  constructor(broker: Broker, session: Session, model: Model, isTransactional: boolean) {
    this.#broker = broker;
    this.#model = model;
    this.isTransactional = isTransactional;
    this.channel = session.openChannel(this);
    if (isTransactional) this.channel.enableTransactions();
    else this.channel.enableConfirms();
  }

  get unansweredTags(): number[] {
    return [...this.#deliveries].filter(([, { deferred }]) => !deferred).map(([tag]) => tag);
  }

  get hasUncommittedKey(): boolean {
    return this.#uncommitted.some(([{ key }]) => key !== undefined);
  }

  publish(letter: Letter): void {
    const targets = this.#model.targetsOf(letter);
    this.#model.atomically(() => {
      this.channel.publish(encodeLetter(letter, this.#broker.clock.nowMs()), true);
      if (this.isTransactional) this.#uncommitted.push([letter, targets]);
      else this.#unconfirmed.set(++this.#publishCount, this.#account(letter, targets));
    });
  }

  consume(queue: QueueModel, autoAck: boolean, prefetch: number, fromOffset: number): void {
    const isReading = (): boolean => !this.isCongested;
    const subscriber = {
      queue,
      autoAck,
      nextOffset: fromOffset,
      unanswered: 0,
      get hasRoom() {
        return isReading() && (autoAck || prefetch === 0 || this.unanswered < prefetch);
      },
    };
    const tag = `consumer ${this.#consumeCount++}`;
    const args = tableOf({ "x-stream-offset": queue.spec.type === "stream" ? fromOffset : undefined });
    this.channel.setPrefetch(prefetch, false);
    this.channel.consume({ queue: queue.name, tag, autoAck, exclusive: false, arguments: args }, () => ({
      deliver: (...delivery) => {
        this.#model.report.check(subscriber.hasRoom && this.subscribers.has(tag), `${tag} had no room`);
        this.#receive(subscriber, ...delivery);
      },
      cancelled: () => this.#forget(tag),
    }));
    this.subscribers.set(tag, subscriber);
    queue.readers.add(subscriber);
  }

  cancel(tag: string): void {
    this.#forget(tag);
    this.channel.cancel(tag);
  }

  get(queue: WorkQueueModel, autoAck: boolean): void {
    const loading = this.channel.get(queue.name, autoAck, (fetched) => {
      // By the time a message has been read from disk, the name may be another queue's.
      const current = this.#model.queues.get(queue.name) as WorkQueueModel;
      const subscriber = { queue: current, autoAck, hasRoom: true, nextOffset: 0, unanswered: 0 };
      if (fetched) this.#receive(subscriber, fetched.deliveryTag, fetched.redelivered, fetched.message);
      else current.checkEmpty();
    });
    if (loading === undefined) return;
    this.awaitedCount++;
    // A broker that is stopping no longer waits out a read error.
    const isExplained = (error: unknown): boolean =>
      error instanceof InjectedError
        ? this.channel.session.vhost.services.isStopping
        : error instanceof AmqpError && queue.isDeleted;
    loading
      .catch((error) => this.#model.report.check(isExplained(error), `get: ${error.stack}`))
      .then(() => this.awaitedCount--)
      .catch(() => {});
  }

  answer(tag: number, multiple: boolean, verdict: Verdict): void {
    const tags = multiple ? this.unansweredTags.filter((each) => each <= tag) : [tag];
    for (const each of tags) this.#deliveries.get(each).deferred = verdict;
    const send = (): boolean => {
      this.channel.answer(tag, multiple, verdict);
      return true;
    };
    if (this.isTransactional) send();
    else this.#settleDeferred(send);
  }

  commit(): void {
    const publishes = this.#uncommitted;
    this.#uncommitted = [];
    const isWhole = this.#settleDeferred(() => {
      const isAccepted = this.#tryCommit();
      const { isRefused } = combined(publishes.map(([letter, targets]) => this.#account(letter, targets)));
      this.#model.report.check(isAccepted !== isRefused, "a commit's answer does not match what became of it");
      return isAccepted;
    });
    if (isWhole) this.promiseWhenSynced(this.#model.ledger.position);
  }

  rollback(): void {
    this.#uncommitted = [];
    for (const delivery of this.#deliveries.values()) delivery.deferred = undefined;
    this.channel.rollback();
  }

  close(): void {
    for (const tag of this.subscribers.keys()) this.#forget(tag);
    for (const delivery of this.#deliveries.values()) delivery.deferred = "failed";
    this.#settleDeferred(() => {
      this.channel.close();
      return true;
    });
  }

  /** What a protocol does before it sends a reply that vouches for something. */
  promiseWhenSynced(position: number): void {
    this.awaitedCount++;
    this.#broker.store.whenSynced(() => {
      this.awaitedCount--;
      this.#model.ledger.promise(position);
    });
  }

  checkAnswered(): void {
    this.#model.report.check(this.#unconfirmed.size + this.awaitedCount === 0, "a request was never answered");
  }

  confirm(upTo: number, multiple: boolean, accepted: boolean): void {
    const { report, ledger } = this.#model;
    report.check(this.#unconfirmed.has(upTo), `publish ${upTo} was confirmed twice`);
    for (const [number, { isRefused, promised }] of this.#unconfirmed) {
      if (multiple ? number > upTo : number !== upTo) continue;
      report.check(accepted !== isRefused, `publish ${number} got the wrong confirm`);
      if (accepted) ledger.promise(promised);
      this.#unconfirmed.delete(number);
    }
    report.note("confirm", `${upTo}`);
  }

  returned(message: Message): void {
    this.#returnedIds.add(idOf(message));
  }

  fail(error: AmqpError): void {
    this.#model.report.fail("the broker closed a channel", error);
  }

  #account(letter: Letter, targets: readonly Holder[]): Result {
    const result = combined(targets.map((target) => target.account(letter)));
    this.#model.report.check(result.isRouted !== this.#returnedIds.delete(letter.id), `${letter.id} was misreturned`);
    return result;
  }

  #receive(subscriber: Subscriber, tag: number, redelivered: boolean, message: Message): void {
    const handout = subscriber.queue.onDeliver(subscriber, message, redelivered);
    if (subscriber.autoAck) return;
    subscriber.unanswered++;
    this.#deliveries.set(tag, { handout, subscriber });
  }

  #forget(tag: string): void {
    const subscriber = this.subscribers.get(tag);
    subscriber.queue.readers.delete(subscriber);
    this.subscribers.delete(tag);
  }

  #tryCommit(): boolean {
    try {
      this.channel.commit();
      return true;
    } catch (error) {
      if (error instanceof AmqpError) return false;
      throw error;
    }
  }

  /** `send` returns whether the answers took effect. */
  #settleDeferred(send: () => boolean): boolean {
    const answered = [...this.#deliveries].filter(([, { deferred }]) => deferred);
    for (const [, { handout, deferred }] of answered) handout.verdict = deferred;
    return this.#model.atomically(() => {
      const hasTakenEffect = send();
      for (const [tag, delivery] of answered) {
        if (hasTakenEffect) {
          delivery.handout.answer();
          delivery.subscriber.unanswered--;
          this.#deliveries.delete(tag);
        }
        delivery.deferred = undefined;
        delivery.handout.verdict = undefined;
      }
      return hasTakenEffect;
    });
  }
}
