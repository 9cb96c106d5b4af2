// Loaded only with the topology page, because the layout library is the largest part of the console.
import { Graph as Dagre, type EdgeLabel, type GraphLabel, layout, type NodeLabel, type Point } from "@dagrejs/dagre";
import type { Graph } from "./graph.ts";

const NODE = { height: 44, minWidth: 174, maxWidth: 260, padding: 32 };
const LABEL = { height: 18, maxWidth: 200, padding: 12 };

export interface Box extends Point {
  readonly width: number;
  readonly height: number;
}

export interface Layout {
  readonly width: number;
  readonly height: number;
  /** Of each node and each edge's label, by ID. */
  readonly boxes: ReadonlyMap<string, Box>;
  /** The SVG path of each edge, by ID. */
  readonly paths: ReadonlyMap<string, string>;
}

function boxOf({ x = 0, y = 0, width = 0, height = 0 }: NodeLabel | EdgeLabel): Box {
  return { x: x - width / 2, y: y - height / 2, width, height };
}

/** Leaves and arrives level, at the sides of the boxes, through the points that the layout kept clear. */
function pathThrough(from: Box, to: Box, { points = [], width = 0, x: labelX }: EdgeLabel): string {
  const direction = from.x <= to.x ? 1 : -1;
  const sideOf = (box: Box, side: number): Point => ({
    x: box.x + (box.width * (1 + side)) / 2,
    // An edge that runs backwards keeps below those that run forwards.
    y: box.y + box.height * (direction > 0 ? 0.5 : 0.75),
  });
  const between = points.slice(1, -1).flatMap(({ x, y }) => {
    const reach = x === labelX ? (direction * width) / 2 : 0;
    return [
      { x: x - reach, y },
      { x: x + reach, y },
    ];
  });
  const stops = [sideOf(from, direction), ...between, sideOf(to, -direction)];
  const curves = stops.map(({ x, y }, at) => {
    const last = stops[at - 1];
    return last ? `C${(last.x + x) / 2},${last.y} ${(last.x + x) / 2},${y} ${x},${y}` : `M${x},${y}`;
  });
  return curves.join("");
}

export function layOut({ nodes, edges }: Graph, fontFamily: string): Layout {
  const ruler = document.createElement("canvas").getContext("2d") as CanvasRenderingContext2D;
  function widthOf(text: string, font: string): number {
    ruler.font = `${font} ${fontFamily}`;
    return Math.ceil(ruler.measureText(text).width);
  }
  const graph = new Dagre<GraphLabel, NodeLabel, EdgeLabel>({ multigraph: true });
  graph.setGraph({ rankdir: "LR", nodesep: 14, edgesep: 12, ranksep: 48, marginx: 24, marginy: 24 });
  for (const { id, name } of nodes) {
    const width = Math.min(Math.max(widthOf(name, "550 13px") + NODE.padding, NODE.minWidth), NODE.maxWidth);
    graph.setNode(id, { width, height: NODE.height });
  }
  // Where it has a choice, the library puts the last at the top.
  for (const { id, from, to, label } of edges.toReversed()) {
    const width = label === "" ? 1 : Math.min(widthOf(label, "11px") + LABEL.padding, LABEL.maxWidth);
    graph.setEdge(from, to, { width, height: LABEL.height, labelpos: "c" }, id);
  }
  layout(graph);

  const boxes = new Map(nodes.map(({ id }) => [id, boxOf(graph.node(id))]));
  const paths = new Map<string, string>();
  for (const { id, from, to } of edges) {
    const edge = graph.edge(from, to, id);
    boxes.set(id, boxOf(edge));
    paths.set(id, pathThrough(boxes.get(from) as Box, boxes.get(to) as Box, edge));
  }
  const { width = 0, height = 0 } = graph.graph();
  return { width, height, boxes, paths };
}
