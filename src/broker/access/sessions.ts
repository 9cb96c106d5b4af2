import { AmqpError } from "../../message/errors.ts";
import { Session, type SessionClient } from "../session.ts";
import type { VirtualHost } from "../virtual-host.ts";
import { isReached, type User } from "./entries.ts";
import { Rights } from "./rights.ts";

interface Presence {
  rights: Rights;
  readonly sessions: Set<Session>;
}

/** Who is in a virtual host: it admits sessions, and passes changes in their rights on to them. */
export class Sessions {
  readonly #vhost: VirtualHost;
  /** Kept after a user's last session, so that its next does not compile its patterns again. */
  readonly #byUser = new Map<string, Presence>();
  #connectionCount = 0;

  constructor(vhost: VirtualHost) {
    this.#vhost = vhost;
  }

  open(user: User, client: SessionClient | undefined): Session {
    const presence = this.#byUser.get(user.name) ?? { rights: this.#rightsOf(user.name), sessions: new Set() };
    const { rights } = presence;
    if (!rights.mayEnter) throw new AmqpError("NOT_ALLOWED", rights.entryRefusal);
    const limit = this.#vhost.settings?.limits["max-connections"];
    if (client && isReached(limit, this.#connectionCount)) {
      throw new AmqpError("NOT_ALLOWED", `${rights.entryRefusal}: connection limit (${limit}) is reached`);
    }
    const session = new Session(this.#vhost, user, rights, client);
    this.#byUser.set(user.name, presence);
    presence.sessions.add(session);
    if (client) this.#connectionCount++;
    return session;
  }

  forget(session: Session): void {
    if (this.#byUser.get(session.user.name)?.sessions.delete(session) && session.client) this.#connectionCount--;
  }

  get connectionCount(): number {
    return this.#connectionCount;
  }

  connections(): Session[] {
    return [...this.#byUser.keys()].flatMap((user) => this.connectionsOf(user));
  }

  connectionsOf(user: string): Session[] {
    return [...(this.#byUser.get(user)?.sessions ?? [])].filter((session) => session.client);
  }

  /** The user, or its permissions here, have changed. */
  reauthorize(user: string): void {
    const presence = this.#byUser.get(user);
    if (presence === undefined) return;
    if (this.#vhost.services.directory.records.get("user", user) === undefined) {
      this.#end(user, presence, `user '${user}' is deleted`);
      return;
    }
    presence.rights = this.#rightsOf(user);
    for (const session of presence.sessions) session.reauthorize(presence.rights);
  }

  reauthorizeAll(users: ReadonlySet<string>): void {
    for (const user of this.#byUser.keys()) if (users.has(user)) this.reauthorize(user);
  }

  endAll(why: string): void {
    for (const [user, presence] of this.#byUser) this.#end(user, presence, why);
  }

  #end(user: string, { sessions }: Presence, why: string): void {
    for (const session of sessions) {
      session.rights = new Rights(this.#vhost.name, user);
      session.client?.close(new AmqpError("CONNECTION_FORCED", why));
      session.close();
    }
    this.#byUser.delete(user);
  }

  #rightsOf(user: string): Rights {
    return new Rights(this.#vhost.name, user, this.#vhost.services.directory);
  }
}
