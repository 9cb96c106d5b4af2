import type { VNode } from "preact";
import type { BrokerNode, SilentNode } from "../../api/shapes.ts";
import { Badge, Card } from "../../components/page.tsx";
import { Empty } from "../../components/states.tsx";
import { type Column, Table } from "../../components/table.tsx";
import { formatBytes, formatCount, formatDuration } from "../../format.ts";

type Row = BrokerNode | SilentNode;

function figure(title: string, show: (node: BrokerNode) => string): Column<Row> {
  return { title, kind: "number", minor: true, cell: (node) => node.running && show(node) };
}

const COLUMNS: readonly Column<Row>[] = [
  { title: "Node", kind: "name", cell: ({ name }) => name },
  {
    title: "State",
    cell: ({ running }) => (running ? <Badge tone="good">running</Badge> : <Badge tone="danger">not answering</Badge>),
  },
  figure("Connections", (node) => formatCount(node.sockets_used)),
  figure("Memory", (node) => formatBytes(node.mem_used)),
  figure("Up", (node) => formatDuration(node.uptime)),
];

/** The nodes of a cluster, and whether its database would survive the loss of a machine. */
export function Nodes({ nodes, hasStandby }: { nodes: readonly Row[]; hasStandby: boolean }): VNode {
  const database = (
    <Badge tone={hasStandby ? "good" : "warning"}>The database has {hasStandby ? "a" : "no"} synchronous standby</Badge>
  );
  return (
    <Card title="Nodes" actions={database}>
      <Table columns={COLUMNS} rows={nodes} keyOf={({ name }) => name} empty={<Empty title="No nodes" />} />
    </Card>
  );
}
