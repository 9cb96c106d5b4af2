import type { GenericSchema } from "valibot";
import type { User } from "../../broker/access/entries.ts";
import type { Privileges, Tag } from "../../broker/access/privileges.ts";
import type { Peer } from "../transport/host.ts";
import type { LoginCookies } from "./login-cookies.ts";
import type { ManagedNode } from "./managed-node.ts";

/** The tag that a user needs, or one that includes it. */
export type Needs = Tag;

export type ParamsOf<Path extends string> = Path extends `${string}:${infer Rest}`
  ? Rest extends `${infer Name}/${infer Tail}`
    ? Record<Name, string> & ParamsOf<Tail>
    : Record<Rest, string>
  : unknown;

export interface Call<Params = unknown, Body = unknown> {
  readonly node: ManagedNode;
  readonly user: User;
  readonly privileges: Privileges;
  readonly params: Params;
  readonly query: URLSearchParams;
  readonly body: Body;
  readonly request: Request;
  readonly cookies: LoginCookies;
}

export interface NameAndPassword {
  readonly username: string;
  readonly password: string;
}

/** One endpoint. The router and the OpenAPI description are both made from these. */
export interface Route<Path extends string = string, Body = unknown> {
  readonly method: "GET" | "PUT" | "POST" | "PATCH" | "DELETE";
  readonly path: Path;
  readonly summary: string;
  readonly needs: Needs;
  /** The query parameters that it reads, each with what it does. */
  readonly query?: Readonly<Record<string, string>>;
  /** A request without a body is checked as `{}`. */
  readonly body?: GenericSchema<unknown, Body>;
  /** For a body that may be larger than the usual mebibyte. */
  bodyMaxBytes?(node: ManagedNode): number;
  /** In place of `body`, for a file that the route parses itself: the whole body, or the `file` field of a form. */
  readonly takesFile?: boolean;
  /** For a route that logs its caller in from its body. That is then read before anyone is known, so it must be small. */
  credentialsIn?(body: Body): NameAndPassword;
  /** Who a caller is taken for that gives neither a password nor a cookie. */
  anonymousAs?(peer: Peer): NameAndPassword | undefined;
  /** Returns, or resolves to, a `Response`, `JsonText`, a value to send as JSON, or undefined for 204. */
  handle(call: Call<ParamsOf<Path>, Body>): unknown;
}

export function route<const Path extends string, Body = undefined>(definition: Route<Path, Body>): Route {
  return definition as Route;
}

/** An answer that is JSON already. */
export class JsonText {
  readonly text: string;

  constructor(text: string) {
    this.text = text;
  }
}

export function jsonTextOf(result: unknown): string {
  return result instanceof JsonText ? result.text : JSON.stringify(result);
}

/** What a route's `handle` has returned, as a response. */
export function responseOf(result: unknown): Response {
  if (result instanceof Response) return result;
  if (result === undefined) return new Response(null, { status: 204 });
  return new Response(jsonTextOf(result), { headers: { "content-type": "application/json" } });
}

/** The answer to a PUT: 201 if it made something, 204 if that was there already. */
export function created(isNew: boolean): Response {
  return new Response(null, { status: isNew ? 201 : 204 });
}
