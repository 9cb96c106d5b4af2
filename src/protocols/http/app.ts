import type { IncomingMessage, RequestListener, ServerResponse } from "node:http";
import { getRequestListener, type HttpBindings } from "@hono/node-server";
import { RESPONSE_ALREADY_SENT } from "@hono/node-server/utils/response";
import { type Context, Hono } from "hono";
import { auth } from "hono/utils/basic-auth";
import { BODY_MAX_BYTES, readJson, readUpload } from "./body.ts";
import { ClusterApi } from "./cluster/cluster-api.ts";
import { consoleFile } from "./console-files.ts";
import { HttpError, notFound, refusalOf } from "./errors.ts";
import type { HttpOptions } from "./http-server.ts";
import { authorize, logIn, stillLoggedIn } from "./login.ts";
import { LoginCookies } from "./login-cookies.ts";
import type { ManagedNode } from "./managed-node.ts";
import { isListedOrigin, type Screening, screenRequest } from "./request-guard.ts";
import { type Call, jsonTextOf, type Route, responseOf } from "./route.ts";
import { ROUTES } from "./routes/index.ts";

type Env = { Bindings: HttpBindings; Variables: { peer: Screening["peer"] } };

/** From the request line itself, since a URL parser would take a queue named `%2E%2E` for a step up. */
function pathOf(target: string): string {
  const [path = ""] = target.replace(/^https?:\/\/[^/]*/, "").split("?");
  return path.replace(/^(\/api\/exchanges\/[^/]+)\/\//, "$1/amq.default/").replace(/(?<=.)\/$/, "");
}

/** A stranger's body is not read, unless it is what logs the stranger in. */
async function admit(node: ManagedNode, cookies: LoginCookies, route: Route, context: Context<Env>) {
  const { peer } = context.var;
  const { incoming } = context.env;
  const maxBytes = route.bodyMaxBytes?.(node) ?? BODY_MAX_BYTES;
  const readBody = async (): Promise<unknown> =>
    route.takesFile ? readUpload(incoming, maxBytes) : route.body && readJson(incoming, route.body, maxBytes);
  if (route.credentialsIn) {
    const body = await readBody();
    const user = await logIn(node, route.credentialsIn(body), peer);
    return { user, privileges: authorize(node, user, route.needs), body };
  }
  const given = auth(context.req.raw);
  const remembered = given ? undefined : await cookies.userOf(context.req.raw, peer);
  const admitted = remembered ?? (await logIn(node, given ?? route.anonymousAs?.(peer), peer));
  authorize(node, admitted, route.needs);
  const body = await readBody();
  // Again, because a caller can hold its body back for minutes, until after it has lost its rights.
  const user = stillLoggedIn(node, admitted.name, admitted.password?.hash);
  return { user, privileges: authorize(node, user, route.needs), body };
}

async function callOf(node: ManagedNode, cookies: LoginCookies, route: Route, context: Context<Env>): Promise<Call> {
  const request = context.req.raw;
  const { user, privileges, body } = await admit(node, cookies, route, context);
  const query = new URL(request.url).searchParams;
  return { node, user, privileges, params: context.req.param(), query, body, request, cookies };
}

/** JSON goes straight to the socket: the web stream inside a `Response` costs more than most requests' own work. */
function send(outgoing: ServerResponse, result: unknown): Response {
  if (result instanceof Response || result === undefined) return responseOf(result);
  outgoing.setHeader("content-type", "application/json").end(jsonTextOf(result));
  return RESPONSE_ALREADY_SENT;
}

/** Not Hono's middleware, which would miss what `send` writes. */
function allowOrigin({ headers }: IncomingMessage, outgoing: ServerResponse): void {
  outgoing
    .setHeader("access-control-allow-origin", headers.origin as string)
    .setHeader("access-control-allow-credentials", "true")
    .setHeader("access-control-allow-methods", "GET, PUT, POST, PATCH, DELETE")
    .setHeader("access-control-allow-headers", headers["access-control-request-headers"] ?? "")
    .setHeader("access-control-expose-headers", "location");
}

function refuse(node: ManagedNode, error: unknown, { req }: Context<Env>): Response {
  const refusal = refusalOf(error) ?? new HttpError(500, "internal_server_error", "see the broker's log");
  if (refusal.status === 500) node.logger.error({ err: error, path: req.path }, "internal error in the HTTP API");
  const response = Response.json({ error: refusal.error, reason: refusal.message }, { status: refusal.status });
  // The challenge makes a browser ask for a password itself, which a page with its own form does not want.
  if (refusal.status === 401 && !req.header("x-requested-with")) {
    response.headers.set("www-authenticate", 'Basic realm="Leveret"');
  }
  return response;
}

export function createApp(node: ManagedNode, { allowedOrigins }: HttpOptions): RequestListener {
  const app = new Hono<Env>({ getPath: (_request, options) => pathOf(options?.env?.incoming.url ?? "/") });
  const cookies = new LoginCookies(node);
  const cluster = node.cluster && new ClusterApi(node.cluster, ROUTES, { node, cookies });
  app.use(async (context, next) => {
    const { incoming, outgoing } = context.env;
    const { refusal, peer } = screenRequest(incoming, allowedOrigins);
    outgoing.setHeader("x-content-type-options", "nosniff").setHeader("cache-control", "no-store");
    if (refusal !== undefined) throw new HttpError(403, "forbidden", refusal);
    context.set("peer", peer);
    if (!isListedOrigin(incoming.headers.origin ?? "null", allowedOrigins)) return next();
    allowOrigin(incoming, outgoing);
    return incoming.method === "OPTIONS" ? new Response(null, { status: 204 }) : next();
  });

  app.get("/", () => consoleFile("index.html"));
  app.get("/console/:name", (context) => consoleFile(context.req.param("name")));
  for (const route of ROUTES) {
    app.on(route.method, route.path, async (context) => {
      const call = await callOf(node, cookies, route, context);
      return cluster ? cluster.answer(route, call) : send(context.env.outgoing, await route.handle(call));
    });
  }
  for (const [path, routes] of methodsByPath()) {
    app.all(path, () => new Response(null, { status: 405, headers: { allow: routes.join(", ") } }));
  }
  app.notFound((context) => refuse(node, notFound(), context));
  app.onError((error, context) => refuse(node, error, context));
  return getRequestListener(app.fetch, { overrideGlobalObjects: false, hostname: "localhost" });
}

function methodsByPath(): Map<string, string[]> {
  const methods = new Map<string, string[]>();
  for (const { path, method } of ROUTES) methods.set(path, [...(methods.get(path) ?? []), method]);
  return methods;
}
