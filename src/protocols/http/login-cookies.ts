import { randomBytes } from "node:crypto";
import { parse, serialize } from "hono/utils/cookie";
import { type Caller, GUEST, placeOf } from "../../broker/access/authenticator.ts";
import type { User } from "../../broker/access/entries.ts";
import { LoginThrottle } from "../../broker/access/login-throttle.ts";
import type { Topic } from "../../broker/cluster.ts";
import type { ManagedNode } from "./managed-node.ts";

const LIFETIME_MS = 12 * 3_600_000;
const LOGINS_PER_USER_MAX = 100;
const FOUND_ELSEWHERE_MAX = 10_000;

interface Login {
  readonly user: User;
  readonly untilMs: number;
}

interface Lookup {
  readonly token: string;
  readonly revokes?: boolean;
}

/** Browsers share cookies between the ports of a host, so two brokers on one machine need two names. */
function cookieNameOf({ url }: Request): string {
  return `leveret${new URL(url).port}`;
}

function tokenOf(request: Request): string {
  return parse(request.headers.get("cookie") ?? "")[cookieNameOf(request)] ?? "";
}

function setCookie(request: Request, token: string, lifetimeMs: number): string {
  const secure = [request.url, request.headers.get("origin")].some((url) => url?.startsWith("https:"));
  const maxAge = lifetimeMs / 1000;
  return serialize(cookieNameOf(request), token, { httpOnly: true, sameSite: "Strict", path: "/", secure, maxAge });
}

/**
 * The logins of browsers. They are kept in memory, and end when the user's password changes. In a cluster each stays
 * with the node that issued it, and the others ask. A cookie that no node knows is throttled like a wrong password.
 */
export class LoginCookies {
  readonly #node: ManagedNode;
  readonly #logins = new Map<string, Login>();
  readonly #lookups: Topic<Lookup, Login | undefined> | undefined;
  /** Tokens that another node has vouched for, oldest first. It is still asked each time, so a logout holds at once. */
  readonly #foundElsewhere = new Set<string>();
  readonly #throttle: LoginThrottle;

  constructor(node: ManagedNode) {
    this.#node = node;
    this.#throttle = new LoginThrottle(node.clock);
    this.#lookups = node.cluster?.offer("login", (lookup: Lookup) => this.#findHere(lookup));
  }

  /** Returns a Set-Cookie header. */
  issue(request: Request, user: User): string {
    const nowMs = this.#node.clock.nowMs();
    const own = [...this.#logins].filter(([, login]) => login.user.name === user.name);
    for (const [token] of own.slice(0, 1 - LOGINS_PER_USER_MAX)) this.#logins.delete(token);
    for (const [token, { untilMs }] of this.#logins) if (untilMs <= nowMs) this.#logins.delete(token);
    const token = randomBytes(32).toString("base64url");
    this.#logins.set(token, { user, untilMs: nowMs + LIFETIME_MS });
    return setCookie(request, token, LIFETIME_MS);
  }

  /** Returns a Set-Cookie header. */
  async revoke(request: Request): Promise<string> {
    await this.#find({ token: tokenOf(request), revokes: true });
    return setCookie(request, "", 0);
  }

  /** The user as it is now, so that changed tags count at once. */
  async userOf(request: Request, caller: Caller): Promise<User | undefined> {
    const login = await this.#findFor(caller, tokenOf(request));
    if (login === undefined || login.untilMs <= this.#node.clock.nowMs()) return undefined;
    const user = this.#node.directory.records.get("user", login.user.name);
    const isSame = user !== undefined && user.password?.hash === login.user.password?.hash;
    return isSame && (caller.isLoopback || user.name !== GUEST) ? user : undefined;
  }

  async #findFor(caller: Caller, token: string): Promise<Login | undefined> {
    if (token === "" || this.#lookups === undefined || this.#logins.has(token)) return this.#findHere({ token });
    const known = this.#foundElsewhere;
    let login: Login | undefined;
    const ask = async (): Promise<boolean> => {
      login = await this.#find({ token });
      return login !== undefined;
    };
    await (known.has(token) ? ask() : this.#throttle.attempt(placeOf(caller), ask));
    known.delete(token);
    if (login) known.add(token);
    if (known.size > FOUND_ELSEWHERE_MAX) known.delete(known.values().next().value as string);
    return login;
  }

  async #find(lookup: Lookup): Promise<Login | undefined> {
    if (lookup.token === "") return undefined;
    return this.#findHere(lookup) ?? (await this.#lookups?.askAll(lookup))?.answers.find((login) => login);
  }

  #findHere({ token, revokes }: Lookup): Login | undefined {
    const login = this.#logins.get(token);
    if (revokes) this.#logins.delete(token);
    return login;
  }
}
