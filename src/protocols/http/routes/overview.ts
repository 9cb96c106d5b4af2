import { availableParallelism } from "node:os";
import { RABBITMQ_VERSION } from "../../../broker/compatibility.ts";
import { DELAYED_TYPE } from "../../../broker/routing/exchange-types.ts";
import { sumOfFigures } from "../../../broker/stats/sampler.ts";
import { Resource } from "../../../broker/stats/statistics.ts";
import { notFound } from "../errors.ts";
import { COLUMNS_QUERY, columnsOf, LIST_QUERY, list } from "../listing.ts";
import { vhostsOf } from "../reach.ts";
import { type Call, type Route, route } from "../route.ts";
import { Rates, samplesQuery } from "../views/rates.ts";
import { visibleConnections } from "./connections.ts";

/** RabbitMQ's flags for things that are always there in Leveret. */
const FEATURE_FLAGS = {
  quorum_queue: "Queues of type `quorum`",
  stream_queue: "Queues of type `stream`",
  stream_filtering: "Filters on stream consumers",
  implicit_default_bindings: "The default exchange needs no bindings",
  virtual_host_metadata: "Descriptions and tags on virtual hosts",
  user_limits: "Limits on a user's connections and channels",
  drop_unroutable_metric: "Counts of dropped messages",
  empty_basic_get_metric: "Counts of gets that found nothing",
  detailed_queues_endpoint: "GET /api/queues/detailed",
};

export function total<Item>(items: Iterable<Item>, sizeOf: (item: Item) => number): number {
  let sum = 0;
  for (const item of items) sum += sizeOf(item);
  return sum;
}

function overview(call: Call): object {
  const { node, privileges } = call;
  const rates = new Rates(call);
  const vhosts = vhostsOf(call);
  const connections = visibleConnections(call);
  const figures = sumOfFigures(vhosts.map((vhost) => node.statistics.vhosts.figuresOf(vhost)));
  const listeners = privileges.has("monitoring") ? node.listeners : [];
  return {
    product_name: "Leveret",
    product_version: node.version,
    rabbitmq_version: RABBITMQ_VERSION,
    management_version: RABBITMQ_VERSION,
    cluster_name: node.directory.clusterName,
    node: node.name,
    rates_mode: "basic",
    disable_stats: false,
    enable_queue_totals: false,
    default_queue_type: "classic",
    exchange_types: [...node.exchangeTypes.keys(), DELAYED_TYPE].map((name) => ({
      name,
      description: "",
      enabled: true,
    })),
    alarm: node.alarm ?? null,
    message_stats: rates.traffic("vhost", figures),
    queue_totals: rates.lengths(figures),
    object_totals: {
      connections: connections.length,
      channels: total(connections, ({ channels }) => channels.size),
      exchanges: total(vhosts, ({ exchanges }) => exchanges.size),
      queues: total(vhosts, (vhost) => vhost.listedQueues().length),
      consumers: total(vhosts, (vhost) => total(vhost.listedQueues(), ({ consumers }) => consumers.size)),
    },
    listeners: listeners.map(({ protocol, host, port, isTls }) => ({
      node: node.name,
      protocol,
      ip_address: host,
      port,
      tls: isTls,
    })),
  };
}

function nodeView(call: Call): object {
  const { node } = call;
  const { sampler } = node.statistics;
  return {
    name: node.name,
    type: "disc",
    running: true,
    being_drained: false,
    partitions: [],
    os_pid: String(process.pid),
    processors: availableParallelism(),
    uptime: sampler.clock.nowMs() - sampler.startedMs,
    ...new Rates(call).others("node_stats", Resource, node.statistics.node.figuresOf(node)),
    mem_limit: node.limits.memoryBytes,
    mem_alarm: node.alarm?.includes("memory") ?? false,
    disk_free_limit: node.limits.diskFreeBytes,
    disk_free_alarm: node.alarm?.includes("disk") ?? false,
    sockets_used: visibleConnections(call).length,
    sockets_total: node.limits.connections,
  };
}

export const OVERVIEW_ROUTES: readonly Route[] = [
  route({
    method: "GET",
    path: "/api/overview",
    summary: "Show the totals over all that the user may see",
    needs: "management",
    query: { ...COLUMNS_QUERY, ...samplesQuery("lengths", "msg_rates") },
    handle: (call) => columnsOf(call.query)(overview(call)),
  }),
  route({
    method: "GET",
    path: "/api/version",
    summary: "Show the version of RabbitMQ that Leveret is compatible with",
    needs: "management",
    handle: () => RABBITMQ_VERSION,
  }),
  route({
    method: "GET",
    path: "/api/nodes",
    summary: "List the nodes, with their memory and disk",
    needs: "monitoring",
    query: { ...LIST_QUERY, ...samplesQuery("node_stats") },
    handle: (call) => list(call, [call.node], () => nodeView(call)),
  }),
  route({
    method: "GET",
    path: "/api/nodes/:node",
    summary: "Show a node",
    needs: "monitoring",
    query: { ...COLUMNS_QUERY, ...samplesQuery("node_stats") },
    handle(call) {
      if (call.params.node !== call.node.name) throw notFound();
      return columnsOf(call.query)(nodeView(call));
    },
  }),
  route({
    method: "GET",
    path: "/api/feature-flags",
    summary: "List the feature flags, which are all enabled for good",
    needs: "management",
    handle: () =>
      Object.entries(FEATURE_FLAGS).map(([name, desc]) => ({
        name,
        desc,
        doc_url: "",
        state: "enabled",
        stability: "required",
        provided_by: "leveret",
      })),
  }),
];
