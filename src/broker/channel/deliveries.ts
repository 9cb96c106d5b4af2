import type { ByteString } from "../../message/block.ts";
import { type AmqpError, preconditionFailed } from "../../message/errors.ts";
import type { Message } from "../../message/message.ts";
import { Trait } from "../../message/properties.ts";
import type { Consumer } from "../queue/consumer.ts";
import type { Queue } from "../queue/queue.ts";
import type { Requeue } from "../queue/retry.ts";
import type { Services } from "../services.ts";
import { Counter, count, type Traffic } from "../stats/traffic.ts";
import type { Timer } from "../timers.ts";
import { Task } from "../turn.ts";
import type { Channel } from "./channel.ts";
import { type Delivery, Unacked } from "./unacked.ts";

/** What a client says of a delivery. All but `ack` and `reject` requeue it. */
export type Verdict = "ack" | "reject" | Requeue;

export interface Outlet {
  readonly channelId: number;
  /** The client is not reading fast enough. `Channel.resume` must be called when that passes. */
  readonly isCongested: boolean;
  /** The broker wants the channel closed. */
  fail(error: AmqpError): void;
}

export function withoutBlindCopies(services: Services, message: Message): Message {
  return message.traits & Trait.blind ? services.editor.edit(message, { headers: [["BCC", undefined]] }) : message;
}

/** The consuming half of a channel: consumers, delivery tags, prefetch and what is not yet acknowledged. */
export class Deliveries {
  readonly consumers = new Map<ByteString, Consumer>();
  readonly channel: Channel;
  /** The limit that `basic.qos` with `global` set. 0 for none. */
  sharedPrefetch = 0;
  readonly #services: Services;
  readonly #outlet: Outlet;
  readonly #traffic: Traffic;
  readonly #unacked = new Unacked();
  /** Consumers that only the channel holds back, longest waiting first. */
  readonly #stalled = new Set<Consumer>();
  readonly #resumeTask = new Task(() => this.#resumeStalled());
  #ackTimer: Timer | undefined;
  #lastTag = 0;
  #outstanding = 0;
  #outstandingOfConsumers = 0;

  constructor(channel: Channel, outlet: Outlet) {
    this.channel = channel;
    this.#services = channel.session.vhost.services;
    this.#traffic = channel.traffic;
    this.#outlet = outlet;
  }

  get unackedCount(): number {
    return this.#outstanding;
  }

  get isFull(): boolean {
    return this.#outstanding >= this.#services.limits.unackedPerChannel;
  }

  /** If not, the consumer is resumed when the channel has room. */
  admits(consumer: Consumer): boolean {
    if (this.#hasRoomFor(consumer)) return true;
    this.#stalled.add(consumer);
    return false;
  }

  send(consumer: Consumer, seq: number, redelivered: boolean, message: Message): void {
    const tag = ++this.#lastTag;
    this.tally(consumer.queue, consumer.counter);
    if (redelivered) this.tally(consumer.queue, Counter.redeliver);
    if (!consumer.autoAck) {
      const timeoutMs = consumer.queue.settings.consumerTimeoutMs;
      this.#unacked.add(tag, consumer, seq, timeoutMs === Infinity ? Infinity : this.#watchDeadline(timeoutMs));
      this.#count(consumer, 1);
    }
    consumer.receiver.deliver(tag, redelivered, withoutBlindCopies(this.#services, message));
  }

  tally(queue: Queue, counter: number): void {
    count(this.#traffic, counter);
    count(queue.traffic, counter);
    count(queue.vhost.traffic, counter);
  }

  resume(): void {
    if (this.#stalled.size > 0) this.#services.turn.soon(this.#resumeTask);
  }

  /** Settles deliveries, or with `deferred`, moves them there for a transaction to settle. */
  answer(tag: number, multiple: boolean, verdict: Verdict, deferred?: Delivery[]): void {
    const unacked = this.#unacked;
    const isAll = multiple && tag === 0;
    const last = isAll ? unacked.last : unacked.slotOf(tag);
    if (last < 0 && !isAll) throw preconditionFailed(`unknown delivery tag ${tag}`);
    for (let slot = multiple ? unacked.first : last; slot <= last; slot++) {
      const consumer = unacked.consumerAt(slot);
      if (consumer === undefined) continue;
      if (deferred) deferred.push(unacked.deliveryAt(slot));
      else this.settle(consumer, unacked.seqAt(slot), verdict);
      unacked.remove(slot);
    }
    unacked.tidy();
  }

  settle(consumer: Consumer, seq: number, verdict: Verdict): void {
    const queue = consumer.queue;
    this.#count(consumer, -1);
    if (verdict === "ack") {
      this.tally(queue, Counter.ack);
      queue.ack(seq);
    } else if (verdict === "reject") queue.reject(seq);
    else queue.requeue(seq, verdict);
    if (consumer.isParked && !consumer.isCancelled && !this.#stalled.has(consumer)) queue.resume(consumer, false);
    this.resume();
  }

  /** Undoes `answer` for deliveries that were deferred. */
  restore(deliveries: readonly Delivery[]): void {
    this.#unacked.restore(deliveries);
    this.#ackTimer?.set(this.#unacked.mostUrgent()?.deadlineMs ?? Infinity);
  }

  cancel(consumer: Consumer): void {
    this.#forget(consumer);
    consumer.queue.removeConsumer(consumer);
  }

  cancelByBroker(consumer: Consumer): void {
    this.#forget(consumer);
    consumer.receiver.cancelled();
  }

  close(): void {
    this.#ackTimer?.cancel();
    for (const consumer of this.consumers.values()) this.cancel(consumer);
    this.answer(0, true, "failed");
  }

  #forget(consumer: Consumer): void {
    consumer.isCancelled = true;
    this.consumers.delete(consumer.tag);
    this.#stalled.delete(consumer);
  }

  #count(consumer: Consumer, change: number): void {
    consumer.unackedCount += change;
    consumer.queue.unackedCount += change;
    this.#outstanding += change;
    if (!consumer.isGet) this.#outstandingOfConsumers += change;
  }

  #hasRoomFor(consumer: Consumer): boolean {
    if (this.#outlet.isCongested) return false;
    if (consumer.autoAck) return true;
    return !this.isFull && (this.sharedPrefetch === 0 || this.#outstandingOfConsumers < this.sharedPrefetch);
  }

  /** One at a time, so that the one which uses up the room goes to the back and no queue starves the others. */
  #resumeStalled(): void {
    let remaining = this.#stalled.size;
    for (const consumer of this.#stalled) {
      if (remaining-- === 0 || this.#outlet.isCongested) return;
      if (!this.#hasRoomFor(consumer)) continue;
      this.#stalled.delete(consumer);
      if (consumer.isParked) consumer.queue.resume(consumer, true);
    }
  }

  #watchDeadline(timeoutMs: number): number {
    const deadlineMs = this.#services.clock.nowMs() + timeoutMs;
    this.#ackTimer ??= this.#services.timers.create(() => this.#checkDeadlines());
    this.#ackTimer.setIfEarlier(deadlineMs);
    return deadlineMs;
  }

  #checkDeadlines(): void {
    const urgent = this.#unacked.mostUrgent();
    if (urgent === undefined || urgent.deadlineMs > this.#services.clock.nowMs()) {
      this.#ackTimer?.set(urgent?.deadlineMs ?? Infinity);
      return;
    }
    this.#outlet.fail(
      preconditionFailed(
        `delivery acknowledgement on channel ${this.#outlet.channelId} timed out. Timeout value used: ` +
          `${urgent.consumer.queue.settings.consumerTimeoutMs} ms. This timeout value can be configured, see ` +
          "consumers doc guide to learn more",
      ),
    );
  }
}
