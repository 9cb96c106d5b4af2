// Ways to cut a graph down to what is wanted, and to what can be read.
import { formatCount } from "../../format.ts";
import { edgeOf, type Graph, type GraphEdge, type GraphNode, graphAmong, type Trace } from "./graph.ts";

const NODES_MAX = 120;
const EDGES_MAX = 2 * NODES_MAX;
/** How many of a node's destinations to draw. The first that lets the whole graph fit is used, or else the last. */
const FANS = [40, 12, 4];

type End = "from" | "to";

/** Returns a function that follows edges from their `near` end, as far as they go. */
function walker(edges: readonly GraphEdge[], near: End, far: End): (starts: Iterable<string>) => Set<string> {
  const leaving = Map.groupBy(edges, (edge) => edge[near]);
  return (starts) => {
    const reached = new Set(starts);
    for (const id of reached) for (const edge of leaving.get(id) ?? []) reached.add(edge[far]);
    return reached;
  };
}

/** Every broker has the built-in exchanges and the default bindings, so they are drawn only where they are used. */
export function withoutIdleBuiltIns({ nodes, edges }: Graph, traced: Trace | undefined): Graph {
  const drawn = edges.filter(({ id, isBuiltIn }) => !isBuiltIn || traced?.has(id));
  const isUsed = (id: string): boolean => traced?.has(id) || drawn.some(({ from, to }) => from === id || to === id);
  return { nodes: nodes.filter(({ id, isBuiltIn }) => !isBuiltIn || isUsed(id)), edges: drawn };
}

/** Keeps what matches, with all that feeds it and all that it feeds, and the traced path. */
export function filterGraph(graph: Graph, text: string, traced: Trace | undefined): Graph {
  if (text === "") return graph;
  const wanted = text.toLowerCase();
  const starts = graph.nodes.filter(({ name }) => name.toLowerCase().includes(wanted)).map(({ id }) => id);
  const sets = [walker(graph.edges, "from", "to")(starts), walker(graph.edges, "to", "from")(starts), traced];
  return graphAmong(
    graph.nodes.filter(({ id }) => sets.some((set) => set?.has(id))),
    graph.edges,
  );
}

/** Where paths begin, then a node of each loop that nothing feeds, and last what has no edges. */
function rootsOf({ nodes, edges }: Graph): string[] {
  const fed = new Set(edges.map(({ to }) => to));
  const feeding = new Set(edges.map(({ from }) => from));
  const downstreamOf = walker(edges, "from", "to");
  const roots = [...feeding].filter((id) => !fed.has(id));
  const reached = downstreamOf(roots);
  for (const id of feeding) {
    if (reached.has(id) || roots.length > NODES_MAX) continue;
    roots.push(id);
    for (const next of downstreamOf([id])) reached.add(next);
  }
  return [...roots, ...nodes.map(({ id }) => id).filter((id) => !fed.has(id) && !feeding.has(id))];
}

type Leaving = ReadonlyMap<string, readonly GraphEdge[]>;

/** Depth first, so that what is drawn has whole paths in it. */
function sample(
  roots: readonly string[],
  leaving: Leaving,
  follows: (edges: readonly GraphEdge[]) => GraphEdge[],
): Set<string> {
  const kept = new Set<string>();
  function visit(id: string): void {
    if (kept.has(id) || kept.size === NODES_MAX) return;
    kept.add(id);
    for (const { to } of follows(leaving.get(id) ?? [])) visit(to);
  }
  roots.forEach(visit);
  return kept;
}

function chooseNodes(graph: Graph, leaving: Leaving, traced: Trace | undefined): Set<string> {
  if (traced) {
    const path = graph.nodes.map(({ id }) => id).filter((id) => traced.has(id));
    return sample(path, leaving, (edges) => edges.filter(({ id }) => edges.length === 1 || traced.has(id)));
  }
  const roots = rootsOf(graph);
  const samples = FANS.map((fan) => sample(roots, leaving, (edges) => edges.slice(0, fan)));
  return samples.find(({ size }) => size < NODES_MAX) ?? (samples.at(-1) as Set<string>);
}

/**
 * Returns a graph that is small enough as it is. Of a larger one it keeps the traced path, or else the first few
 * destinations of each node; one node stands for the others.
 */
export function foldGraph(graph: Graph, traced: Trace | undefined): Graph {
  if (graph.nodes.length <= NODES_MAX && graph.edges.length <= EDGES_MAX) return graph;
  const leaving = Map.groupBy(graph.edges, ({ from }) => from);
  const kept = chooseNodes(graph, leaving, traced);
  const among = graphAmong(
    graph.nodes.filter(({ id }) => kept.has(id)),
    graph.edges,
  );
  const isTraced = ({ id }: GraphEdge): number => Number(traced?.has(id) ?? 0);
  const edges = among.edges.toSorted((a, b) => isTraced(b) - isTraced(a)).slice(0, EDGES_MAX);
  const drawn = Map.groupBy(edges, ({ from }) => from);
  const nodes: GraphNode[] = [...among.nodes];
  for (const { id: from } of among.nodes) {
    const count = (leaving.get(from)?.length ?? 0) - (drawn.get(from)?.length ?? 0);
    if (count === 0) continue;
    const id = `more ${from}`;
    nodes.push({ id, page: from, kind: "more", name: `${formatCount(count)} more`, detail: "" });
    edges.push(edgeOf("binding", from, id, ""));
  }
  return { nodes, edges };
}
