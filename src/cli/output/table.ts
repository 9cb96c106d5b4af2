import stringWidth from "string-width";
import { printable } from "../printable.ts";

export type Cell = string | number | null | undefined;

/** By heading, how to get each cell of a row. */
export type Columns<Row> = Readonly<Record<string, (row: Row) => Cell>>;

const GAP = "  ";

function padded(cells: readonly Cell[]): string[] {
  const texts = cells.map((cell) => printable(String(cell ?? "")));
  const widths = texts.map((text) => stringWidth(text));
  const widest = widths.reduce((a, b) => Math.max(a, b));
  const isNumeric = cells.some((cell) => typeof cell === "number");
  return texts.map((text, index) => {
    const space = " ".repeat(widest - (widths[index] as number));
    return isNumeric ? space + text : text + space;
  });
}

function joined(columns: readonly string[][]): string[] {
  return (columns[0] ?? []).map((_, line) =>
    columns
      .map((cells) => cells[line])
      .join(GAP)
      .trimEnd(),
  );
}

/** A line of headings and a line for each row. A column with nothing in it is left out. */
export function tableLines<Row>(rows: readonly Row[], columns: Columns<Row>): string[] {
  const filled = Object.entries(columns)
    .map(([heading, cellOf]) => [heading.toUpperCase(), ...rows.map(cellOf)])
    .filter((cells) => cells.some((cell, index) => index > 0 && (cell ?? "") !== ""));
  return joined(filled.map(padded));
}

/** A line for each field that has a value. */
export function fieldLines(fields: Readonly<Record<string, Cell>>): string[] {
  const given = Object.entries(fields).filter(([, value]) => (value ?? "") !== "");
  if (given.length === 0) return [];
  return joined([padded(given.map(([name]) => name)), given.map(([, value]) => printable(String(value)))]);
}
