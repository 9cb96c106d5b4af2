import type { VNode } from "preact";
import { collectionPath } from "../../api/paths.ts";
import type { Queue } from "../../api/shapes.ts";
import { useVhostFilter } from "../../app/session.ts";
import { Sparkline } from "../../charts/sparkline.tsx";
import { countColumn, rateColumn } from "../../components/columns.tsx";
import { useVhostColumn } from "../../components/filters.tsx";
import { Listing } from "../../components/listing.tsx";
import { Badge, PageHeader } from "../../components/page.tsx";
import { Empty } from "../../components/states.tsx";
import type { Column } from "../../components/table.tsx";
import { QueueLink } from "../../components/values.tsx";
import { formatDuration } from "../../format.ts";
import { CONCERN_COLUMNS, queueConcern } from "../overview/concerns.ts";
import { DeclareQueue } from "./declare-queue.tsx";

const QUERY = {
  lengths_age: 300,
  lengths_incr: 10,
  columns: `${CONCERN_COLUMNS},messages_unacknowledged,message_stats.publish_details,message_stats.deliver_get_details`,
};

function QueueName({ queue }: { queue: Queue }): VNode {
  const concern = queue.paused ? ({ tone: "warning", kind: "Paused" } as const) : queueConcern(queue);
  return (
    <span class="named">
      <QueueLink {...queue} />
      {queue.type !== "classic" && <Badge>{queue.type}</Badge>}
      {concern && <Badge tone={concern.tone}>{concern.kind.toLowerCase()}</Badge>}
    </span>
  );
}

export function QueuesPage(): VNode {
  const columns: (Column<Queue> | false)[] = [
    { title: "Name", kind: "name", sort: "name", cell: (queue) => <QueueName queue={queue} /> },
    useVhostColumn(),
    {
      title: "Last 5 min",
      kind: "number",
      sort: "messages",
      minor: true,
      cell: (queue) => <Sparkline of={queue.messages_details} />,
    },
    countColumn("Ready", "messages_ready"),
    { ...countColumn("Unacked", "messages_unacknowledged"), minor: true },
    countColumn("Consumers", "consumers"),
    rateColumn("In", "publish"),
    rateColumn("Out", "deliver_get"),
    {
      title: "Oldest",
      kind: "number",
      sort: "oldest_message_age_ms",
      minor: true,
      cell: ({ oldest_message_age_ms: ageMs }) =>
        ageMs != null && ageMs >= 1000 ? (
          formatDuration(ageMs)
        ) : (
          <span class="faint">{ageMs == null ? "–" : "< 1 s"}</span>
        ),
    },
  ];
  return (
    <>
      <PageHeader title="Queues">
        <DeclareQueue />
      </PageHeader>
      <Listing
        noun="queues"
        path={collectionPath("queues", useVhostFilter())}
        query={QUERY}
        columns={columns}
        empty={
          <Empty title="No queues yet">
            Applications usually declare their own. To make one here, choose New queue.
          </Empty>
        }
      />
    </>
  );
}
