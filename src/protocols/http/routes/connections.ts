import type { Channel } from "../../../broker/channel/channel.ts";
import type { Session } from "../../../broker/session.ts";
import { AmqpError } from "../../../message/errors.ts";
import { found, notAuthorised } from "../errors.ts";
import { COLUMNS_QUERY, columnsOf, LIST_QUERY, list } from "../listing.ts";
import { vhostsOf } from "../reach.ts";
import { type Call, type ParamsOf, type Route, route } from "../route.ts";
import {
  channelNameOf,
  channelView,
  connectionNameOf,
  connectionNamesOf,
  connectionView,
  consumerView,
} from "../views/connection.ts";
import { Rates, samplesQuery } from "../views/rates.ts";

const NOT_YOURS = "User not authorised to access object";

export function visibleConnections(call: Call): Session[] {
  const all = vhostsOf(call).flatMap(({ sessions }) => sessions.connections());
  return all.filter(({ user }) => call.privileges.seesConnectionOf(user.name));
}

function channelsOf(sessions: readonly Session[]): Channel[] {
  return sessions.flatMap(({ channels }) => [...channels].sort((a, b) => a.id - b.id));
}

function everyConnection({ node }: Call): Session[] {
  return [...node.vhosts()].flatMap(({ sessions }) => sessions.connections());
}

function connectionNamed(call: Call, name: string): Session {
  const session = found(everyConnection(call).find((candidate) => connectionNameOf(candidate) === name));
  if (!call.privileges.seesConnectionOf(session.user.name)) throw notAuthorised(NOT_YOURS);
  return session;
}

function close({ privileges, request, node, user }: Call, owner: string, sessions: readonly Session[]): void {
  if (!privileges.mayCloseConnectionOf(owner)) throw notAuthorised(NOT_YOURS);
  const reason = request.headers.get("x-reason") || "Closed via management plugin";
  for (const session of sessions) {
    node.logger.info({ connection: connectionNameOf(session), by: user.name, reason }, "closing a connection");
    session.client?.close(new AmqpError("CONNECTION_FORCED", reason));
  }
}

type Select<Path extends string> = (call: Call<ParamsOf<Path>>) => Session[];

function connectionListing<const Path extends string>(path: Path, summary: string, select: Select<Path>): Route {
  const query = { ...LIST_QUERY, ...samplesQuery("data_rates") };
  const handle = (call: Call<ParamsOf<Path>>): unknown => {
    const rates = new Rates(call);
    return list(call, select(call), (session) => connectionView(call.node, rates, session), connectionNamesOf);
  };
  return route({ method: "GET", path, summary, needs: "management", query, handle });
}

function channelListing<const Path extends string>(path: Path, summary: string, select: Select<Path>): Route {
  const query = { ...LIST_QUERY, ...samplesQuery("msg_rates") };
  const handle = (call: Call<ParamsOf<Path>>): unknown => {
    const rates = new Rates(call);
    return list(call, channelsOf(select(call)), (channel) => channelView(call.node, rates, channel), channelNameOf);
  };
  return route({ method: "GET", path, summary, needs: "management", query, handle });
}

function consumerListing(path: string, summary: string): Route {
  const handle = (call: Call): unknown =>
    list(
      call,
      vhostsOf(call).flatMap((vhost) => vhost.listedQueues().flatMap(({ consumers }) => [...consumers])),
      (consumer) => consumerView(call.node, consumer),
      ({ queue }) => queue.name,
    );
  return route({ method: "GET", path, summary, needs: "management", query: LIST_QUERY, handle });
}

export const CONNECTION_ROUTES: readonly Route[] = [
  connectionListing("/api/connections", "List the connections", visibleConnections),
  connectionListing("/api/vhosts/:vhost/connections", "List the connections to a virtual host", visibleConnections),
  connectionListing("/api/connections/username/:user", "List a user's connections", (call) =>
    visibleConnections(call).filter(({ user }) => user.name === call.params.user),
  ),
  route({
    method: "DELETE",
    path: "/api/connections/username/:user",
    summary: "Close a user's connections, for the reason in the X-Reason header",
    needs: "management",
    handle(call) {
      const sessions = everyConnection(call).filter(({ user }) => user.name === call.params.user);
      close(call, call.params.user, sessions);
    },
  }),
  route({
    method: "GET",
    path: "/api/connections/:connection",
    summary: "Show a connection",
    needs: "management",
    query: { ...COLUMNS_QUERY, ...samplesQuery("data_rates") },
    handle: (call) =>
      columnsOf(call.query)(connectionView(call.node, new Rates(call), connectionNamed(call, call.params.connection))),
  }),
  route({
    method: "DELETE",
    path: "/api/connections/:connection",
    summary: "Close a connection, for the reason in the X-Reason header",
    needs: "management",
    handle(call) {
      const session = connectionNamed(call, call.params.connection);
      close(call, session.user.name, [session]);
    },
  }),
  channelListing("/api/channels", "List the channels", visibleConnections),
  channelListing("/api/vhosts/:vhost/channels", "List the channels in a virtual host", visibleConnections),
  channelListing("/api/connections/:connection/channels", "List the channels of a connection", (call) => [
    connectionNamed(call, call.params.connection),
  ]),
  route({
    method: "GET",
    path: "/api/channels/:channel",
    summary: "Show a channel, with its consumers",
    needs: "management",
    query: { ...COLUMNS_QUERY, ...samplesQuery("msg_rates") },
    handle(call) {
      const name = call.params.channel;
      const { channels } = connectionNamed(call, name.replace(/ \(\d+\)$/, ""));
      const channel = found([...channels].find((candidate) => channelNameOf(candidate) === name));
      const consumers = [...channel.consumers.values()].map((consumer) => consumerView(call.node, consumer));
      return columnsOf(call.query)({
        ...channelView(call.node, new Rates(call), channel),
        consumer_details: consumers,
      });
    },
  }),
  consumerListing("/api/consumers", "List the consumers"),
  consumerListing("/api/consumers/:vhost", "List the consumers in a virtual host"),
];
