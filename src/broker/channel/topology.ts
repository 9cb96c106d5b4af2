import { toByteString, toText } from "../../message/block.ts";
import { AmqpError, preconditionFailed } from "../../message/errors.ts";
import { type FieldTable, stringOf } from "../../message/field-value.ts";
import { DIRECT_REPLY_QUEUE } from "../../message/properties.ts";
import type { Rights } from "../access/rights.ts";
import type { BindingDeclaration, ExchangeDeclaration, QueueDeclaration } from "../definitions.ts";
import type { Queue } from "../queue/queue.ts";
import { declaredType } from "../queue/queue-settings.ts";
import { bindingIdentity } from "../routing/bindings.ts";
import { assertKnownType } from "../routing/exchange-settings.ts";
import type { Session } from "../session.ts";
import type { VirtualHost } from "../virtual-host.ts";
import { withDefaultType } from "./default-type.ts";
import { assertNotDefaultExchange, assertNotReserved, generateName, withoutLineEnds } from "./names.ts";

export interface QueueStatus {
  readonly name: string;
  readonly messageCount: number;
  readonly consumerCount: number;
}

/** A channel's requests to declare, bind and delete, with the rules on what a client may ask. */
export class Topology {
  readonly #session: Session;
  readonly #vhost: VirtualHost;
  /** What an empty queue name stands for. */
  #lastDeclaredQueue: string | undefined;

  constructor(session: Session) {
    this.#session = session;
    this.#vhost = session.vhost;
  }

  declareExchange(request: ExchangeDeclaration, passive: boolean): void {
    const name = withoutLineEnds(request.name);
    assertNotDefaultExchange(name);
    if (passive) {
      this.#rights.assertMaySee("exchange", name);
      this.#vhost.exchangeNamed(name);
      return;
    }
    this.#rights.assertMay("configure", "exchange", name);
    assertKnownType(request.type, this.#vhost.services.exchangeTypes);
    const existing = this.#vhost.exchanges.get(name);
    if (existing) {
      existing.assertEquivalent(request);
      return;
    }
    assertNotReserved("exchange", name);
    const alternate = stringOf(request.arguments.get("alternate-exchange"));
    if (alternate !== undefined) {
      this.#rights.assertMay("read", "exchange", name);
      this.#rights.assertMay("write", "exchange", toText(alternate));
    }
    this.#vhost.addExchange({ ...request, name });
  }

  deleteExchange(requested: string, ifUnused: boolean): void {
    const name = withoutLineEnds(requested);
    const label = this.#vhost.labelOf("exchange", name);
    assertNotDefaultExchange(name);
    if (name.startsWith("amq.")) throw new AmqpError("ACCESS_REFUSED", `deletion of system ${label} not allowed`);
    this.#rights.assertMay("configure", "exchange", name);
    const exchange = this.#vhost.exchanges.get(name);
    if (exchange === undefined) return;
    if (ifUnused && exchange.outgoing.size > 0) throw preconditionFailed(`${label} in use`);
    this.#vhost.removeExchange(exchange);
  }

  declareQueue(request: QueueDeclaration, passive: boolean): QueueStatus {
    const name = withoutLineEnds(request.name);
    if (name.startsWith(DIRECT_REPLY_QUEUE)) {
      // Frameworks declare it to learn whether direct reply-to is on offer, or whether a requester still waits.
      this.#rights.assertMayEnter();
      if (name !== DIRECT_REPLY_QUEUE) {
        if (!this.#rights.may("write", "exchange", "")) this.#rights.assertMaySee("queue", name);
        this.#vhost.queueNamed(name);
      }
      return { name, messageCount: 0, consumerCount: 1 };
    }
    if (passive) this.#rights.assertMaySee("queue", name);
    const queue = passive ? this.#usableQueue(name) : this.#ensureQueue({ ...request, name });
    queue.touch();
    this.#lastDeclaredQueue = queue.name;
    return { name: queue.name, messageCount: queue.readyCount, consumerCount: queue.consumers.size };
  }

  /** Returns how many messages it held. */
  deleteQueue(requested: string, ifUnused: boolean, ifEmpty: boolean): number {
    const name = withoutLineEnds(this.#queueName(requested));
    this.#rights.assertMay("configure", "queue", name);
    const queue = this.#vhost.queues.get(name);
    if (queue === undefined) return 0;
    queue.assertUsableBy(this.#session);
    const messageCount = queue.readyCount;
    if (ifUnused && queue.consumers.size > 0) throw preconditionFailed(`${queue.label} in use`);
    if (ifEmpty && !queue.isEmpty) throw preconditionFailed(`${queue.label} not empty`);
    this.#vhost.removeQueue(queue);
    return messageCount;
  }

  bind(request: BindingDeclaration): void {
    const declaration = this.#resolve(request);
    const source = this.#vhost.exchangeNamed(declaration.source);
    const { destinationKind, destination: name } = declaration;
    const destination = destinationKind === "queue" ? this.#usableQueue(name) : this.#vhost.exchangeNamed(name);
    if (!source.outgoing.has(bindingIdentity(declaration))) this.#vhost.addBinding(source, destination, declaration);
  }

  unbind(request: BindingDeclaration): void {
    const declaration = this.#resolve(request);
    const binding = this.#vhost.exchanges.get(declaration.source)?.outgoing.get(bindingIdentity(declaration));
    if (binding) this.#vhost.removeBinding(binding);
  }

  /** The queue that a purge, a consume or a get names. */
  queue(requested: string): Queue {
    const name = this.#queueName(requested);
    this.#rights.assertMay("read", "queue", name);
    return this.#usableQueue(name);
  }

  /** Dead-lettering reads from the queue and publishes in its declarer's name, so it needs both permissions. */
  assertMayDeadLetter(queueName: string, queueArguments: FieldTable): void {
    const exchange = stringOf(queueArguments.get("x-dead-letter-exchange"));
    const key = stringOf(queueArguments.get("x-dead-letter-routing-key"));
    if (exchange === undefined) return;
    this.#rights.assertMay("read", "queue", queueName);
    this.#rights.assertMay("write", "exchange", toText(exchange));
    if (key === undefined) return;
    const declared = this.#vhost.exchanges.get(toText(exchange));
    if (declared) this.#rights.assertMayUseKey("write", declared, key);
    else this.#rights.assertMayUseKeyOn("write", toText(exchange), key);
  }

  get #rights(): Rights {
    return this.#session.rights;
  }

  #addQueue(declaration: QueueDeclaration): Queue {
    this.assertMayDeadLetter(declaration.name, declaration.arguments);
    return this.#vhost.addQueue(declaration, declaration.exclusive ? this.#session : undefined);
  }

  #ensureQueue(declaration: QueueDeclaration): Queue {
    if (declaration.name === "") {
      const type = declaredType(declaration.arguments);
      if (type === "quorum" || type === "stream") {
        throw preconditionFailed(`Cannot declare a server-named queue for type rabbit_${type}_queue`);
      }
      const name = generateName("amq.gen-");
      this.#rights.assertMay("configure", "queue", name);
      return this.#addQueue({ ...declaration, name });
    }
    assertNotReserved("queue", declaration.name);
    this.#rights.assertMay("configure", "queue", declaration.name);
    const existing = this.#vhost.queues.get(declaration.name);
    const typed = withDefaultType(declaration, this.#vhost.settings?.defaultQueueType, existing?.settings.type);
    existing?.assertUsableBy(this.#session, declaration.exclusive);
    existing?.assertEquivalent(typed);
    return existing ?? this.#addQueue(typed);
  }

  #usableQueue(name: string): Queue {
    const queue = this.#vhost.queueNamed(name);
    queue.assertUsableBy(this.#session);
    return queue;
  }

  #queueName(requested: string): string {
    if (requested !== "") return requested;
    if (this.#lastDeclaredQueue === undefined) throw new AmqpError("NOT_FOUND", "no previously declared queue");
    return this.#lastDeclaredQueue;
  }

  #resolve(request: BindingDeclaration): BindingDeclaration {
    const isQueue = request.destinationKind === "queue";
    const source = withoutLineEnds(request.source);
    const destination = withoutLineEnds(isQueue ? this.#queueName(request.destination) : request.destination);
    assertNotDefaultExchange(source);
    if (!isQueue) assertNotDefaultExchange(destination);
    const key = isQueue && request.destination === "" && request.key === "" ? toByteString(destination) : request.key;
    this.#rights.assertMay("write", request.destinationKind, destination);
    this.#rights.assertMay("read", "exchange", source);
    this.#rights.assertMayUseKey("read", this.#vhost.exchanges.get(source), key);
    return { ...request, source, destination, key };
  }
}
