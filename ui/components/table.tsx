import type { ComponentChildren, VNode } from "preact";
import { setQuery, useAddress } from "../app/address.ts";
import { formatCount } from "../format.ts";

/** More would make the page slow, and nobody reads so many. Long lists use `Listing`. */
const ROWS_MAX = 500;

export interface Column<Row> {
  readonly title: string;
  /** `name` takes the spare width; `text` wraps; `number` is set to the right; `actions` hides the title. */
  readonly kind?: "name" | "text" | "number" | "actions";
  /** Left out on a narrow screen. */
  readonly minor?: boolean;
  /** The field that the API sorts it by. */
  readonly sort?: string;
  cell(row: Row): ComponentChildren;
}

export interface TableProps<Row> {
  readonly columns: readonly (Column<Row> | false)[];
  readonly rows: readonly Row[];
  readonly empty: VNode;
  keyOf(row: Row): string;
}

/** In the address, a leading minus stands for descending order. */
export function useSort(): { field: string; isDescending: boolean } {
  const { sort = "name" } = useAddress().query;
  return { field: sort.replace(/^-/, ""), isDescending: sort.startsWith("-") };
}

const classOf = ({ kind, minor }: Column<never>): string => `${kind ? `${kind}-cell` : ""} ${minor ? "minor" : ""}`;

function Heading({ column }: { column: Column<never> }): VNode {
  const { field, isDescending } = useSort();
  const isSorted = column.sort === field;
  const nextIsDescending = isSorted ? !isDescending : column.kind === "number";
  const sort = (): void => setQuery({ sort: `${nextIsDescending ? "-" : ""}${column.sort}`, page: undefined });
  const order = isDescending ? "descending" : "ascending";
  return (
    <th scope="col" class={classOf(column)} aria-sort={isSorted ? order : undefined}>
      {column.sort ? (
        <button type="button" onClick={sort}>
          {column.title}
        </button>
      ) : (
        <span>{column.title}</span>
      )}
    </th>
  );
}

export function Table<Row>({ columns, rows, empty, keyOf }: TableProps<Row>): VNode {
  if (rows.length === 0) return empty;
  const shown = columns.filter((column) => column !== false);
  return (
    <div class="scrolls">
      <table>
        <thead>
          <tr>
            {shown.map((column) => (
              <Heading key={column.title} column={column} />
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.slice(0, ROWS_MAX).map((row) => (
            <tr key={keyOf(row)}>
              {shown.map((column) => (
                <td key={column.title} class={classOf(column)}>
                  {column.cell(row)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
      {rows.length > ROWS_MAX && (
        <p class="hint padded">
          These are the first {ROWS_MAX} of {formatCount(rows.length)}.
        </p>
      )}
    </div>
  );
}
