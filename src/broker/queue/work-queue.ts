import { AmqpError } from "../../message/errors.ts";
import { Field } from "../../message/field-value.ts";
import type { Message } from "../../message/message.ts";
import type { Arguments } from "../arguments.ts";
import { Outcome } from "../routing/target.ts";
import type { Services } from "../services.ts";
import { Counter, count } from "../stats/traffic.ts";
import { type Marks, State } from "../store.ts";
import type { Timer } from "../timers.ts";
import { Task } from "../turn.ts";
import { Backlog } from "./backlog.ts";
import type { Consumer } from "./consumer.ts";
import { DeadLetters } from "./dead-letters.ts";
import type { DeathReason } from "./death-history.ts";
import { Deduplicator } from "./deduplicator.ts";
import { initialState, outcomeOf } from "./holder.ts";
import { NO_SEQ } from "./lane.ts";
import { Marker, readyMsOf } from "./marks.ts";
import { Queue, type QueueBirth } from "./queue.ts";
import { type QueueSettings, refuseForeign } from "./queue-settings.ts";
import { ReadAhead } from "./read-ahead.ts";
import { type Requeue, retryDelayMs } from "./retry.ts";
import { type Rotation, RoundRobin } from "./rotation.ts";
import { asSentence } from "./sentence.ts";
import { SingleActive } from "./single-active.ts";

const STREAM_CONSUMER_ARGUMENTS = ["x-stream-offset", "x-stream-filter", "x-stream-match-unfiltered"];
const DROPS_PER_TURN = 4096;

/** A classic or quorum queue: each message goes to one consumer, and is gone once it is acknowledged. */
export class WorkQueue extends Queue {
  readonly #services: Services;
  readonly #backlog: Backlog;
  readonly #rotation: Rotation;
  readonly #deduplicator: Deduplicator | undefined;
  readonly #keepsEverything: boolean;
  readonly #serveTask = new Task(() => this.#serve());
  #marker: Marker;
  #deadLetters: DeadLetters | undefined;
  #disuseTimer: Timer | undefined;
  #trimTask: Task | undefined;
  #readAhead: ReadAhead | undefined;

  constructor(birth: QueueBirth) {
    super(birth);
    const { settings } = this;
    const services = birth.vhost.services;
    const isQuorum = settings.type === "quorum";
    this.#services = services;
    this.#marker = new Marker(settings);
    this.#backlog = new Backlog(services, this.log, settings, this);
    this.#rotation = settings.singleActiveConsumer ? new SingleActive(isQuorum) : new RoundRobin();
    this.#deduplicator = settings.deduplication && new Deduplicator(services, this, settings.deduplication);
    this.#keepsEverything = isQuorum;
    this.applySettings(undefined);
  }

  override get scheduledCount(): number {
    return this.#backlog.waitingCount;
  }

  get readyCount(): number {
    return this.#backlog.readyCount;
  }

  get isEmpty(): boolean {
    return this.#backlog.readyCount + this.#backlog.waitingCount === 0;
  }

  async restore(): Promise<void> {
    await this.#deduplicator?.restore();
    await this.#backlog.restore();
    this.onReady();
  }

  override marksOf(message: Message): Marks | undefined {
    return this.#marker.marksOf(message);
  }

  override onLost(seq: number, state: number): void {
    this.#backlog.release(seq, state);
  }

  onReady(): void {
    this.#services.turn.soon(this.#serveTask);
  }

  onDead(seq: number, reason: DeathReason): void {
    this.#discard(seq, reason);
  }

  hasRoomFor(message: Message): boolean {
    const { limit, readyCount, waitingCount } = this.#backlog;
    if (limit === undefined || this.settings.overflow === "drop-head") return true;
    return limit.hasRoom(readyCount + waitingCount + (this.#deadLetters?.heldCount ?? 0), message.bodyBytes);
  }

  accept(message: Message): number {
    if (this.isDeleted) return Outcome.unrouted;
    if (this.#deduplicator === undefined) return this.#enqueue(message);
    return this.#deduplicator.filter(message, (unseen) => this.#enqueue(unseen));
  }

  readmit(message: Message): boolean {
    const { limit, readyCount, waitingCount } = this.#backlog;
    // Not at the cost of another message, whatever the overflow setting.
    if (limit?.hasRoom(readyCount + waitingCount, message.bodyBytes) === false) return false;
    return this.hasRoomFor(message) && this.#enqueue(message) !== Outcome.unrouted;
  }

  remove(seq: number): void {
    this.#backlog.pullOut(seq);
    this.ack(seq);
  }

  override isActive(consumer: Consumer): boolean {
    return !(this.#rotation instanceof SingleActive) || this.#rotation.active === consumer;
  }

  get(consumer: Consumer): boolean | Promise<void> {
    if (this.settings.type === "quorum" && this.settings.singleActiveConsumer) {
      throw new AmqpError(
        "RESOURCE_LOCKED",
        `cannot obtain access to locked ${this.label}. basic.get operations are not supported by <<"quorum">> ` +
          "queues with single active consumer",
      );
    }
    this.touch();
    if (this.isPaused) return false;
    const message = this.#nextMessage();
    if (message) this.#deliverNext(consumer, message);
    else if (this.#backlog.peek() !== NO_SEQ) return this.#fetch();
    return message !== undefined;
  }

  resume(consumer: Consumer, now: boolean): void {
    this.#rotation.resume(consumer);
    if (now) this.#dispatch();
    else this.wake();
  }

  ack(seq: number): void {
    const state = this.log.stateOf(seq);
    if (state & State.settled) return;
    this.log.settle(seq);
    this.#backlog.release(seq, state);
  }

  reject(seq: number): void {
    if ((this.log.stateOf(seq) & State.settled) === 0) this.#condemn(seq, "rejected");
  }

  requeue(seq: number, how: Requeue): void {
    if (this.log.stateOf(seq) & State.settled) return;
    let dueMs = 0;
    const { deliveryLimit, isDeliveryLimitImplied, deadLetter, retry } = this.settings;
    const earlier = this.log.attemptsOf(seq);
    const mayWait = retry !== undefined || typeof how === "object";
    if (this.#keepsEverything || deliveryLimit !== Infinity || mayWait || earlier !== undefined) {
      const count = (earlier?.count ?? 0) + 1;
      // A client that asks for a later retry does not expect a limit that it never set to destroy the message.
      const isSpared = typeof how === "object" && isDeliveryLimitImplied && deadLetter === undefined;
      if (count > deliveryLimit && !isSpared) {
        this.#condemn(seq, "delivery_limit");
        return;
      }
      const delayMs = retryDelayMs(retry, how, count);
      if (delayMs > 0) dueMs = this.#services.clock.nowMs() + delayMs;
      this.log.recordAttempts(seq, { count, dueMs });
    }
    this.#backlog.putBack(seq, dueMs);
    this.onReady();
  }

  purge(): number {
    return this.#backlog.purge();
  }

  touch(): void {
    if (this.#disuseTimer === undefined || this.isDeleted) return;
    if (this.consumers.size > 0) this.#disuseTimer.cancel();
    else this.#disuseTimer.set(this.#services.clock.nowMs() + this.settings.expiresMs);
  }

  protected applySettings(earlier: QueueSettings | undefined): void {
    const { settings } = this;
    const { deadLetter, expiresMs } = settings;
    this.#marker = new Marker(settings);
    this.#backlog.configure(settings);
    if (deadLetter) {
      this.#deadLetters ??= new DeadLetters(this, this.log, deadLetter);
      this.#deadLetters.settings = deadLetter;
    }
    if (expiresMs !== (earlier?.expiresMs ?? Infinity)) {
      this.#disuseTimer ??= this.#services.timers.create(() => this.vhost.removeQueue(this));
      this.touch();
    }
    this.wake();
  }

  protected wake(): void {
    if (this.#backlog.readyCount > 0) this.onReady();
  }

  protected attach(consumer: Consumer, args: Arguments): void {
    refuseForeign(args, this.settings.type, STREAM_CONSUMER_ARGUMENTS);
    consumer.readPriority(args);
    this.#rotation.add(consumer);
    this.onReady();
  }

  protected detach(consumer: Consumer): void {
    this.#rotation.remove(consumer);
    this.onReady();
  }

  protected dropMessages(): void {
    this.log.drop();
    this.#backlog.purge();
    this.#backlog.ageLimit?.stop();
    this.#disuseTimer?.cancel();
    this.#deadLetters?.destroy();
    this.#deduplicator?.destroy();
  }

  #enqueue(message: Message): number {
    const backlog = this.#backlog;
    const state = this.#keepsEverything ? State.ready : initialState(this, message);
    if (backlog.limit !== undefined && !this.hasRoomFor(message)) return this.#refuse(message, state);

    count(this.traffic, Counter.publish);
    const marks = this.#marker.marksOf(message);
    const ageLimit = backlog.ageLimit;
    ageLimit?.noteArrival(message.publishedMs);
    // One with no time to live gets a single chance, which those before it must not be in the way of.
    if (ageLimit?.ttlMs === 0 || (marks !== undefined && marks.expiresMs <= message.publishedMs)) this.#dispatch();
    const consumer = backlog.wouldBeNext(marks) && !this.isPaused ? this.#rotation.peek() : undefined;
    if (consumer === undefined) {
      backlog.add(this.log.append(message, state), 1, marks);
      if (backlog.limit !== undefined) this.#serve();
      else if (marks !== undefined) this.onReady();
      return outcomeOf(state);
    }

    this.#rotation.advance(consumer);
    if (consumer.autoAck && this.#deduplicator === undefined) {
      // It would be settled before it could be written.
      consumer.deliveries.send(consumer, NO_SEQ, false, message);
      return Outcome.routed;
    }
    const seq = this.log.append(message, state | State.out | State.delivered);
    if (marks !== undefined) backlog.addOut(seq, marks);
    this.#send(consumer, seq, false, message);
    return outcomeOf(state);
  }

  #refuse(message: Message, state: number): number {
    const { overflow, type, deadLetter } = this.settings;
    if (overflow === "reject-publish-dlx" && type === "classic" && deadLetter) {
      this.#condemn(this.log.append(message, state | State.out), "maxlen");
    }
    return Outcome.routed | Outcome.refused;
  }

  #serve(): void {
    this.#dispatch();
    const backlog = this.#backlog;
    if (backlog.limit === undefined || this.settings.overflow !== "drop-head") return;
    // A lowered limit may be far exceeded. While that is worked off, a publish only makes room for itself.
    for (let budget = this.#trimTask?.isQueued ? 1 : DROPS_PER_TURN; backlog.limit.isExceeded(backlog.readyCount); ) {
      if (budget-- === 0) {
        this.#trimTask ??= new Task(this.#serveTask.run);
        this.#services.turn.nextTurn(this.#trimTask);
        return;
      }
      const seq = backlog.takeOldest();
      if (seq === NO_SEQ) return;
      this.#discard(seq, "maxlen");
    }
  }

  #dispatch(): void {
    while (this.#backlog.readyCount > 0 && !this.isPaused) {
      const consumer = this.#rotation.peek();
      if (consumer === undefined) return;
      const message = this.#nextMessage();
      if (message === undefined) {
        if (this.#backlog.peek() !== NO_SEQ) void this.#fetch();
        return;
      }
      this.#rotation.advance(consumer);
      this.#deliverNext(consumer, message);
    }
  }

  /** Undefined if there is none, or if it is on disk. */
  #nextMessage(): Message | undefined {
    for (;;) {
      const seq = this.#backlog.peek();
      const message = seq === NO_SEQ ? undefined : this.log.peek(seq);
      // Its timer may be a moment late, and an expired message is never delivered.
      if (message === undefined || !this.#hasExpired(message)) return message;
      this.#backlog.take(seq, 0);
      this.#discard(seq, "expired");
    }
  }

  #hasExpired(message: Message): boolean {
    const ttlMs = this.#marker.ttlMsOf(message);
    return ttlMs !== Infinity && readyMsOf(message) + ttlMs <= this.#services.clock.nowMs();
  }

  #deliverNext(consumer: Consumer, message: Message): void {
    const seq = this.#backlog.peek();
    const redelivered = (this.#backlog.take(seq, State.delivered) & State.delivered) !== 0;
    this.#send(consumer, seq, redelivered, redelivered ? this.#withDeliveryCount(seq, message) : message);
    this.#readAhead?.noteTaken();
  }

  #send(consumer: Consumer, seq: number, redelivered: boolean, message: Message): void {
    consumer.deliveries.send(consumer, seq, redelivered, message);
    if (consumer.autoAck) this.ack(seq);
  }

  #withDeliveryCount(seq: number, message: Message): Message {
    const attempts = this.log.attemptsOf(seq);
    if (attempts === undefined) return message;
    return this.#services.editor.edit(message, { headers: [["x-delivery-count", Field.long(attempts.count)]] });
  }

  #fetch(): Promise<void> {
    this.#readAhead ??= new ReadAhead(
      this.#services,
      this.log,
      (want) => this.#backlog.upcoming(want),
      this.#serveTask.run,
    );
    return this.#readAhead.fetch();
  }

  /** Gets rid of a message that is out. */
  #discard(seq: number, reason: DeathReason): void {
    if (this.settings.deadLetter) this.#deadLetters?.add(seq, reason);
    else this.ack(seq);
  }

  /** For a death that a restart could not work out again from the time or the queue's length. */
  #condemn(seq: number, reason: DeathReason): void {
    if (this.settings.deadLetter) this.log.recordAttempts(seq, asSentence(reason));
    this.#discard(seq, reason);
  }
}
