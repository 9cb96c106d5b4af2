import { generateName } from "../../../broker/channel/names.ts";
import { Counter } from "../../../broker/stats/traffic.ts";
import { EMPTY_TABLE } from "../../../message/field-value.ts";
import { badRequest } from "../errors.ts";
import type { ManagedNode } from "../managed-node.ts";
import { asClient } from "../reach.ts";
import { type Call, type ParamsOf, type Route, route } from "../route.ts";
import { composeMessage } from "../views/message.ts";
import { total } from "./overview.ts";

const DAY_MS = 86_400_000;
const UNIT_MS = new Map(Object.entries({ days: DAY_MS, weeks: 7 * DAY_MS, months: 30 * DAY_MS, years: 365 * DAY_MS }));

const PROTOCOL_ALIASES = new Map(
  Object.entries({ amqp091: "amqp", "amqp0-9-1": "amqp", amqps: "amqp/ssl", management: "http" }),
);

/** It has failed if it has a `reason`. */
interface Finding {
  readonly reason?: string | undefined;
  readonly [detail: string]: unknown;
}

function verdict(finding: Finding): Response {
  const isOk = finding.reason === undefined;
  return Response.json({ status: isOk ? "ok" : "failed", ...finding }, { status: isOk ? 200 : 503 });
}

function check<const Name extends string>(
  name: Name,
  summary: string,
  examine: (node: ManagedNode, params: ParamsOf<Name>) => Finding,
): Route {
  const handle = ({ node, params }: Call): Response => verdict(examine(node, params as ParamsOf<Name>));
  return route({ method: "GET", path: `/api/health/checks/${name}`, summary, needs: "management", handle });
}

function alarms(node: ManagedNode): Finding {
  const resources = ["memory", "disk"].filter((resource) => node.alarm?.includes(resource));
  if (node.alarm === undefined) return {};
  return { reason: node.alarm, alarms: resources.map((resource) => ({ node: node.name, resource })) };
}

function inService(node: ManagedNode): Finding {
  return [...node.vhosts()].some(({ services }) => services.isStopping) ? { reason: "the broker is stopping" } : {};
}

function belowConnectionLimit(node: ManagedNode): Finding {
  const count = total(node.vhosts(), ({ sessions }) => sessions.connectionCount);
  return count < node.limits.connections ? {} : { reason: "node connection limit is reached" };
}

export const HEALTH_ROUTES: readonly Route[] = [
  check("alarms", "Fail while publishers are blocked", alarms),
  check("local-alarms", "Fail while publishers are blocked on this node", alarms),
  check("virtual-hosts", "Fail unless every virtual host is served", inService),
  check("is-in-service", "Fail once the broker is stopping", inService),
  check(
    "node-is-quorum-critical",
    "Fail once the broker is stopping; no queue depends on a quorum of nodes",
    inService,
  ),
  check(
    "metadata-store/initialized",
    "Fail once the broker is stopping; it listens only once it has loaded",
    inService,
  ),
  check("below-node-connection-limit", "Fail if no more connections are accepted", belowConnectionLimit),
  check("ready-to-serve-clients", "Fail if the broker is stopping or accepts no more connections", (node) => ({
    ...belowConnectionLimit(node),
    ...inService(node),
  })),
  check("port-listener/:port", "Fail unless the broker listens on the port", ({ listeners }, params) => {
    const port = Number(params.port);
    const ports = listeners.map((listener) => listener.port);
    if (!Number.isInteger(port)) throw badRequest("the port must be a number");
    return ports.includes(port) ? { port } : { reason: "No active listener", missing: port, ports };
  }),
  check("protocol-listener/:protocols", "Fail unless the broker listens for each protocol", ({ listeners }, params) => {
    const protocols = listeners.map(({ protocol }) => protocol);
    const wanted = params.protocols.toLowerCase().split(",");
    const missing = wanted.filter((name) => !protocols.includes(PROTOCOL_ALIASES.get(name) ?? name));
    return missing.length === 0 ? { protocols } : { reason: "No active listener", missing, protocols };
  }),
  check("certificate-expiration/:within/:unit", "Fail if the TLS certificate expires that soon", (node, params) => {
    const withinMs = Number(params.within) * (UNIT_MS.get(params.unit) ?? Number.NaN);
    if (!(withinMs >= 0)) throw badRequest(`give a number, and one of ${[...UNIT_MS.keys()].join(", ")}`);
    const expiresMs = node.certificateExpiresMs ?? Infinity;
    if (expiresMs > Date.now() + withinMs) return {};
    return { reason: "Certificates expiring", expires_on: new Date(expiresMs).toISOString() };
  }),
  route({
    method: "GET",
    path: "/api/healthchecks/node",
    summary: "Fail once the broker is stopping; the older form of is-in-service",
    needs: "management",
    handle: ({ node }) => verdict(inService(node)),
  }),
  route({
    method: "GET",
    path: "/api/aliveness-test/:vhost",
    summary: "Send a message through a temporary queue",
    needs: "management",
    handle: (call) =>
      asClient(call, (_channel, session) => {
        const { node } = call;
        if (node.alarm !== undefined) return verdict({ reason: node.alarm });
        // The queue is the broker's own doing, so the user need only be let into the virtual host.
        session.rights.assertMayEnter();
        const name = generateName("amq.aliveness-");
        const declaration = { name, durable: false, exclusive: true, autoDelete: false, arguments: EMPTY_TABLE };
        const queue = session.vhost.addQueue(declaration, session);
        const draft = { exchange: "", routingKey: name, properties: {}, body: Buffer.from("alive") };
        const { postman } = session.vhost;
        const message = composeMessage(draft, node.clock.nowMs());
        postman.deliver(postman.targetsBehind(session.vhost.exchangeNamed(""), message), message);
        return verdict(queue.traffic[Counter.publish] === 1 ? {} : { reason: "the test message did not arrive" });
      }),
  }),
];
