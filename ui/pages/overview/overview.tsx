import type { VNode } from "preact";
import { withQuery } from "../../api/paths.ts";
import type { BrokerNode, MessageStats, Overview, SilentNode } from "../../api/shapes.ts";
import { useRead } from "../../api/use-read.ts";
import { hrefOf } from "../../app/address.ts";
import { hasRole, useSession } from "../../app/session.ts";
import { Chart } from "../../charts/chart.tsx";
import { RangeSwitch, useHistoryQuery } from "../../charts/range.tsx";
import { levelLine, rateLine, TrafficCharts } from "../../charts/traffic.tsx";
import { type Figure, Figures, PageHeader } from "../../components/page.tsx";
import { Loaded } from "../../components/states.tsx";
import { formatBytes, formatCount, formatDuration } from "../../format.ts";
import { Attention } from "./attention.tsx";
import { Nodes } from "./nodes.tsx";

function figuresOf({ object_totals: totals, queue_totals: lengths }: Overview): Figure[] {
  return [
    { label: "Messages", value: formatCount(lengths?.messages ?? 0), href: hrefOf("queues", { sort: "-messages" }) },
    { label: "Queues", value: formatCount(totals.queues), href: hrefOf("queues") },
    { label: "Exchanges", value: formatCount(totals.exchanges), href: hrefOf("exchanges") },
    { label: "Consumers", value: formatCount(totals.consumers), href: hrefOf("queues", { sort: "-consumers" }) },
    { label: "Connections", value: formatCount(totals.connections), href: hrefOf("connections") },
    { label: "Channels", value: formatCount(totals.channels), href: hrefOf("channels") },
  ];
}

function FailuresChart({ stats }: { stats: MessageStats | undefined }): VNode {
  const lines = [
    rateLine("Dead-lettered", "amber", stats?.dead_letter_details),
    rateLine("Unroutable", "red", stats?.drop_unroutable_details),
  ];
  return <Chart title="Failures" unit="rate" lines={lines} />;
}

function NodeCharts({ node, isOnlyOne }: { node: BrokerNode; isOnlyOne: boolean }): VNode {
  const suffix = isOnlyOne ? "" : ` on ${node.name}`;
  const memory = levelLine("In use", "violet", node.mem_used, node.mem_used_details);
  return (
    <>
      <Chart
        title={`Memory${suffix}`}
        note={`Publishers wait above ${formatBytes(node.mem_limit)}`}
        unit="bytes"
        lines={[memory]}
      />
      {typeof node.disk_free === "number" && (
        <Chart
          title={`Disk${suffix}`}
          note={`Publishers wait below ${formatBytes(node.disk_free_limit)}`}
          unit="bytes"
          lines={[levelLine("Free", "blue", node.disk_free, node.disk_free_details)]}
        />
      )}
    </>
  );
}

export function OverviewPage(): VNode {
  const { user } = useSession();
  const overview = useRead<Overview>(withQuery("overview", useHistoryQuery("lengths", "msg_rates")));
  const nodesPath = withQuery("nodes", useHistoryQuery("node_stats"));
  const allNodes = useRead<(BrokerNode | SilentNode)[]>(hasRole(user, "monitoring") ? nodesPath : undefined).data ?? [];
  const nodes = allNodes.filter((node) => node.running);
  const { cluster_name: name, product_version: version, synchronous_standby: hasStandby } = overview.data ?? {};
  const alone = hasStandby === undefined ? nodes[0] : undefined;
  const facts = [
    name,
    version && `version ${version}`,
    alone && `up ${formatDuration(alone.uptime)}`,
    alone?.disk_free === null && "no local disk",
  ];
  return (
    <>
      <PageHeader title="Overview" detail={facts.filter(Boolean).join(" · ")}>
        <RangeSwitch />
      </PageHeader>
      <Loaded reading={overview}>
        {(data) => (
          <>
            <Figures figures={figuresOf(data)} />
            <Attention />
            {hasStandby !== undefined && allNodes.length > 0 && <Nodes nodes={allNodes} hasStandby={hasStandby} />}
            <div class="columns">
              <TrafficCharts stats={data.message_stats} lengths={data.queue_totals} />
            </div>
            <div class="columns as-many-as-fit">
              <FailuresChart stats={data.message_stats} />
              {nodes.map((node) => (
                <NodeCharts key={node.name} node={node} isOnlyOne={nodes.length === 1} />
              ))}
            </div>
          </>
        )}
      </Loaded>
    </>
  );
}
