import { AmqpError } from "../message/errors.ts";
import { MessageEditor } from "../message/message-editor.ts";
import type { User } from "./access/users.ts";
import type { Clock } from "./clock.ts";
import { type Definition, decodeDefinition } from "./definitions.ts";
import type { Limits } from "./limits.ts";
import type { Logger } from "./logger.ts";
import { withBuiltInTypes } from "./routing/exchange-types.ts";
import type { ExchangeType } from "./routing/router.ts";
import type { Services } from "./services.ts";
import { Session } from "./session.ts";
import type { Store } from "./store.ts";
import { Timers } from "./timers.ts";
import { Turn } from "./turn.ts";
import { VirtualHost } from "./virtual-host.ts";

const RESTORES_AT_ONCE = 64;

export interface BrokerParts {
  readonly clock: Clock;
  readonly store: Store;
  readonly logger: Logger;
  readonly limits: Limits;
  readonly vhosts: readonly string[];
  readonly exchangeTypes: Readonly<Record<string, ExchangeType>>;
}

/** The model as a whole: every virtual host, over one store and one clock. */
export class Broker implements Services {
  readonly clock: Clock;
  readonly store: Store;
  readonly logger: Logger;
  readonly limits: Limits;
  readonly exchangeTypes: ReadonlyMap<string, ExchangeType>;
  readonly timers: Timers;
  readonly turn: Turn;
  readonly editor = new MessageEditor();
  readonly vhosts = new Map<string, VirtualHost>();
  isStopping = false;

  readonly reportBug = (error: unknown): void => this.logger.error({ err: error }, "internal error");

  private constructor(parts: BrokerParts) {
    this.clock = parts.clock;
    this.store = parts.store;
    this.logger = parts.logger;
    this.limits = parts.limits;
    this.exchangeTypes = withBuiltInTypes(parts.exchangeTypes);
    this.timers = new Timers(parts.clock, this.reportBug);
    this.turn = new Turn(parts.clock, this.reportBug);
    for (const name of parts.vhosts) this.#ensureVhost(name);
  }

  /** Makes a broker with everything that the store holds. */
  static async open(parts: BrokerParts): Promise<Broker> {
    const broker = new Broker(parts);
    await broker.#restore();
    broker.timers.start();
    broker.turn.start();
    return broker;
  }

  openSession(vhostName: string, user: User): Session {
    const vhost = this.vhosts.get(vhostName);
    if (vhost === undefined) throw new AmqpError("NOT_ALLOWED", `vhost ${vhostName} not found`);
    return new Session(vhost, user);
  }

  /** Stops everything that happens by itself. Connections may still be answered and closed. */
  beginStopping(): void {
    this.isStopping = true;
    this.timers.stop();
  }

  stop(): void {
    this.beginStopping();
    this.turn.stop();
  }

  #ensureVhost(name: string): VirtualHost {
    const vhost = this.vhosts.get(name) ?? new VirtualHost(name, this);
    this.vhosts.set(name, vhost);
    return vhost;
  }

  async #restore(): Promise<void> {
    for (const [id, json] of this.store.takeDefinitions()) {
      const definition = decodeDefinition(json);
      try {
        this.#restoreDefinition(id, definition);
      } catch (cause) {
        if (!(cause instanceof AmqpError)) throw cause;
        const name = definition.kind === "binding" ? `from '${definition.source}'` : `'${definition.name}'`;
        throw new Error(
          `cannot restore the ${definition.kind} ${name} in vhost '${definition.vhost}': ${cause.detail}`,
        );
      }
    }
    const holders = [...this.vhosts.values()].flatMap((vhost) => [
      ...vhost.exchanges.values(),
      ...vhost.queues.values(),
    ]);
    for (let i = 0; i < holders.length; i += RESTORES_AT_ONCE) {
      await Promise.all(holders.slice(i, i + RESTORES_AT_ONCE).map((holder) => holder.restore()));
    }
  }

  // A virtual host that holds anything durable comes back whether or not it is still configured.
  #restoreDefinition(id: number, definition: Definition): void {
    const vhost = this.#ensureVhost(definition.vhost);
    if (definition.kind === "exchange") vhost.addExchange(definition, id);
    else if (definition.kind === "queue") vhost.addQueue(definition, undefined, id);
    else {
      const { source, destination, destinationKind } = definition;
      const target = destinationKind === "queue" ? vhost.queueNamed(destination) : vhost.exchangeNamed(destination);
      vhost.addBinding(vhost.exchangeNamed(source), target, definition, id);
    }
  }
}
