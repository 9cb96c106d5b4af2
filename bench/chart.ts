export interface Bar {
  readonly name: string;
  /** Leveret's rate over the peer's. */
  readonly ratio: number;
}

const LAYOUT = { width: 760, rowHeight: 26, barHeight: 16, barsAt: 190, barsWidth: 500, top: 44 } as const;
// One grey that can be read on a light page and on a dark one.
const TEXT = 'fill="#768390" font-family="system-ui, sans-serif" font-size="13"';

/** A bar chart in SVG, longest bar first. */
export function drawRatios(bars: readonly Bar[]): string {
  const { width, rowHeight, barHeight, barsAt, barsWidth, top } = LAYOUT;
  const sorted = bars.toSorted((a, b) => b.ratio - a.ratio);
  const scale = barsWidth / Math.max(1, sorted[0]?.ratio ?? 1);
  const rows = sorted.map(({ name, ratio }, index) => {
    const [y, length] = [top + index * rowHeight, Math.round(ratio * scale)];
    return [
      `<text x="${barsAt - 10}" y="${y + 13}" text-anchor="end">${name}</text>`,
      `<rect x="${barsAt}" y="${y}" width="${length}" height="${barHeight}" rx="2" fill="#d9822b"/>`,
      `<text x="${barsAt + length + 8}" y="${y + 13}">${ratio.toFixed(1)}×</text>`,
    ].join("");
  });
  const height = top + rows.length * rowHeight;
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}" viewBox="0 0 ${width} ${height}" ${TEXT}>`,
    "<title>Leveret's rate against the peer's</title>",
    `<text x="${barsAt}" y="22" font-weight="600">Leveret's rate as a multiple of the peer's. The line is at 1×.</text>`,
    ...rows,
    `<path d="M${Math.round(barsAt + scale)} ${top - 6}V${height}" stroke="#768390"/>`,
    "</svg>\n",
  ].join("\n");
}
