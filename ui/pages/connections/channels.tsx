import type { VNode } from "preact";
import type { Channel } from "../../api/shapes.ts";
import { countColumn, rateColumn } from "../../components/columns.tsx";
import { useVhostColumn } from "../../components/filters.tsx";
import { Listing } from "../../components/listing.tsx";
import { Flags, PageHeader } from "../../components/page.tsx";
import { Empty } from "../../components/states.tsx";
import type { Column } from "../../components/table.tsx";
import { ConnectionLink } from "../../components/values.tsx";
import { useClientsPath } from "./connections.tsx";

export const CHANNEL_COLUMNS: readonly Column<Channel>[] = [
  {
    title: "Mode",
    minor: true,
    cell: (row) => <Flags flags={[row.confirm && "confirms", row.transactional && "transactions"]} />,
  },
  { ...countColumn("Consumers", "consumer_count"), minor: true },
  { ...countColumn("Prefetch", "prefetch_count"), minor: true },
  countColumn("Unacked", "messages_unacknowledged"),
  rateColumn("Published", "publish"),
  rateColumn("Delivered", "deliver_get"),
];

export function ChannelsPage(): VNode {
  const columns: (Column<Channel> | false)[] = [
    {
      title: "Name",
      kind: "name",
      sort: "connection_details.user_provided_name",
      cell: ({ name, number, connection_details: { name: connection, user_provided_name: given } }) => (
        <span class="named">
          <ConnectionLink name={connection} label={given ? `${given} (${number})` : name} />
          {given && <small class="clipped minor">{connection}</small>}
        </span>
      ),
    },
    useVhostColumn(),
    { title: "User", sort: "user", minor: true, cell: ({ user }) => user },
    ...CHANNEL_COLUMNS,
  ];
  return (
    <>
      <PageHeader title="Channels" />
      <Listing
        noun="channels"
        path={useClientsPath("channels")}
        columns={columns}
        empty={
          <Empty title="No channels">Applications open channels on their connections, to publish and consume.</Empty>
        }
      />
    </>
  );
}
