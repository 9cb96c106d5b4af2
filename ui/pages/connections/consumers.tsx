import type { VNode } from "preact";
import { pathOf } from "../../api/paths.ts";
import type { Consumer } from "../../api/shapes.ts";
import { Card, Flags } from "../../components/page.tsx";
import { Empty } from "../../components/states.tsx";
import { type Column, Table } from "../../components/table.tsx";
import { ConnectionLink, Count, QueueLink } from "../../components/values.tsx";
import { formatCount } from "../../format.ts";

interface ConsumersProps {
  readonly consumers: readonly Consumer[];
  /** Which of a consumer's two owners to name: the page is about the other. */
  readonly beside: "connection" | "queue";
}

const OWNERS: Record<ConsumersProps["beside"], Column<Consumer>> = {
  queue: { title: "Queue", kind: "text", cell: ({ queue }) => <QueueLink {...queue} /> },
  connection: {
    title: "Connection",
    kind: "text",
    cell: ({ channel_details: { connection_name: name, user_provided_name: given } }) =>
      name && <ConnectionLink name={name} label={given} />,
  },
};

const flagsOf = ({ ack_required, exclusive, active }: Consumer): (string | false)[] => [
  ack_required ? "acks" : "auto-ack",
  exclusive && "exclusive",
  !active && "waiting its turn",
];

export function Consumers({ consumers, beside }: ConsumersProps): VNode {
  const columns: Column<Consumer>[] = [
    OWNERS[beside],
    { title: "User", minor: true, cell: ({ channel_details }) => channel_details.user },
    { title: "Tag", kind: "text", minor: true, cell: ({ consumer_tag }) => <code>{consumer_tag}</code> },
    { title: "Mode", minor: true, cell: (consumer) => <Flags flags={flagsOf(consumer)} /> },
    { title: "Unacked", kind: "number", cell: (consumer) => <Count value={consumer.messages_unacknowledged} /> },
    {
      minor: true,
      title: "Prefetch",
      kind: "number",
      cell: ({ prefetch_count: count }) => (count ? formatCount(count) : "no limit"),
    },
  ];
  const meaning =
    beside === "queue"
      ? "This connection reads from no queue."
      : "Messages wait here until an application consumes them.";
  return (
    <Card title="Consumers">
      <Table
        columns={columns}
        rows={consumers}
        keyOf={({ channel_details, consumer_tag }) => pathOf(channel_details.name ?? "", consumer_tag)}
        empty={<Empty title="No consumers">{meaning}</Empty>}
      />
    </Card>
  );
}
