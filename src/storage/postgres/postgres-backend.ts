import type { Backend, CatalogBackend } from "../backend.ts";
import { deadlineFor } from "./database.ts";
import { PostgresChunks } from "./postgres-chunks.ts";
import { PostgresJournal } from "./postgres-journal.ts";
import type { Tenure } from "./tenure.ts";
import type { Vacuum } from "./vacuum.ts";

const CATALOG_PAGE_ROWS = 5000;
/** What a row of the catalog is worth when a deadline is set. */
const CATALOG_ROW_BYTES = 1024;

function postgresCatalog(tenure: Tenure): CatalogBackend {
  return {
    async load() {
      const rows = new Map<string, Buffer>();
      for (let after: string | undefined = ""; after !== undefined; ) {
        const page: { key: string; value: Buffer }[] = await tenure.read({
          text: "SELECT key, value FROM leveret.catalog WHERE shard = $1 AND key > $2 ORDER BY key LIMIT $3",
          values: [after, CATALOG_PAGE_ROWS],
          deadlineMs: deadlineFor(CATALOG_PAGE_ROWS * CATALOG_ROW_BYTES),
        });
        for (const { key, value } of page) rows.set(key, value);
        after = page[CATALOG_PAGE_ROWS - 1]?.key;
      }
      return rows;
    },

    commit: (changes) =>
      tenure.write("checkpoint", {
        text: `change AS (SELECT shard, key, value FROM fence, unnest($5::text[], $6::bytea[]) AS change (key, value)),
          removed AS (DELETE FROM leveret.catalog WHERE shard = (SELECT shard FROM fence)
            AND key = ANY (ARRAY(SELECT key FROM change WHERE value IS NULL))),
          stored AS (INSERT INTO leveret.catalog SELECT * FROM change WHERE value IS NOT NULL
            ON CONFLICT (shard, key) DO UPDATE SET value = excluded.value)`,
        values: [[...changes.keys()], [...changes.values()]],
        deadlineMs: deadlineFor(changes.size * CATALOG_ROW_BYTES),
      }),
  };
}

/** A shard's backend in PostgreSQL, for as long as the tenure lasts. */
export function postgresBackend(tenure: Tenure, vacuum: Vacuum): Backend {
  return {
    journal: new PostgresJournal(tenure, vacuum),
    catalog: postgresCatalog(tenure),
    chunks: new PostgresChunks(tenure, vacuum),
    // PostgreSQL does not tell. A full disk there is an outage like any other.
    freeBytes: async () => Infinity,
    close: async () => tenure.end(new Error("the store is closed")),
  };
}
