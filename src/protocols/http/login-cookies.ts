import { randomBytes } from "node:crypto";
import { parse, serialize } from "hono/utils/cookie";
import { GUEST } from "../../broker/access/authenticator.ts";
import type { User } from "../../broker/access/entries.ts";
import type { Topic } from "../../broker/cluster.ts";
import type { ManagedNode } from "./managed-node.ts";

const LIFETIME_MS = 12 * 3_600_000;
const LOGINS_PER_USER_MAX = 100;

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
 * with the node that issued it, and the others ask.
 */
export class LoginCookies {
  readonly #node: ManagedNode;
  readonly #logins = new Map<string, Login>();
  readonly #lookups: Topic<Lookup, Login | undefined> | undefined;

  constructor(node: ManagedNode) {
    this.#node = node;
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
  async userOf(request: Request, isLoopback: boolean): Promise<User | undefined> {
    const login = await this.#find({ token: tokenOf(request) });
    if (login === undefined || login.untilMs <= this.#node.clock.nowMs()) return undefined;
    const user = this.#node.directory.records.get("user", login.user.name);
    const isSame = user !== undefined && user.password?.hash === login.user.password?.hash;
    return isSame && (isLoopback || user.name !== GUEST) ? user : undefined;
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
