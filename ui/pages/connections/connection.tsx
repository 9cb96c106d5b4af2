import type { VNode } from "preact";
import { pathOf, withQuery } from "../../api/paths.ts";
import type { Channel, Connection, Consumer } from "../../api/shapes.ts";
import { useRead } from "../../api/use-read.ts";
import { Chart } from "../../charts/chart.tsx";
import { RangeSwitch, useHistoryQuery } from "../../charts/range.tsx";
import { rateLine } from "../../charts/traffic.tsx";
import { unsorted } from "../../components/columns.tsx";
import { Card, Flags, PageHeader } from "../../components/page.tsx";
import { Remove } from "../../components/remove.tsx";
import { Empty, Loaded } from "../../components/states.tsx";
import { Table } from "../../components/table.tsx";
import { FieldList } from "../../components/values.tsx";
import { formatTime } from "../../format.ts";
import { CHANNEL_COLUMNS } from "./channels.tsx";
import { StateBadge } from "./connections.tsx";
import { Consumers } from "./consumers.tsx";

function CloseConnection({ name }: { name: string }): VNode {
  return (
    <Remove verb="Close" path={pathOf("connections", name)} subject="the connection" thenGoTo="connections">
      <strong>Its exclusive queues will be lost, with their messages</strong>, and so will auto-delete queues that only
      it consumes. Messages that it holds unacked are delivered again. Most applications reconnect by themselves.
    </Remove>
  );
}

function Channels({ name }: { name: string }): VNode {
  const columns = unsorted<Channel>([
    { title: "Number", kind: "name", cell: (channel) => channel.number },
    ...CHANNEL_COLUMNS,
  ]);
  return (
    <Card title="Channels">
      <Loaded reading={useRead<Channel[]>(pathOf("connections", name, "channels"))}>
        {(rows) => (
          <Table
            columns={columns}
            rows={rows}
            keyOf={(row) => row.name}
            empty={<Empty title="No channels are open" />}
          />
        )}
      </Loaded>
    </Card>
  );
}

function ConnectionView({ connection }: { connection: Connection }): VNode {
  const { name, vhost, user, timeout } = connection;
  const { capabilities: _, ...client } = connection.client_properties;
  const consumers = useRead<Consumer[]>(pathOf("consumers", vhost), { everyMs: 10_000 }).data ?? [];
  const traffic = [
    rateLine("From client", "teal", connection.recv_oct_details),
    rateLine("To client", "blue", connection.send_oct_details),
  ];
  const facts = {
    address: name,
    opened: formatTime(connection.connected_at),
    heartbeat: timeout ? `${timeout} s` : "off",
  };
  const detail = (
    <>
      <StateBadge {...connection} /> <Flags flags={[connection.protocol, connection.ssl && "TLS"]} />
      {user} in virtual host {vhost}
    </>
  );
  return (
    <>
      <PageHeader
        title={connection.user_provided_name || name}
        parent={{ title: "Connections", path: "connections" }}
        detail={detail}
      >
        <RangeSwitch />
        <CloseConnection name={name} />
      </PageHeader>
      <div class="columns">
        <Chart title="Traffic" unit="byteRate" lines={traffic} />
        <Card title="Client">
          <div class="padded">
            <FieldList fields={facts} />
            <FieldList fields={client} />
          </div>
        </Card>
      </div>
      <Channels name={name} />
      <Consumers
        consumers={consumers.filter(({ channel_details }) => channel_details.connection_name === name)}
        beside="queue"
      />
    </>
  );
}

export function ConnectionPage({ name }: { name: string }): VNode {
  const reading = useRead<Connection>(withQuery(pathOf("connections", name), useHistoryQuery("data_rates")));
  return <Loaded reading={reading}>{(connection) => <ConnectionView connection={connection} />}</Loaded>;
}
