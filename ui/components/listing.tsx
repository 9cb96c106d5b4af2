import type { VNode } from "preact";
import { useEffect } from "preact/hooks";
import { pathOf, type Query, withQuery } from "../api/paths.ts";
import type { Page } from "../api/shapes.ts";
import { useRead } from "../api/use-read.ts";
import { setQuery, useAddress } from "../app/address.ts";
import { formatCount } from "../format.ts";
import { QueryInput, VhostFilter } from "./filters.tsx";
import { Empty, Loaded } from "./states.tsx";
import { Table, type TableProps, useSort } from "./table.tsx";

const PAGE_SIZE = 100;

function Pager({ page, page_count, page_size, filtered_count, items }: Page<unknown>): VNode | null {
  if (items.length === 0) return null;
  const first = (page - 1) * page_size + 1;
  return (
    <div class="pager">
      <span>
        {formatCount(first)}–{formatCount(first + items.length - 1)} of {formatCount(filtered_count)}
      </span>
      {page_count > 1 && (
        <>
          <button type="button" disabled={page === 1} onClick={() => setQuery({ page: page - 1 })}>
            Previous
          </button>
          <button type="button" disabled={page === page_count} onClick={() => setQuery({ page: page + 1 })}>
            Next
          </button>
        </>
      )}
    </div>
  );
}

interface ListingProps<Row> extends Omit<TableProps<Row>, "rows" | "keyOf"> {
  /** In the plural. */
  readonly noun: string;
  readonly path: string;
  readonly query?: Query;
  /** For what belongs to no virtual host. */
  readonly isBrokerWide?: boolean;
}

/** A list that the broker searches, sorts and pages, so that its length makes no difference to the browser. */
export function Listing<Row extends { readonly name: string; readonly vhost?: string }>(
  props: ListingProps<Row>,
): VNode {
  const { search, page = "1" } = useAddress().query;
  const { field, isDescending } = useSort();
  const reading = useRead<Page<Row>>(
    withQuery(props.path, {
      ...props.query,
      page,
      page_size: PAGE_SIZE,
      name: search,
      // Unsorted, a list comes in order of name, and costs the broker only the page that is sent.
      sort: field === "name" ? undefined : field,
      sort_reverse: isDescending,
    }),
  );
  // The list may have shrunk since this page of it was chosen. An answer to an earlier query says nothing of that.
  const isPastEnd =
    page !== "1" && !reading.isStale && (reading.error?.status === 400 || reading.data?.items.length === 0);
  useEffect(() => {
    if (isPastEnd) setQuery({ page: undefined });
  }, [isPastEnd]);

  const empty = search ? <Empty title={`No ${props.noun} match`}>Try a shorter part of the name.</Empty> : props.empty;
  return (
    <>
      <div class="toolbar">
        <QueryInput label={`Search ${props.noun}`} parameter="search" />
        {!props.isBrokerWide && <VhostFilter />}
        {reading.data && <Pager {...reading.data} />}
      </div>
      <div class="card" aria-busy={reading.isStale}>
        <Loaded reading={reading}>
          {({ items }) => (
            <Table
              columns={props.columns}
              rows={items}
              empty={empty}
              keyOf={(row) => pathOf(row.vhost ?? "", row.name)}
            />
          )}
        </Loaded>
      </div>
    </>
  );
}
