import type { Counter, MessageStats } from "../api/shapes.ts";
import type { Column } from "./table.tsx";
import { Count, Rate } from "./values.tsx";

export function countColumn<Field extends string>(title: string, field: Field): Column<Partial<Record<Field, number>>> {
  return { title, kind: "number", sort: field, cell: (row) => <Count value={row[field]} /> };
}

export function rateColumn(title: string, counter: Counter): Column<{ readonly message_stats?: MessageStats }> {
  const field = `${counter}_details` as const;
  const sort = `message_stats.${field}.rate`;
  return { title, kind: "number", sort, minor: true, cell: (row) => <Rate of={row.message_stats?.[field]} /> };
}

/** For a table that is shown whole, in the order it came in. */
export function unsorted<Row>(columns: readonly (Column<Row> | false)[]): (Column<Row> | false)[] {
  return columns.map((column) => column && { ...column, sort: undefined });
}
