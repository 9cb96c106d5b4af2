import * as v from "valibot";
import type { Edit } from "../../../broker/access/edit.ts";
import { type NamedLimits, USER_LIMITS, VHOST_LIMITS } from "../../../broker/access/entries.ts";
import { WHOLE_NUMBER } from "../../../broker/access/json-values.ts";
import { entryOf, vhostFilter } from "../directory-reach.ts";
import { badRequest, type HttpError, missing, notAuthorised } from "../errors.ts";
import { byName, LIST_QUERY, list } from "../listing.ts";
import { type Call, type Route, route } from "../route.ts";

/** A kind of entry that has limits. Its name is also the path's parameter. */
interface Holder {
  readonly kind: "vhost" | "user";
  readonly limitNames: readonly string[];
  readonly notFound: () => HttpError;
  /** Tests for the names whose limits a call asks for, and may see. */
  readonly filter: (call: Call) => (name: string) => boolean;
  readonly put: (edit: Edit, name: string, limits: NamedLimits<string>) => void;
}

function userFilter(call: Call): (name: string) => boolean {
  const { user } = call.params as { user?: string };
  const sees = (name: string): boolean => call.privileges.seesConnectionOf(name);
  if (user === undefined) return sees;
  if (!sees(user)) throw notAuthorised("Not monitor user");
  entryOf(call, "user", user);
  return (name) => name === user;
}

function routesOf(holder: Holder): Route[] {
  const { kind, limitNames } = holder;
  const base = `/api/${kind}-limits`;
  const listing = (path: string, summary: string): Route =>
    route({
      method: "GET",
      path,
      summary,
      needs: "management",
      query: LIST_QUERY,
      handle(call) {
        const isAskedFor = holder.filter(call);
        const entries = byName(call.node.directory.records.list(kind));
        const limited = entries.filter(({ name, limits }) => isAskedFor(name) && Object.keys(limits).length > 0);
        return list(call, limited, ({ name, limits }) => ({ [kind]: name, value: limits }));
      },
    });
  const setLimit = ({ node, params }: Call, value: number | undefined): Promise<void> => {
    const { [kind]: name = "", limit = "" } = params as Record<string, string>;
    if (!limitNames.includes(limit)) throw badRequest(`'${limit}' is not a limit; there are ${limitNames.join(", ")}`);
    return node.directory.edit((edit) => {
      const entry = edit.get(kind, name);
      if (entry === undefined) throw holder.notFound();
      const limits = Object.entries({ ...entry.limits, [limit]: value }).filter(([, set]) => set !== undefined);
      holder.put(edit, name, Object.fromEntries(limits));
    });
  };
  const change = { path: `${base}/:${kind}/:limit`, needs: "administrator" } as const;
  return [
    listing(base, `List the limits of each ${kind}`),
    listing(`${base}/:${kind}`, `The limits of one ${kind}`),
    route({
      ...change,
      method: "PUT",
      summary: `Set a ${kind}'s ${limitNames.join(" or ")}`,
      body: v.object({ value: WHOLE_NUMBER }),
      handle: (call) => setLimit(call, call.body.value),
    }),
    route({
      ...change,
      method: "DELETE",
      summary: `Lift a ${kind}'s limit`,
      handle: (call) => setLimit(call, undefined),
    }),
  ];
}

export const LIMIT_ROUTES: readonly Route[] = [
  ...routesOf({
    kind: "vhost",
    limitNames: VHOST_LIMITS,
    notFound: () => missing("vhost"),
    filter: vhostFilter,
    put: (edit, name, limits) => edit.putVhost(name, { limits }),
  }),
  ...routesOf({
    kind: "user",
    limitNames: USER_LIMITS,
    notFound: () => badRequest("no_such_user"),
    filter: userFilter,
    put: (edit, name, limits) => edit.putUser(name, { limits }),
  }),
];
