import type { Edit } from "../../broker/access/edit.ts";
import type { Entries, Kind } from "../../broker/access/entries.ts";
import { found, notAuthorised, notFound } from "./errors.ts";
import { columnsOf } from "./listing.ts";
import type { Call } from "./route.ts";

export function entryOf<K extends Kind>({ node }: Call, kind: K, ...key: string[]): Entries[K] {
  return found(node.directory.records.get(kind, ...key));
}

/** Answers with one object, narrowed to the `columns` of the query. */
export function shown({ query }: Call, item: object): unknown {
  return columnsOf(query)(item);
}

/** Tests for the virtual host in the path, or without one, for all that the user may look at. */
export function vhostFilter(
  call: Call,
  sees = (name: string) => call.privileges.seesVhost(name),
): (name: string) => boolean {
  const { vhost } = call.params as { vhost?: string };
  if (vhost === undefined) return sees;
  entryOf(call, "vhost", vhost);
  if (!sees(vhost)) throw notAuthorised("User not authorised to access virtual host");
  return (name) => name === vhost;
}

/** Answers 404 unless `remove` found something to remove. */
export async function removing({ node }: Call, remove: (edit: Edit) => boolean): Promise<void> {
  if (!(await node.directory.edit(remove))) throw notFound();
}
