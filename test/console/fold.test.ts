import { expect, test } from "vitest";
import { edgeOf } from "../../ui/pages/topology/graph.ts";
import { foldGraph } from "../../ui/pages/topology/narrow.ts";

// Browsers have it, and Node 20 does not.
Map.groupBy ??= (items, keyOf) => {
  const groups = new Map();
  for (const item of items) groups.set(keyOf(item), [...(groups.get(keyOf(item)) ?? []), item]);
  return groups;
};

function graphOf(links: string[][]) {
  const nodes = [...new Set(links.flat())].map((id) => ({ id, kind: "exchange", name: id, detail: "" }));
  return { nodes, edges: links.map(([from, to]) => edgeOf("binding", from, to, "")) };
}

const range = (length: number) => Array.from({ length }, (_, n) => n);
const fan = (from: string, count: number) => range(count).map((n) => [from, `${from}.${n}`]);
const namesIn = ({ nodes }) => nodes.map(({ name }) => name);

test("a graph that fits is left alone", () => {
  const graph = graphOf(fan("x", 119));
  expect(foldGraph(graph, undefined)).toBe(graph);
});

test("a wide fan is folded, and does not crowd out a path or a loop beside it", () => {
  const loop = [
    ["retry", "work"],
    ["work", "retry"],
  ];
  const names = namesIn(foldGraph(graphOf([...fan("x", 1000), ["y", "z"], ...loop]), undefined));
  expect(names).toEqual(["x", ...range(40).map((n) => `x.${n}`), "y", "z", "retry", "work", "960 more"]);
});

test("with a trace, only its path and where that leads are drawn", () => {
  const graph = graphOf([...fan("x", 1000), ["x.777", "dead"]]);
  const traced = new Set(["x", "x.777", edgeOf("binding", "x", "x.777", "").id]);
  expect(namesIn(foldGraph(graph, traced))).toEqual(["x", "x.777", "dead", "999 more"]);
});

test("a dense graph keeps few enough edges to lay out, and counts the others", () => {
  const graph = graphOf(range(50).flatMap((from) => range(50).map((to) => [`x${from}`, `q${to}`])));
  const { nodes, edges } = foldGraph(graph, undefined);
  const stubs = nodes.filter(({ kind }) => kind === "more").map(({ name }) => Number.parseInt(name, 10));
  expect(edges.length - stubs.length).toBe(240);
  expect(stubs.reduce((sum, count) => sum + count)).toBe(2500 - 240);
});
