import { GUEST } from "../../../broker/access/authenticator.ts";
import { RABBITMQ_VERSION } from "../../../broker/compatibility.ts";
import { Pacer } from "../../../broker/pacer.ts";
import type { Queue } from "../../../broker/queue/queue.ts";
import { Counter, routedOf } from "../../../broker/stats/traffic.ts";
import type { VirtualHost } from "../../../broker/virtual-host.ts";
import { streamText } from "../listing.ts";
import type { ManagedNode } from "../managed-node.ts";
import { type Call, type Route, route } from "../route.ts";
import { oldestAgeMsOf, refreshOldest } from "../views/queue.ts";
import { total } from "./overview.ts";

const CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8";

/** One whose name ends in `_total` is a counter. */
type Metric<Subject> = readonly [name: string, help: string, read: (subject: Subject, node: ManagedNode) => number];

type Counted = { readonly traffic: readonly number[] };

function counted(...counters: number[]): (subject: Counted) => number {
  return ({ traffic }) => total(counters, (counter) => traffic[counter] as number);
}

function overVhosts(read: (vhost: VirtualHost) => number): (node: ManagedNode) => number {
  return (node) => total(node.vhosts(), read);
}

function global(name: string, help: string, ...counters: number[]): Metric<ManagedNode> {
  return [`rabbitmq_global_messages_${name}_total`, help, overVhosts(counted(...counters))];
}

const { deliver, deliver_no_ack, get, get_no_ack } = Counter;
const channelCount = overVhosts(({ sessions }) => total(sessions.connections(), ({ channels }) => channels.size));
const consumerCount = overVhosts((vhost) => total(vhost.listedQueues(), ({ consumers }) => consumers.size));

const NODE_METRICS: readonly Metric<ManagedNode>[] = [
  ["rabbitmq_connections", "Open connections", overVhosts(({ sessions }) => sessions.connectionCount)],
  ["rabbitmq_channels", "Open channels", channelCount],
  ["rabbitmq_consumers", "Consumers", consumerCount],
  ["rabbitmq_queues", "Queues", overVhosts((vhost) => vhost.listedQueues().length)],
  ["rabbitmq_process_resident_memory_bytes", "Resident memory", (node) => node.memoryUsedBytes],
  ["rabbitmq_resident_memory_limit_bytes", "Memory in use that blocks publishers", ({ limits }) => limits.memoryBytes],
  ["rabbitmq_disk_space_available_bytes", "Free disk space", (node) => node.diskFreeBytes],
  [
    "rabbitmq_disk_space_available_limit_bytes",
    "Free space that blocks publishers",
    (node) => node.limits.diskFreeBytes,
  ],
  [
    "rabbitmq_alarms_memory_used_watermark",
    "1 in a memory alarm",
    ({ alarm = "" }) => Number(alarm.includes("memory")),
  ],
  [
    "rabbitmq_alarms_free_disk_space_watermark",
    "1 in a disk alarm",
    ({ alarm = "" }) => Number(alarm.includes("disk")),
  ],
  [
    "rabbitmq_erlang_uptime_seconds",
    "Time since the start",
    ({ statistics: { sampler } }) => (sampler.clock.nowMs() - sampler.startedMs) / 1000,
  ],
  global("received", "Messages from publishers", Counter.publish),
  [
    "rabbitmq_global_messages_routed_total",
    "Messages from publishers that had somewhere to go",
    overVhosts(({ traffic }) => routedOf(traffic)),
  ],
  global("confirmed", "Messages confirmed to publishers", Counter.confirm),
  global("unroutable_dropped", "Messages dropped for want of a route", Counter.drop_unroutable),
  global("unroutable_returned", "Messages returned for want of a route", Counter.return_unroutable),
  global("delivered", "Deliveries of every kind", deliver, deliver_no_ack, get, get_no_ack),
  global("delivered_consume_manual_ack", "Deliveries to consumers that acknowledge", deliver),
  global("delivered_consume_auto_ack", "Deliveries to consumers that do not acknowledge", deliver_no_ack),
  global("delivered_get_manual_ack", "Gets to be acknowledged", get),
  global("delivered_get_auto_ack", "Gets not to be acknowledged", get_no_ack),
  global("get_empty", "Gets that found nothing", Counter.get_empty),
  global("redelivered", "Deliveries marked as redelivered", Counter.redeliver),
  global("acknowledged", "Messages acknowledged by consumers", Counter.ack),
];

const QUEUE_METRICS: readonly Metric<Queue>[] = [
  ["rabbitmq_queue_messages", "Messages in any state", ({ log }) => log.liveCount],
  ["rabbitmq_queue_messages_ready", "Messages ready for delivery", (queue) => queue.readyCount],
  ["rabbitmq_queue_messages_unacked", "Messages delivered and not yet acknowledged", (queue) => queue.unackedCount],
  ["rabbitmq_queue_consumers", "Consumers of the queue", ({ consumers }) => consumers.size],
  ["rabbitmq_queue_messages_published_total", "Messages that entered the queue", counted(Counter.publish)],
  ["rabbitmq_queue_messages_delivered_ack_total", "Deliveries to consumers that acknowledge", counted(deliver)],
  ["rabbitmq_queue_messages_delivered_total", "Deliveries to consumers that do not", counted(deliver_no_ack)],
  ["rabbitmq_queue_messages_redelivered_total", "Deliveries marked as redelivered", counted(Counter.redeliver)],
  ["rabbitmq_queue_messages_acked_total", "Messages acknowledged", counted(Counter.ack)],
  ["leveret_queue_messages_dead_lettered_total", "Messages that died here", counted(Counter.dead_letter)],
  ["leveret_queue_messages_scheduled", "Messages that wait for their time or a retry", (queue) => queue.scheduledCount],
  ["leveret_queue_paused", "1 while delivery is paused", ({ isPaused }) => Number(isPaused)],
  [
    "leveret_queue_oldest_message_age_seconds",
    "Age of the oldest message; 0 for an empty queue",
    (queue, node) => (oldestAgeMsOf(node, queue) ?? 0) / 1000,
  ],
];

function labelsOf(labels: Readonly<Record<string, string>>): string {
  const escaped = (value: string): string => value.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n");
  const pairs = Object.entries(labels).map(([name, value]) => `${name}="${escaped(value)}"`);
  return `{${pairs.join(",")}}`;
}

function heading(name: string, help: string): string {
  return `# HELP ${name} ${help}\n# TYPE ${name} ${name.endsWith("_total") ? "counter" : "gauge"}\n`;
}

function* exposition(node: ManagedNode, queues: readonly (readonly [Queue, string])[]): Iterator<string> {
  yield heading("rabbitmq_identity_info", "The names of the node and its cluster");
  yield `rabbitmq_identity_info${labelsOf({ rabbitmq_node: node.name, rabbitmq_cluster: node.directory.clusterName })} 1\n`;
  yield heading("rabbitmq_build_info", "Versions");
  yield `rabbitmq_build_info${labelsOf({ rabbitmq_version: RABBITMQ_VERSION, leveret_version: node.version })} 1\n`;
  for (const [name, help, read] of NODE_METRICS) {
    const value = read(node, node);
    // A broker without a disk of its own has no free space to report.
    if (Number.isFinite(value)) yield `${heading(name, help)}${name} ${value}\n`;
  }
  for (const [name, help, read] of QUEUE_METRICS) {
    yield heading(name, help);
    for (const [queue, labels] of queues) yield `${name}${labels} ${read(queue, node)}\n`;
  }
}

async function scrape({ node }: Call): Promise<Response> {
  const pacer = new Pacer(node.clock);
  const queues = [...node.vhosts()].flatMap((vhost) => vhost.listedQueues());
  await refreshOldest(queues);
  const label = (queue: Queue) => [queue, labelsOf({ vhost: queue.vhost.name, queue: queue.name })] as const;
  return streamText(pacer, CONTENT_TYPE, exposition(node, await pacer.map(queues, label)));
}

export const METRICS_ROUTES: readonly Route[] = ["/metrics", "/metrics/per-object"].map((path) =>
  route({
    method: "GET",
    path,
    summary: "Give the metrics in Prometheus's text format",
    needs: "monitoring",
    // Whoever could log in as guest need not trouble to.
    anonymousAs: ({ isLoopback }) => (isLoopback ? { username: GUEST, password: GUEST } : undefined),
    handle: scrape,
  }),
);
