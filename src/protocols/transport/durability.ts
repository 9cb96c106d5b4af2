import type { Store } from "../../broker/store.ts";

/** What the answer to a request tells the client is on disk. */
export type Promised = "nothing" | "definitions" | "messages";

/** A declare waits for others' too: what it found may be what another connection has just made. */
export function mustAwaitSync(store: Store, promised: Promised): boolean {
  return promised === "messages" || (promised === "definitions" && store.hasUnsyncedDefinitions);
}
