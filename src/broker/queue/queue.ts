import { AmqpError } from "../../message/errors.ts";
import type { Message } from "../../message/message.ts";
import { type Arguments, assertSame, assertSameArguments } from "../arguments.ts";
import type { QueueDeclaration } from "../definitions.ts";
import type { Binding } from "../routing/bindings.ts";
import type { Target } from "../routing/target.ts";
import type { Session } from "../session.ts";
import type { VirtualHost } from "../virtual-host.ts";
import type { Consumer } from "./consumer.ts";
import { ARGUMENTS_OF, declaredType, type QueueSettings } from "./queue-settings.ts";
import type { ReturnKind } from "./retry.ts";

export interface QueueBirth {
  readonly vhost: VirtualHost;
  readonly declaration: QueueDeclaration;
  readonly settings: QueueSettings;
  readonly definitionId: number | undefined;
  /** The connection of an exclusive queue. */
  readonly owner: Session | undefined;
}

/** What every type of queue has: a name, bindings, consumers, and the rules about who may use it. */
export abstract class Queue implements Target {
  readonly kind = "queue";
  readonly name: string;
  readonly label: string;
  readonly vhost: VirtualHost;
  readonly declaration: QueueDeclaration;
  readonly settings: QueueSettings;
  readonly definitionId: number | undefined;
  readonly owner: Session | undefined;
  readonly incoming = new Set<Binding>();
  readonly consumers = new Set<Consumer>();
  isDeleted = false;
  routingStamp = 0;
  deliveryStamp = 0;

  constructor({ vhost, declaration, settings, definitionId, owner }: QueueBirth) {
    this.name = declaration.name;
    this.label = vhost.labelOf("queue", declaration.name);
    this.vhost = vhost;
    this.declaration = declaration;
    this.settings = settings;
    this.definitionId = definitionId;
    this.owner = owner;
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
  /** Gives the consumer one message and returns true, or returns false, or a promise to try again after. */
  abstract get(consumer: Consumer): boolean | Promise<void>;
  /** Offers messages to a consumer that was parked: in this turn, or with `now`, before returning. */
  abstract resume(consumer: Consumer, now: boolean): void;
  abstract ack(seq: number): void;
  abstract reject(seq: number): void;
  abstract requeue(seq: number, kind: ReturnKind): void;
  abstract purge(): number;
  /** A client has shown that it still uses the queue. */
  abstract touch(): void;
  /** May throw to refuse the consumer. */
  protected abstract attach(consumer: Consumer, args: Arguments): void;
  protected abstract detach(consumer: Consumer): void;
  protected abstract dropMessages(): void;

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
}
