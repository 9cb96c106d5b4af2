import type { Command } from "commander";
import { formatBytes, formatDuration, formatTraits } from "../output/format.ts";
import { apiPlace } from "../remote/place.ts";
import { type Call, calling, remote } from "../remote/remote-command.ts";

interface Overview {
  readonly cluster_name: string;
  readonly product_name: string;
  readonly product_version: string;
  readonly object_totals: Readonly<Record<"connections" | "channels" | "queues" | "exchanges" | "consumers", number>>;
  readonly queue_totals: { readonly messages_ready?: number; readonly messages_unacknowledged?: number };
  readonly message_stats?: Readonly<Record<string, { readonly rate?: number } | undefined>>;
}

interface BrokerNode {
  readonly name: string;
  /** A node of a cluster that has gone silent has none of the figures below. */
  readonly running: boolean;
  readonly uptime: number;
  readonly mem_used: number;
  readonly mem_limit: number;
  readonly mem_alarm: boolean;
  readonly disk_free: number | null;
  readonly disk_free_alarm: boolean;
}

function describeNode(node: BrokerNode): string {
  if (!node.running) return "NOT RUNNING";
  const lacking = formatTraits({ memory: node.mem_alarm, disk: node.disk_free_alarm });
  return [
    `up ${formatDuration(node.uptime)}`,
    `memory ${formatBytes(node.mem_used)} of ${formatBytes(node.mem_limit)}`,
    typeof node.disk_free === "number" && `disk ${formatBytes(node.disk_free)} free`,
    lacking ? `PUBLISHERS BLOCKED: low on ${lacking}` : "no alarm",
  ]
    .filter(Boolean)
    .join(", ");
}

async function status({ api, out }: Call): Promise<void> {
  const overview = await api.get<Overview>(apiPlace("overview"));
  // Only a user who may monitor is told about nodes.
  const nodes = await api.unless([401], api.get<BrokerNode[]>(apiPlace("nodes")));
  const { object_totals: totals, queue_totals: messages } = overview;
  const rate = (name: string): number => Math.round(overview.message_stats?.[`${name}_details`]?.rate ?? 0);
  await out.fields(
    { ...overview, nodes },
    {
      Broker: `${overview.product_name} ${overview.product_version} at ${api.target.url.origin}`,
      Cluster: overview.cluster_name,
      ...Object.fromEntries((nodes ?? []).map((node) => [`Node ${node.name}`, describeNode(node)])),
      Messages: `${messages.messages_ready ?? 0} ready, ${messages.messages_unacknowledged ?? 0} unacked`,
      "Per second": `${rate("publish")} published, ${rate("deliver_get")} delivered, ${rate("ack")} acked`,
      Queues: totals.queues,
      Exchanges: totals.exchanges,
      Connections: totals.connections,
      Channels: totals.channels,
      Consumers: totals.consumers,
    },
  );
}

export function define(command: Command): void {
  remote(command, ["leveret status", "leveret status --url https://mq.example.com:15671 --user ops --json"]).action(
    calling(status),
  );
}
