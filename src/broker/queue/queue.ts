import { toText } from "../../message/block.ts";
import { AmqpError, preconditionFailed } from "../../message/errors.ts";
import type { FieldTable } from "../../message/field-value.ts";
import type { Message } from "../../message/message.ts";
import { DIRECT_REPLY_QUEUE } from "../../message/properties.ts";
import { type Arguments, assertSame, assertSameArguments, differingArgument } from "../arguments.ts";
import { encodeDefinition, type QueueAlterations, type QueueDeclaration } from "../definitions.ts";
import type { Binding } from "../routing/bindings.ts";
import type { Target } from "../routing/target.ts";
import type { Session } from "../session.ts";
import { newTraffic } from "../stats/traffic.ts";
import { LogKind, type LogOwner, type Marks, type MessageLog } from "../store.ts";
import type { VirtualHost } from "../virtual-host.ts";
import type { Consumer } from "./consumer.ts";
import { type AppliedPolicies, effectiveSettings, LIVE_ARGUMENTS } from "./effective-settings.ts";
import { Oldest } from "./oldest.ts";
import { ARGUMENTS_OF, declaredType, type QueueSettings } from "./queue-settings.ts";
import type { Requeue } from "./retry.ts";

const FORMER_ARGUMENTS_MAX = 32;
const NO_POLICIES: AppliedPolicies = {};

export interface QueueBirth {
  readonly vhost: VirtualHost;
  readonly declaration: QueueDeclaration & QueueAlterations;
  readonly settings: QueueSettings;
  readonly definitionId: number | undefined;
  /** The connection of an exclusive queue. */
  readonly owner: Session | undefined;
}

/** What every type of queue has: a name, a log, bindings, consumers, and the rules about who may use it. */
export abstract class Queue implements Target, LogOwner {
  readonly kind = "queue";
  readonly name: string;
  readonly label: string;
  readonly vhost: VirtualHost;
  readonly definitionId: number | undefined;
  readonly owner: Session | undefined;
  readonly log: MessageLog;
  readonly incoming = new Set<Binding>();
  readonly consumers = new Set<Consumer>();
  readonly traffic = newTraffic();
  declaration: QueueDeclaration & QueueAlterations;
  policies = NO_POLICIES;
  /** From its arguments and its policies together. */
  settings: QueueSettings;
  isPaused: boolean;
  isDeleted = false;
  unackedCount = 0;
  routingStamp = 0;
  deliveryStamp = 0;
  #oldest: Oldest | undefined;

  constructor({ vhost, declaration, settings, definitionId, owner }: QueueBirth) {
    this.name = declaration.name;
    this.label = vhost.labelOf("queue", declaration.name);
    this.vhost = vhost;
    this.declaration = declaration;
    this.settings = settings;
    this.isPaused = declaration.isPaused ?? false;
    this.definitionId = definitionId;
    this.owner = owner;
    const extentMaxBytes = settings.segmentBytes;
    this.log = vhost.services.store.openLog({ definitionId, kind: LogKind.messages, owner: this, extentMaxBytes });
  }

  /** Messages that wait for their time, or for a retry. */
  get scheduledCount(): number {
    return 0;
  }

  get oldest(): Oldest {
    this.#oldest ??= new Oldest(this.log);
    return this.#oldest;
  }

  /** The queue behind a direct reply-to consumer is no concern of operators', and RabbitMQ has none. */
  get isListed(): boolean {
    return this.owner === undefined || !this.name.startsWith(DIRECT_REPLY_QUEUE);
  }

  get isStored(): boolean {
    return this.definitionId !== undefined;
  }

  abstract get readyCount(): number;
  /** It holds nothing that has yet to be delivered. */
  abstract get isEmpty(): boolean;
  /** Picks up the messages that were stored at start-up. */
  abstract restore(): Promise<void>;
  abstract hasRoomFor(message: Message): boolean;
  abstract accept(message: Message): number;
  /** Takes a message that an operator sends here, even one it has seen before. Returns false if it is full. */
  abstract readmit(message: Message): boolean;
  /** Deletes a message that is neither out nor settled. */
  abstract remove(seq: number): void;
  /** Gives the consumer one message and returns true, or returns false, or a promise to try again after. */
  abstract get(consumer: Consumer): boolean | Promise<void>;
  /** Offers messages to a consumer that was parked: in this turn, or with `now`, before returning. */
  abstract resume(consumer: Consumer, now: boolean): void;
  abstract ack(seq: number): void;
  abstract reject(seq: number): void;
  abstract requeue(seq: number, how: Requeue): void;
  abstract purge(): number;
  /** A client has shown that it still uses the queue. */
  abstract touch(): void;
  /** `settings` has changed. */
  protected abstract applySettings(earlier: QueueSettings): void;
  /** Looks again for something to deliver. */
  protected abstract wake(): void;
  /** May throw to refuse the consumer. */
  protected abstract attach(consumer: Consumer, args: Arguments): void;
  protected abstract detach(consumer: Consumer): void;
  protected abstract dropMessages(): void;

  marksOf(_message: Message): Marks | undefined {
    return undefined;
  }

  onLost(_seq: number, _state: number): void {}

  /** False for a consumer that stands by. */
  isActive(_consumer: Consumer): boolean {
    return true;
  }

  applyPolicies(policies: AppliedPolicies): void {
    const { policy, operatorPolicy } = this.policies;
    if (policies.policy === policy && policies.operatorPolicy === operatorPolicy) return;
    this.policies = policies;
    this.#adopt(effectiveSettings(this.declaration, this.label, policies).settings);
  }

  /** Sets these arguments, or removes those that are void. A declare may still give the earlier ones. */
  changeArguments(changes: FieldTable): void {
    const { arguments: current, formerArguments = [] } = this.declaration;
    const table = new Map(current);
    for (const [name, field] of changes) {
      if (field.type === "void") table.delete(name);
      else table.set(name, field);
    }
    const unchangeable = [...changes.keys()].filter((name) => !LIVE_ARGUMENTS.includes(name));
    const refused = differingArgument(unchangeable, table, current);
    if (refused !== undefined) {
      const live = LIVE_ARGUMENTS.join(", ");
      throw preconditionFailed(`cannot change '${toText(refused)}' of ${this.label}; these can be changed: ${live}`);
    }
    const { settings } = effectiveSettings({ ...this.declaration, arguments: table }, this.label, this.policies);
    // The first is kept for good, since it is the one that applications were written with.
    const former = formerArguments.some((other) => this.#isSame(other, current))
      ? formerArguments
      : [...formerArguments.slice(0, 1), ...formerArguments.slice(1).slice(2 - FORMER_ARGUMENTS_MAX), current];
    this.#redeclare({ arguments: table, formerArguments: former });
    this.#adopt(settings);
  }

  /** A paused queue takes messages and answers, but delivers nothing. */
  setPaused(isPaused: boolean): void {
    this.isPaused = isPaused;
    this.#redeclare({ isPaused });
    this.wake();
  }

  assertUsableBy(session: Session, asExclusive?: boolean): void {
    const isOwn = this.owner === session;
    if (asExclusive === undefined ? isOwn || !this.owner : asExclusive ? isOwn : !this.owner) return;
    throw new AmqpError(
      "RESOURCE_LOCKED",
      `cannot obtain exclusive access to locked ${this.label}. It could be originally declared on another ` +
        "connection or the exclusive property value does not match that of the original declaration.",
    );
  }

  assertEquivalent(other: QueueDeclaration): void {
    const own = this.declaration;
    if (!own.exclusive) assertSame(this.label, "durable", other.durable, own.durable);
    assertSame(this.label, "auto_delete", other.autoDelete, own.autoDelete);
    assertSame(this.label, "x-queue-type", declaredType(other.arguments), this.settings.type);
    if (own.formerArguments?.some((former) => this.#isSame(former, other.arguments))) return;
    assertSameArguments(this.label, ARGUMENTS_OF[this.settings.type], other.arguments, own.arguments);
  }

  addConsumer(consumer: Consumer, args: Arguments): void {
    const [first] = this.consumers;
    const isExclusive = first ? first.exclusive || consumer.exclusive : false;
    if (
      this.settings.type === "classic" &&
      (isExclusive || (consumer.exclusive && this.settings.singleActiveConsumer))
    ) {
      throw new AmqpError("ACCESS_REFUSED", `${this.label} in exclusive use`);
    }
    if (this.settings.type !== "classic" && consumer.deliveries.sharedPrefetch > 0) {
      throw new AmqpError("NOT_IMPLEMENTED", `${this.label} does not support global qos`);
    }
    this.attach(consumer, args);
    consumer.arguments = args.table;
    this.consumers.add(consumer);
    this.touch();
  }

  removeConsumer(consumer: Consumer): void {
    if (!this.consumers.delete(consumer)) return;
    this.detach(consumer);
    if (this.consumers.size > 0) return;
    if (this.declaration.autoDelete) this.vhost.removeQueue(this);
    else this.touch();
  }

  destroy(): void {
    this.isDeleted = true;
    for (const consumer of this.consumers) {
      this.detach(consumer);
      consumer.deliveries.cancelByBroker(consumer);
    }
    this.consumers.clear();
    this.dropMessages();
  }

  #isSame(first: FieldTable, second: FieldTable): boolean {
    return differingArgument(ARGUMENTS_OF[this.settings.type], first, second) === undefined;
  }

  #adopt(settings: QueueSettings): void {
    const earlier = this.settings;
    this.settings = settings;
    this.applySettings(earlier);
  }

  #redeclare(changes: Partial<QueueDeclaration> & QueueAlterations): void {
    this.declaration = { ...this.declaration, ...changes };
    if (this.definitionId === undefined) return;
    const definition = encodeDefinition({
      ...this.declaration,
      kind: "queue",
      vhost: this.vhost.name,
      vhostId: this.vhost.id,
    });
    this.vhost.services.store.redefine(this.definitionId, definition);
  }
}
