import * as v from "valibot";
import type { Vhost } from "../../../broker/access/entries.ts";
import { describeVhost, VHOST_FIELDS, vhostSettingsFrom } from "../../../broker/access/json-shapes.ts";
import { entryOf, removing, shown, vhostFilter } from "../directory-reach.ts";
import { HttpError, missing } from "../errors.ts";
import { byName, COLUMNS_QUERY, LIST_QUERY, list } from "../listing.ts";
import { synced } from "../reach.ts";
import { type Call, created, type Route, route } from "../route.ts";
import { Rates, samplesQuery } from "../views/rates.ts";

const SAMPLES_QUERY = samplesQuery("lengths", "msg_rates");
/** A PUT replaces these, given or not. Limits and protection have routes of their own. */
const UNSET = { description: "", tags: [], defaultQueueType: "classic" } as const;

function vhostView(call: Call): (vhost: Vhost) => object {
  const { node } = call;
  const rates = new Rates(call);
  return (vhost) => {
    const live = node.vhost(vhost.name);
    const figures = live && node.statistics.vhosts.figuresOf(live);
    return {
      ...describeVhost(vhost),
      protected_from_deletion: vhost.isProtected,
      tracing: false,
      cluster_state: live ? { [node.name]: "running" } : {},
      ...(figures && { ...rates.lengths(figures), message_stats: rates.traffic("vhost", figures) }),
    };
  };
}

function protectionRoute(method: "POST" | "DELETE", summary: string): Route {
  return route({
    method,
    path: "/api/vhosts/:vhost/deletion/protection",
    summary,
    needs: "administrator",
    handle: ({ node, params: { vhost } }) =>
      node.directory.edit((edit) => {
        if (edit.get("vhost", vhost) === undefined) throw missing("vhost");
        edit.putVhost(vhost, { isProtected: method === "POST" });
      }),
  });
}

export const VHOST_ROUTES: readonly Route[] = [
  route({
    method: "GET",
    path: "/api/vhosts",
    summary: "List virtual hosts",
    needs: "management",
    query: { ...LIST_QUERY, ...SAMPLES_QUERY },
    handle(call) {
      const isVisible = vhostFilter(call);
      const vhosts = call.node.directory.records.list("vhost").filter(({ name }) => isVisible(name));
      return list(call, byName(vhosts), vhostView(call));
    },
  }),
  route({
    method: "GET",
    path: "/api/vhosts/:vhost",
    summary: "One virtual host",
    needs: "administrator",
    query: { ...COLUMNS_QUERY, ...SAMPLES_QUERY },
    handle: (call) => shown(call, vhostView(call)(entryOf(call, "vhost", call.params.vhost))),
  }),
  route({
    method: "PUT",
    path: "/api/vhosts/:vhost",
    summary: "Add a virtual host, in which the caller may do everything, or replace its settings",
    needs: "administrator",
    body: v.object(VHOST_FIELDS),
    handle: ({ node, user, params: { vhost }, body }) =>
      node.directory.edit(async (edit) => {
        const isNew = edit.putVhost(vhost, { ...UNSET, ...vhostSettingsFrom(body) });
        if (isNew) await edit.grantAll(vhost, user.name);
        return created(isNew);
      }),
  }),
  route({
    method: "DELETE",
    path: "/api/vhosts/:vhost",
    summary: "Delete a virtual host with all that it holds, and close its connections",
    needs: "administrator",
    async handle(call) {
      const { vhost } = call.params;
      const live = call.node.vhost(vhost);
      await removing(call, (edit) => {
        if (!edit.get("vhost", vhost)?.isProtected) return edit.removeVhost(vhost);
        throw new HttpError(
          412,
          "precondition_failed",
          `Refusing to delete virtual host '${vhost}' because it is protected from deletion`,
        );
      });
      if (live) await synced(live);
    },
  }),
  protectionRoute("POST", "Protect a virtual host from deletion"),
  protectionRoute("DELETE", "Allow a virtual host to be deleted"),
];
