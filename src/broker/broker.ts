import { AmqpError } from "../message/errors.ts";
import { MessageEditor } from "../message/message-editor.ts";
import type { Directory } from "./access/directory.ts";
import { wasDeleted } from "./access/edit.ts";
import { type Change, isReached, type User } from "./access/entries.ts";
import type { Clock } from "./clock.ts";
import { type Definition, decodeDefinition } from "./definitions.ts";
import type { Limits } from "./limits.ts";
import type { Logger } from "./logger.ts";
import { Pacer } from "./pacer.ts";
import { withBuiltInTypes } from "./routing/exchange-types.ts";
import type { ExchangeType } from "./routing/router.ts";
import type { Services } from "./services.ts";
import type { Session, SessionClient } from "./session.ts";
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
  readonly directory: Directory;
  /** Which of the directory's virtual hosts are this broker's, when it shares them with others. Default: all. */
  readonly holds?: (vhost: string) => boolean;
  readonly exchangeTypes: Readonly<Record<string, ExchangeType>>;
}

/** The model as a whole: virtual hosts over one store and one clock, kept in step with the directory. */
export class Broker implements Services {
  readonly clock: Clock;
  readonly store: Store;
  readonly logger: Logger;
  readonly limits: Limits;
  readonly directory: Directory;
  readonly exchangeTypes: ReadonlyMap<string, ExchangeType>;
  readonly timers: Timers;
  readonly turn: Turn;
  readonly editor = new MessageEditor();
  readonly vhosts = new Map<string, VirtualHost>();
  isStopping = false;
  readonly #holds: (vhost: string) => boolean;
  #stopWatching: (() => void) | undefined;

  readonly reportBug = (error: unknown): void => this.logger.error({ err: error }, "internal error");

  private constructor(parts: BrokerParts) {
    this.clock = parts.clock;
    this.store = parts.store;
    this.logger = parts.logger;
    this.limits = parts.limits;
    this.exchangeTypes = withBuiltInTypes(parts.exchangeTypes);
    this.timers = new Timers(parts.clock, this.reportBug);
    this.turn = new Turn(parts.clock, this.reportBug);
    this.directory = parts.directory;
    this.#holds = parts.holds ?? (() => true);
  }

  /** Makes a broker with everything that the store holds. */
  static async open(parts: BrokerParts): Promise<Broker> {
    const broker = new Broker(parts);
    await broker.#restore();
    // The directory may have changed meanwhile.
    for (const vhost of broker.vhosts.values()) vhost.followPolicies();
    const listed = broker.directory.records.list("vhost").map(({ name }) => name);
    for (const name of [...broker.vhosts.keys(), ...listed]) broker.#followVhost(name);
    broker.#stopWatching = broker.directory.watch((changes) => broker.#follow(changes));
    broker.timers.start();
    broker.turn.start();
    return broker;
  }

  /** A session without a client, such as an HTTP request's, does not count as a connection. */
  openSession(vhostName: string, user: User, client?: SessionClient): Session {
    const vhost = this.vhosts.get(vhostName);
    if (vhost === undefined) throw new AmqpError("NOT_ALLOWED", `vhost ${vhostName} not found`);
    if (client) {
      const limit = user.limits["max-connections"];
      if (limit !== undefined && isReached(limit, this.sessionsOf(user.name).length)) {
        const detail = `connection refused for user '${user.name}': user connection limit (${limit}) is reached`;
        throw new AmqpError("NOT_ALLOWED", detail);
      }
    }
    return vhost.sessions.open(user, client);
  }

  sessionsOf(user: string): Session[] {
    return [...this.vhosts.values()].flatMap((vhost) => vhost.sessions.connectionsOf(user));
  }

  /** Stops everything that happens by itself. Connections may still be answered and closed. */
  beginStopping(): void {
    this.isStopping = true;
    this.#stopWatching?.();
    this.timers.stop();
  }

  stop(): void {
    this.beginStopping();
    this.turn.stop();
  }

  /** Removes the virtual host, with its data, if it was deleted, and makes it if it is new. */
  #followVhost(name: string): void {
    const id = this.directory.records.get("vhost", name)?.id;
    const held = this.vhosts.get(name);
    if (held?.id === id) return;
    this.vhosts.delete(name);
    held?.destroy();
    if (id !== undefined && this.#holds(name)) this.vhosts.set(name, new VirtualHost(name, id, this));
  }

  #follow(changes: readonly Change[]): void {
    for (const { kind, entry } of changes) if (kind === "vhost") this.#followVhost(entry.name);
    const users = new Set<string>();
    const withNewPolicies = new Set<string>();
    for (const { kind, entry } of changes) {
      if (kind === "user") users.add(entry.name);
      else if (kind === "policy" || kind === "operatorPolicy") withNewPolicies.add(entry.vhost);
      else if (kind === "permission" || kind === "topicPermissions") {
        this.vhosts.get(entry.vhost)?.sessions.reauthorize(entry.user);
      }
    }
    if (users.size > 0) for (const vhost of this.vhosts.values()) vhost.sessions.reauthorizeAll(users);
    for (const name of withNewPolicies) this.vhosts.get(name)?.followPolicies(new Pacer(this.clock));
  }

  /**
   * Data goes only if the directory knows that its virtual host was deleted, which a crash must have interrupted. If
   * the directory has never heard of it, as when that was lost, the virtual host is made again.
   */
  async #restoreVhost({ vhost: name, vhostId }: Definition): Promise<VirtualHost> {
    const { directory } = this;
    const isDeleted = wasDeleted(directory.records, name, vhostId);
    if (!isDeleted && directory.records.get("vhost", name) === undefined) {
      this.logger.warn(
        { vhost: name },
        "the directory lacked a virtual host that holds data: made it, for administrators",
      );
      await directory.edit(async (edit) => {
        edit.putVhost(name);
        for (const user of edit.list("user"))
          if (user.tags.includes("administrator")) await edit.grantAll(name, user.name);
      });
    }
    const id = isDeleted ? vhostId : (directory.records.get("vhost", name)?.id ?? vhostId);
    const vhost = new VirtualHost(name, id, this);
    this.vhosts.set(name, vhost);
    return vhost;
  }

  async #restore(): Promise<void> {
    for (const [id, json] of this.store.takeDefinitions()) {
      const definition = decodeDefinition(json);
      const vhost = this.vhosts.get(definition.vhost) ?? (await this.#restoreVhost(definition));
      try {
        this.#restoreDefinition(vhost, id, definition);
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

  #restoreDefinition(vhost: VirtualHost, id: number, definition: Definition): void {
    if (definition.kind === "exchange") vhost.addExchange(definition, id);
    else if (definition.kind === "queue") vhost.addQueue(definition, undefined, id);
    else {
      const { source, destination, destinationKind } = definition;
      const target = destinationKind === "queue" ? vhost.queueNamed(destination) : vhost.exchangeNamed(destination);
      vhost.addBinding(vhost.exchangeNamed(source), target, definition, id);
    }
  }
}
