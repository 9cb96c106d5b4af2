import type { TargetedPointerEvent, VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { hrefOf } from "../../app/address.ts";
import { Icon } from "../../components/icon.tsx";
import type { Graph, GraphEdge, Trace } from "./graph.ts";
import type { Box, Layout } from "./layout.ts";

const ZOOM = { step: 1.25, least: 0.2, most: 2, leastAtFirst: 0.7 };
const ARROWS = ["binding", "dead-letter", "alternate", "lit"];

const placed = ({ x, y, width, height }: Box): Record<string, string> => {
  return { left: `${x}px`, top: `${y}px`, width: `${width}px`, height: `${height}px` };
};

/** Lays the graph out again only when its shape changes, not when its numbers do. */
function useLayout(graph: Graph): Layout | Error | undefined {
  const [layout, setLayout] = useState<Layout | Error>();
  const shape = JSON.stringify([graph.nodes.map(({ id }) => id), graph.edges]);
  useEffect(() => {
    Promise.all([import("./layout.ts"), document.fonts.ready])
      .then(([{ layOut }]) => setLayout(layOut(graph, getComputedStyle(document.body).fontFamily)))
      .catch(setLayout);
  }, [shape]);
  return layout;
}

interface PictureProps {
  readonly graph: Graph;
  readonly traced: Trace | undefined;
}

function Picture({ graph, traced, layout, zoom }: PictureProps & { layout: Layout; zoom: number }): VNode {
  const { width, height, boxes, paths } = layout;
  const lightOf = (id: string): string => (traced === undefined ? "" : traced.has(id) ? "lit" : "dimmed");
  const arrowOf = ({ id, kind }: GraphEdge): string => `url(#arrow-${traced?.has(id) ? "lit" : kind})`;
  return (
    <div class="picture" style={{ width: `${width}px`, height: `${height}px`, zoom: `${zoom}` }}>
      <svg width={width} height={height} aria-hidden="true">
        {ARROWS.map((kind) => (
          <marker
            key={kind}
            id={`arrow-${kind}`}
            class={kind}
            viewBox="0 0 8 8"
            refX="7"
            refY="4"
            markerWidth="8"
            markerHeight="8"
            markerUnits="userSpaceOnUse"
            orient="auto"
          >
            <path d="M0 .5 8 4 0 7.5z" />
          </marker>
        ))}
        {graph.edges.map((edge) => (
          <path
            key={edge.id}
            class={`edge ${edge.kind} ${lightOf(edge.id)}`}
            d={paths.get(edge.id)}
            marker-end={arrowOf(edge)}
          />
        ))}
      </svg>
      {graph.edges.map(({ id, label }) => {
        const box = boxes.get(id);
        return (
          box &&
          label && (
            <span key={id} class={`edge-label clipped ${lightOf(id)}`} style={placed(box)} title={label}>
              {label}
            </span>
          )
        );
      })}
      {graph.nodes.map(({ id, page = id, kind, name, detail }) => {
        const box = boxes.get(id);
        return (
          box && (
            <a key={id} class={`node ${kind} ${lightOf(id)}`} style={placed(box)} href={hrefOf(page)} title={name}>
              <strong class="clipped">{name}</strong>
              <small class="clipped">{detail}</small>
            </a>
          )
        );
      })}
    </div>
  );
}

/** Touch screens and the keyboard scroll it by themselves. */
function panOnDrag({ currentTarget, pointerType, buttons, movementX, movementY }: TargetedPointerEvent<Element>): void {
  if (pointerType === "mouse" && buttons === 1) currentTarget.scrollBy(-movementX, -movementY);
}

/** In a drawing larger than its frame, brings the end of the traced path into view, or else where paths begin. */
function reveal(viewport: Element): void {
  const [leftmost] = [...viewport.querySelectorAll<HTMLElement>(".node")].sort((a, b) => a.offsetLeft - b.offsetLeft);
  const node = viewport.querySelector(".node.queue.lit") ?? viewport.querySelector(".node.lit") ?? leftmost;
  if (node === undefined) return;
  const [frame, box] = [viewport.getBoundingClientRect(), node.getBoundingClientRect()];
  const offCentre = (near: "left" | "top", far: "right" | "bottom"): number =>
    box[near] < frame[near] || box[far] > frame[far] ? (box[near] + box[far] - frame[near] - frame[far]) / 2 : 0;
  viewport.scrollBy(offCentre("left", "right"), offCentre("top", "bottom"));
}

export function Drawing({ graph, traced }: PictureProps): VNode {
  const layout = useLayout(graph);
  const viewport = useRef<HTMLDivElement>(null);
  const [chosenZoom, setZoom] = useState<number>();
  useEffect(() => reveal(viewport.current as Element), [layout, [...(traced ?? [])].join()]);
  if (layout instanceof Error) throw layout;
  const fit = layout && viewport.current ? Math.min(1, (viewport.current.clientWidth - 1) / layout.width) : 1;
  const zoom = chosenZoom ?? Math.max(fit, ZOOM.leastAtFirst);
  return (
    <>
      <div class="viewport" ref={viewport} onPointerMove={panOnDrag}>
        {layout && <Picture graph={graph} traced={traced} layout={layout} zoom={zoom} />}
      </div>
      <footer class="graph-footer">
        <span class="graph-key binding">Binding</span>
        <span class="graph-key dead-letter">Dead letters</span>
        <span class="graph-key alternate">Alternate exchange</span>
        <div class="actions">
          <button
            type="button"
            class="quiet"
            aria-label="Zoom out"
            onClick={() => setZoom(Math.max(zoom / ZOOM.step, ZOOM.least))}
          >
            <Icon name="minus" />
          </button>
          <button type="button" class="quiet" onClick={() => setZoom(fit)}>
            Fit
          </button>
          <button
            type="button"
            class="quiet"
            aria-label="Zoom in"
            onClick={() => setZoom(Math.min(zoom * ZOOM.step, ZOOM.most))}
          >
            <Icon name="plus" />
          </button>
        </div>
      </footer>
    </>
  );
}
