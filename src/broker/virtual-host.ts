import { AmqpError, preconditionFailed } from "../message/errors.ts";
import { EMPTY_TABLE } from "../message/field-value.ts";
import { isReached, type Vhost } from "./access/entries.ts";
import { PolicySet } from "./access/policies.ts";
import { Sessions } from "./access/sessions.ts";
import {
  type BindingDeclaration,
  type Definition,
  type ExchangeDeclaration,
  encodeDefinition,
  type QueueDeclaration,
} from "./definitions.ts";
import type { Pacer } from "./pacer.ts";
import type { Queue } from "./queue/queue.ts";
import { readQueueSettings } from "./queue/queue-settings.ts";
import { StreamQueue } from "./queue/stream-queue.ts";
import { WorkQueue } from "./queue/work-queue.ts";
import { Binding, type Destination } from "./routing/bindings.ts";
import { Exchange } from "./routing/exchange.ts";
import { readExchangeSettings } from "./routing/exchange-settings.ts";
import { Postman } from "./routing/postman.ts";
import type { Services } from "./services.ts";
import type { Session } from "./session.ts";
import { newTraffic } from "./stats/traffic.ts";

export const BUILT_IN_EXCHANGES: readonly ExchangeDeclaration[] = [
  { name: "", type: "direct", internal: false },
  { name: "amq.direct", type: "direct", internal: false },
  { name: "amq.fanout", type: "fanout", internal: false },
  { name: "amq.topic", type: "topic", internal: false },
  { name: "amq.headers", type: "headers", internal: false },
  { name: "amq.match", type: "headers", internal: false },
  { name: "amq.rabbitmq.trace", type: "topic", internal: true },
].map((builtIn) => ({ ...builtIn, durable: true, autoDelete: false, arguments: EMPTY_TABLE }));

/**
 * A name space of exchanges, queues and bindings. It keeps them consistent with each other and with the store.
 * The `add` methods take a `storedId` for something that the store already has.
 */
export class VirtualHost {
  readonly name: string;
  readonly id: string;
  readonly services: Services;
  readonly exchanges = new Map<string, Exchange>();
  readonly queues = new Map<string, Queue>();
  readonly postman = new Postman(this);
  readonly traffic = newTraffic();
  readonly sessions = new Sessions(this);
  /** Resolves once the latest change of policies has reached every exchange and queue. */
  policiesApplied: Promise<void> = Promise.resolve();
  #policies: PolicySet;
  #bindingCount = 0;
  #listedQueues: Queue[] | undefined;

  constructor(name: string, id: string, services: Services) {
    this.name = name;
    this.id = id;
    this.services = services;
    this.#policies = new PolicySet(services.directory, name);
    for (const builtIn of BUILT_IN_EXCHANGES) {
      const settings = readExchangeSettings(builtIn, builtIn.name, services.exchangeTypes);
      this.exchanges.set(builtIn.name, this.#withPolicies(new Exchange(this, builtIn, settings, undefined)));
    }
  }

  /** The queues that operators are shown, by name. */
  listedQueues(): readonly Queue[] {
    this.#listedQueues ??= [...this.queues.values()]
      .filter(({ isListed }) => isListed)
      .sort((a, b) => (a.name < b.name ? -1 : 1));
    return this.#listedQueues;
  }

  /** Its entry in the directory. Undefined once it is deleted. */
  get settings(): Vhost | undefined {
    return this.services.directory.records.get("vhost", this.name);
  }

  /** Applies the directory's policies for it. Many patterns on many names take long, so a `pacer` may spread the work. */
  followPolicies(pacer?: Pacer): void {
    this.#policies = new PolicySet(this.services.directory, this.name);
    this.policiesApplied = this.#applyPolicies(pacer).catch(this.services.reportBug);
  }

  /** Closes its connections and removes all that it holds, in one run, so a crash leaves all of it or none. */
  destroy(): void {
    this.sessions.endAll(`vhost '${this.name}' is deleted`);
    for (const queue of this.queues.values()) this.removeQueue(queue);
    for (const exchange of this.exchanges.values()) this.removeExchange(exchange);
  }

  labelOf(kind: "queue" | "exchange", name: string): string {
    return `${kind} '${name}' in vhost '${this.name}'`;
  }

  notFound(kind: "queue" | "exchange", name: string): AmqpError {
    return new AmqpError("NOT_FOUND", `no ${this.labelOf(kind, name)}`);
  }

  exchangeNamed(name: string): Exchange {
    const exchange = this.exchanges.get(name);
    if (exchange === undefined) throw this.notFound("exchange", name);
    return exchange;
  }

  queueNamed(name: string): Queue {
    const queue = this.queues.get(name);
    if (queue === undefined) throw this.notFound("queue", name);
    return queue;
  }

  addExchange(declaration: ExchangeDeclaration, storedId?: number): Exchange {
    const { name, durable } = declaration;
    const settings = readExchangeSettings(declaration, this.labelOf("exchange", name), this.services.exchangeTypes);
    const id =
      storedId ?? this.#admit({ ...declaration, kind: "exchange", ...this.#place }, this.exchanges.size, durable);
    const exchange = new Exchange(this, declaration, settings, id);
    this.exchanges.set(name, this.#withPolicies(exchange));
    this.postman.routes.invalidate();
    return exchange;
  }

  addQueue(declaration: QueueDeclaration, owner: Session | undefined, storedId?: number): Queue {
    const settings = readQueueSettings(declaration, this.labelOf("queue", declaration.name));
    const isStored = declaration.durable && !declaration.exclusive;
    const limit = this.settings?.limits["max-queues"];
    if (storedId === undefined && isReached(limit, this.queues.size)) {
      throw preconditionFailed(
        `cannot declare queue '${declaration.name}': queue limit in vhost '${this.name}' (${limit}) is reached`,
      );
    }
    const definitionId =
      storedId ?? this.#admit({ ...declaration, kind: "queue", ...this.#place }, this.queues.size, isStored);
    const birth = { vhost: this, declaration, settings, definitionId, owner };
    const queue = settings.type === "stream" ? new StreamQueue(birth) : new WorkQueue(birth);
    this.queues.set(queue.name, this.#withPolicies(queue));
    if (queue.isListed) this.#listedQueues = undefined;
    owner?.exclusiveQueues.add(queue);
    this.postman.routes.invalidate();
    return queue;
  }

  addBinding(source: Exchange, destination: Destination, declaration: BindingDeclaration, storedId?: number): Binding {
    const binding = new Binding(source, destination, declaration);
    const isStored = source.isStored && destination.isStored;
    binding.attach();
    try {
      const definition = { ...declaration, kind: "binding", ...this.#place } as const;
      binding.definitionId = storedId ?? this.#admit(definition, this.#bindingCount, isStored);
    } catch (error) {
      binding.detach();
      throw error;
    }
    this.#bindingCount++;
    this.postman.routes.invalidate();
    return binding;
  }

  removeQueue(queue: Queue): void {
    if (queue.isDeleted) return;
    this.queues.delete(queue.name);
    if (queue.isListed) this.#listedQueues = undefined;
    queue.owner?.exclusiveQueues.delete(queue);
    queue.destroy();
    this.#forget(queue);
    this.#removeBindings([...queue.incoming]);
  }

  removeExchange(exchange: Exchange): void {
    this.#removeBindings(this.#dropExchange(exchange));
  }

  removeBinding(binding: Binding): void {
    this.#removeBindings([binding]);
  }

  /** Exchanges go first, so that what a queue's new policy dead-letters is routed by the new policies too. */
  async #applyPolicies(pacer: Pacer | undefined): Promise<void> {
    const policies = this.#policies;
    for (const subjects of [this.exchanges, this.queues]) {
      for (const subject of subjects.values()) {
        this.#withPolicies(subject);
        if (!pacer?.isDue) continue;
        await pacer.pause();
        if (this.services.isStopping) return;
        if (this.#policies !== policies) return this.policiesApplied;
      }
    }
  }

  #withPolicies<Subject extends Destination>(subject: Subject): Subject {
    if (subject.kind === "queue") subject.applyPolicies(this.#policies.chooseFor(subject.settings.type, subject.name));
    else subject.applyPolicy(this.#policies.chooseFor("exchange", subject.name).policy);
    return subject;
  }

  get #place(): Pick<Definition, "vhost" | "vhostId"> {
    return { vhost: this.name, vhostId: this.id };
  }

  /** Returns the bindings that must go with it. */
  #dropExchange(exchange: Exchange): Binding[] {
    this.exchanges.delete(exchange.name);
    exchange.destroy();
    this.#forget(exchange);
    return [...exchange.outgoing.values(), ...exchange.incoming];
  }

  /** A list rather than recursion, since a chain of auto-delete exchanges can be any length. */
  #removeBindings(doomed: Binding[]): void {
    for (const binding of doomed) {
      const { source } = binding;
      if (source.outgoing.get(binding.identity) !== binding) continue;
      binding.detach();
      this.#bindingCount--;
      this.#forget(binding);
      if (source.declaration.autoDelete && source.outgoing.size === 0 && this.exchanges.get(source.name) === source) {
        for (const incoming of this.#dropExchange(source)) doomed.push(incoming);
      }
    }
  }

  /** Applies the limit on its kind, and stores the definition if it is durable. */
  #admit(definition: Definition, count: number, isStored: boolean): number | undefined {
    const limit = this.services.limits[`${definition.kind}s`];
    if (count >= limit) {
      throw preconditionFailed(
        `cannot declare ${definition.kind}: ${definition.kind} limit in vhost '${this.name}' (${limit}) is reached`,
      );
    }
    return isStored ? this.services.store.define(encodeDefinition(definition)) : undefined;
  }

  #forget({ definitionId }: Queue | Exchange | Binding): void {
    if (definitionId !== undefined) this.services.store.undefine(definitionId);
    this.postman.routes.invalidate();
  }
}
