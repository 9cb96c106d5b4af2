import type { Command } from "commander";
import { formatDuration, formatTraits } from "../output/format.ts";
import { apiPlace, named } from "../remote/place.ts";
import { type Call, calling, remote } from "../remote/remote-command.ts";
import { addList } from "./listing.ts";

interface Connection {
  readonly name: string;
  readonly vhost: string;
  readonly user: string;
  readonly state: string;
  readonly channels: number;
  readonly ssl: boolean;
  readonly connected_at: number;
  readonly client_properties?: { readonly connection_name?: unknown; readonly product?: unknown };
}

const EXAMPLES = [
  "leveret connections --vhost shop",
  "leveret connections close '10.0.0.7:51234 -> 10.0.0.2:5672'",
  "leveret connections close-user billing",
];

async function close({ api, out }: Call, name: string): Promise<void> {
  const place = named("connection", name);
  await api.get(place); // Closing one that is not there would succeed.
  await api.send("DELETE", place);
  await out.say(`Closed ${place.label}.`);
}

async function closeUser({ api, out }: Call, user: string): Promise<void> {
  await api.send("DELETE", apiPlace("connections", "username", user));
  await out.say(`Closed the connections of user '${user}'.`);
}

export function define(command: Command): void {
  addList<Connection>(remote(command, EXAMPLES), {
    plural: "connections",
    place: (vhost) => (vhost === undefined ? apiPlace("connections") : named("vhost", vhost).at("connections")),
    columns: {
      name: (connection) => connection.name,
      vhost: (connection) => connection.vhost,
      user: (connection) => connection.user,
      state: (connection) => connection.state,
      channels: (connection) => connection.channels,
      age: (connection) => formatDuration(Math.max(0, Date.now() - connection.connected_at)),
      client: ({ client_properties: client }) => String(client?.connection_name ?? client?.product ?? ""),
      notes: (connection) => formatTraits({ TLS: connection.ssl }),
    },
  });
  command.command("close <name>").description("close a connection").action(calling(close));
  command.command("close-user <user>").description("close every connection of a user").action(calling(closeUser));
}
