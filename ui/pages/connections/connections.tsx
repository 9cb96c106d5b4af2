import type { VNode } from "preact";
import { pathOf } from "../../api/paths.ts";
import type { Connection } from "../../api/shapes.ts";
import { useVhostFilter } from "../../app/session.ts";
import { countColumn } from "../../components/columns.tsx";
import { useVhostColumn } from "../../components/filters.tsx";
import { Listing } from "../../components/listing.tsx";
import { Badge, PageHeader } from "../../components/page.tsx";
import { Empty } from "../../components/states.tsx";
import type { Column } from "../../components/table.tsx";
import { ConnectionLink, Rate, When } from "../../components/values.tsx";
import { formatByteRate } from "../../format.ts";

export function useClientsPath(collection: "connections" | "channels"): string {
  const vhost = useVhostFilter();
  return vhost === "" ? collection : pathOf("vhosts", vhost, collection);
}

export function StateBadge({ state }: Connection): VNode {
  return <Badge tone={state === "running" ? "good" : "warning"}>{state}</Badge>;
}

function trafficColumn(title: string, field: "recv_oct_details" | "send_oct_details"): Column<Connection> {
  return {
    title,
    kind: "number",
    sort: `${field}.rate`,
    minor: true,
    cell: (row) => <Rate of={row[field]} format={formatByteRate} />,
  };
}

export function ConnectionsPage(): VNode {
  const columns: (Column<Connection> | false)[] = [
    {
      title: "Name",
      kind: "name",
      sort: "user_provided_name",
      cell: ({ name, user_provided_name: given }) => (
        <span class="named">
          <ConnectionLink name={name} label={given} />
          {given && <small class="clipped minor">{name}</small>}
        </span>
      ),
    },
    useVhostColumn(),
    { title: "User", sort: "user", cell: ({ user }) => user },
    { title: "State", sort: "state", cell: (connection) => <StateBadge {...connection} /> },
    { ...countColumn("Channels", "channels"), minor: true },
    trafficColumn("From client", "recv_oct_details"),
    trafficColumn("To client", "send_oct_details"),
    {
      title: "Opened",
      kind: "number",
      sort: "connected_at",
      minor: true,
      cell: (row) => <When ms={row.connected_at} />,
    },
  ];
  return (
    <>
      <PageHeader title="Connections" />
      <Listing
        noun="connections"
        path={useClientsPath("connections")}
        columns={columns}
        empty={
          <Empty title="No connections">Point an application at the broker's AMQP port, and it will appear here.</Empty>
        }
      />
    </>
  );
}
