import { toByteString } from "../../message/block.ts";
import { AmqpError, preconditionFailed } from "../../message/errors.ts";
import { DIRECT_REPLY_QUEUE } from "../../message/properties.ts";
import type { BindingDeclaration, ExchangeDeclaration, QueueDeclaration } from "../definitions.ts";
import type { Queue } from "../queue/queue.ts";
import { declaredType } from "../queue/queue-settings.ts";
import { bindingIdentity } from "../routing/bindings.ts";
import { assertKnownType } from "../routing/exchange-settings.ts";
import type { Session } from "../session.ts";
import type { VirtualHost } from "../virtual-host.ts";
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
      this.#vhost.exchangeNamed(name);
      return;
    }
    assertKnownType(request.type, this.#vhost.services.exchangeTypes);
    const existing = this.#vhost.exchanges.get(name);
    if (existing) {
      existing.assertEquivalent(request);
      return;
    }
    assertNotReserved("exchange", name);
    this.#vhost.addExchange({ ...request, name });
  }

  deleteExchange(requested: string, ifUnused: boolean): void {
    const name = withoutLineEnds(requested);
    const label = this.#vhost.labelOf("exchange", name);
    assertNotDefaultExchange(name);
    if (name.startsWith("amq.")) throw new AmqpError("ACCESS_REFUSED", `deletion of system ${label} not allowed`);
    const exchange = this.#vhost.exchanges.get(name);
    if (exchange === undefined) return;
    if (ifUnused && exchange.outgoing.size > 0) throw preconditionFailed(`${label} in use`);
    this.#vhost.removeExchange(exchange);
  }

  declareQueue(request: QueueDeclaration, passive: boolean): QueueStatus {
    const name = withoutLineEnds(request.name);
    if (name.startsWith(DIRECT_REPLY_QUEUE)) {
      // Frameworks declare it to learn whether direct reply-to is on offer, or whether a requester still waits.
      if (name !== DIRECT_REPLY_QUEUE) this.#vhost.queueNamed(name);
      return { name, messageCount: 0, consumerCount: 1 };
    }
    const queue = passive ? this.#usableQueue(name) : this.#ensureQueue({ ...request, name });
    queue.touch();
    this.#lastDeclaredQueue = queue.name;
    return { name: queue.name, messageCount: queue.readyCount, consumerCount: queue.consumers.size };
  }

  /** Returns how many messages it held. */
  deleteQueue(name: string, ifUnused: boolean, ifEmpty: boolean): number {
    const queue = this.#vhost.queues.get(withoutLineEnds(this.#queueName(name)));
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
  queue(name: string): Queue {
    return this.#usableQueue(this.#queueName(name));
  }

  #ensureQueue(declaration: QueueDeclaration): Queue {
    const owner = declaration.exclusive ? this.#session : undefined;
    if (declaration.name === "") {
      const type = declaredType(declaration.arguments);
      if (type === "quorum" || type === "stream") {
        throw preconditionFailed(`Cannot declare a server-named queue for type rabbit_${type}_queue`);
      }
      return this.#vhost.addQueue({ ...declaration, name: generateName("amq.gen-") }, owner);
    }
    assertNotReserved("queue", declaration.name);
    const existing = this.#vhost.queues.get(declaration.name);
    existing?.assertUsableBy(this.#session, declaration.exclusive);
    existing?.assertEquivalent(declaration);
    return existing ?? this.#vhost.addQueue(declaration, owner);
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
    return { ...request, source, destination, key };
  }
}
