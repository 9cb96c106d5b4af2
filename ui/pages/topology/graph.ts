import { exchangePath, queuePath } from "../../api/paths.ts";
import type { Binding, Exchange, Explanation, Queue } from "../../api/shapes.ts";
import { exchangeLabel, formatCompact, formatValue, plural } from "../../format.ts";
import { givenSetting } from "../queues/settings-catalog.ts";

const KEYS_SHOWN = 2;

export interface GraphNode {
  readonly id: string;
  /** The path of its page, where that is not its ID. */
  readonly page?: string;
  readonly kind: "exchange" | "queue" | "missing" | "more";
  readonly name: string;
  readonly detail: string;
  readonly isBuiltIn?: boolean;
}

export interface GraphEdge {
  readonly id: string;
  readonly kind: "binding" | "dead-letter" | "alternate";
  readonly from: string;
  readonly to: string;
  readonly label: string;
  readonly isBuiltIn?: boolean;
}

export interface Graph {
  readonly nodes: readonly GraphNode[];
  readonly edges: readonly GraphEdge[];
}

export interface Topology {
  readonly vhost: string;
  readonly exchanges: readonly Exchange[];
  readonly queues: readonly Queue[];
  readonly bindings: readonly Binding[];
}

export function edgeOf(kind: GraphEdge["kind"], from: string, to: string, label: string): GraphEdge {
  return { id: `${kind} ${from} ${to}`, kind, from, to, label };
}

function bindingEdge({ vhost, source, destination, destination_type }: Binding, label = ""): GraphEdge {
  const to = (destination_type === "queue" ? queuePath : exchangePath)({ vhost, name: destination });
  return { ...edgeOf("binding", exchangePath({ vhost, name: source }), to, label), isBuiltIn: source === "" };
}

function conditionOf({ routing_key, arguments: fields }: Binding): string {
  const headers = Object.entries(fields).filter(([name]) => !name.startsWith("x-"));
  return routing_key || headers.map(([name, value]) => `${name}=${formatValue(value)}`).join(" ");
}

/** Bindings that join the same two things share one edge. */
function bindingEdges(bindings: readonly Binding[]): GraphEdge[] {
  const groups = Map.groupBy(bindings, (binding) => bindingEdge(binding).id);
  return [...groups.values()].map((group) => {
    const more = group.length > KEYS_SHOWN ? ` +${group.length - KEYS_SHOWN}` : "";
    return bindingEdge(group[0] as Binding, group.slice(0, KEYS_SHOWN).map(conditionOf).join(", ") + more);
  });
}

export function graphOf({ vhost, exchanges, queues, bindings }: Topology): Graph {
  const edges = bindingEdges(bindings);
  const targets = new Map<string, GraphNode>();
  function divert(kind: GraphEdge["kind"], from: string, to: string, name: string, label: string): void {
    edges.push(edgeOf(kind, from, to, label));
    targets.set(to, { id: to, kind: "missing", name, detail: "does not exist" });
  }

  for (const queue of queues) {
    const name = givenSetting(queue, "x-dead-letter-exchange");
    const key = givenSetting(queue, "x-dead-letter-routing-key");
    if (typeof name !== "string") continue;
    if (name === "" && typeof key === "string")
      divert("dead-letter", queuePath(queue), queuePath({ vhost, name: key }), key, "");
    else
      divert("dead-letter", queuePath(queue), exchangePath({ vhost, name }), name, typeof key === "string" ? key : "");
  }
  for (const exchange of exchanges) {
    const name = exchange.alternate_exchange;
    if (typeof name === "string") divert("alternate", exchangePath(exchange), exchangePath({ vhost, name }), name, "");
  }

  const nodes = new Map<string, GraphNode>();
  for (const exchange of exchanges) {
    const id = exchangePath(exchange);
    const isBuiltIn = exchange.name === "" || exchange.name.startsWith("amq.");
    nodes.set(id, { id, kind: "exchange", name: exchangeLabel(exchange.name), detail: exchange.type, isBuiltIn });
  }
  for (const queue of queues) {
    const detail = `${formatCompact(queue.messages_ready ?? 0)} ready · ${plural(queue.consumers, "consumer")}`;
    nodes.set(queuePath(queue), { id: queuePath(queue), kind: "queue", name: queue.name, detail });
  }
  for (const [id, missing] of targets) if (!nodes.has(id)) nodes.set(id, missing);
  return graphAmong([...nodes.values()], edges);
}

export function graphAmong(nodes: readonly GraphNode[], edges: readonly GraphEdge[]): Graph {
  const ids = new Set(nodes.map(({ id }) => id));
  return { nodes, edges: edges.filter(({ from, to }) => ids.has(from) && ids.has(to)) };
}

/** The IDs of the nodes and edges that a message passes. */
export type Trace = ReadonlySet<string>;

export function traceOf(vhost: string, { queues, steps }: Explanation): Trace {
  const ids = steps.flatMap(({ exchange, matched, alternate }) => {
    const id = exchangePath({ vhost, name: exchange });
    const detour = alternate ? [edgeOf("alternate", id, exchangePath({ vhost, name: alternate }), "").id] : [];
    return [id, ...detour, ...matched.map((binding) => bindingEdge({ ...binding, vhost }).id)];
  });
  return new Set([...ids, ...queues.map((name) => queuePath({ vhost, name }))]);
}
