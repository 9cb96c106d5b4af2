import { HttpError, refusalOf } from "../errors.ts";
import { authorize, stillLoggedIn } from "../login.ts";
import { type Call, type Route, responseOf } from "../route.ts";

/** A call that has been admitted by one node, in a form that another can answer. */
export interface Errand {
  readonly route: string;
  readonly url: string;
  readonly headers: [string, string][];
  readonly params: unknown;
  readonly query: string;
  readonly body: unknown;
  readonly userName: string;
  /** A node that is cut off from the database may have admitted the caller by a password that has been changed. */
  readonly passwordHash: string | undefined;
}

export interface Outcome {
  readonly status: number;
  readonly headers: [string, string][];
  readonly body: Uint8Array;
  readonly refusal?: { readonly error: string; readonly reason: string };
}

export function nameOf({ method, path }: Route): string {
  return `${method} ${path}`;
}

export function errandOf(route: Route, { request, params, query, body, user }: Call): Errand {
  const [headers, passwordHash] = [[...request.headers], user.password?.hash];
  const { url } = request;
  return { route: nameOf(route), url, headers, params, query: String(query), body, userName: user.name, passwordHash };
}

export async function runErrand(route: Route, errand: Errand, here: Pick<Call, "node" | "cookies">): Promise<Outcome> {
  const { url, headers, params, body } = errand;
  try {
    const user = stillLoggedIn(here.node, errand.userName, errand.passwordHash);
    const privileges = authorize(here.node, user, route.needs);
    const request = new Request(url, { method: route.method, headers });
    const query = new URLSearchParams(errand.query);
    const response = responseOf(await route.handle({ ...here, user, privileges, params, query, body, request }));
    return {
      status: response.status,
      headers: [...response.headers],
      body: new Uint8Array(await response.arrayBuffer()),
    };
  } catch (error) {
    const refusal = refusalOf(error);
    if (refusal === undefined) throw error;
    return {
      status: refusal.status,
      headers: [],
      body: new Uint8Array(),
      refusal: { error: refusal.error, reason: refusal.message },
    };
  }
}

/** Throws if the errand was refused. */
export function bodyOf({ status, body, refusal }: Outcome): Uint8Array {
  if (refusal) throw new HttpError(status, refusal.error, refusal.reason);
  return body;
}

export function relay(outcome: Outcome): Response {
  const body = bodyOf(outcome);
  return new Response(body.length > 0 ? body : null, outcome);
}
