import * as v from "valibot";
import type { Edit } from "../../../broker/access/edit.ts";
import type { Permission, TopicPermissions } from "../../../broker/access/entries.ts";
import { describeTopicRules, PERMISSION_FIELDS, TOPIC_RULE_FIELDS } from "../../../broker/access/json-shapes.ts";
import { entryOf, removing } from "../directory-reach.ts";
import { badRequest, found } from "../errors.ts";
import { LIST_QUERY, list } from "../listing.ts";
import { type Call, created, type Route, route } from "../route.ts";

type Pair = { readonly vhost: string; readonly user: string };
type PermissionKind = "permission" | "topicPermissions";

function rowsOf(entry: Permission | TopicPermissions): object[] {
  return "rules" in entry ? describeTopicRules(entry) : [entry];
}

function listPermissions(call: Call, kind: PermissionKind): Promise<unknown> {
  const asked = call.params as Partial<Pair>;
  if (asked.vhost !== undefined) entryOf(call, "vhost", asked.vhost);
  if (asked.user !== undefined) entryOf(call, "user", asked.user);
  const entries = call.node.directory.records
    .list(kind)
    .filter(({ vhost, user }) => (asked.vhost ?? vhost) === vhost && (asked.user ?? user) === user)
    .sort((a, b) => (a.vhost === b.vhost ? (a.user < b.user ? -1 : 1) : a.vhost < b.vhost ? -1 : 1));
  return list(call, entries.flatMap(rowsOf), (row) => row);
}

function routesOf(kind: PermissionKind, segment: string): Route[] {
  const what = segment.replace("-", " ");
  const listing = (path: string, summary: string): Route =>
    route({
      method: "GET",
      path,
      summary,
      needs: "administrator",
      query: LIST_QUERY,
      handle: (call) => listPermissions(call, kind),
    });
  const one = { path: `/api/${segment}/:vhost/:user`, needs: "administrator" } as const;
  return [
    listing(`/api/${segment}`, `List ${what}`),
    listing(`/api/vhosts/:vhost/${segment}`, `List the ${what} in a virtual host`),
    listing(`/api/users/:user/${segment}`, `List a user's ${what}`),
    route({
      ...one,
      method: "GET",
      summary: `A user's ${what} in a virtual host`,
      handle(call) {
        const entry = entryOf(call, kind, call.params.vhost, call.params.user);
        return "rules" in entry ? rowsOf(entry) : entry;
      },
    }),
    route({
      ...one,
      method: "DELETE",
      summary: `Remove a user's ${what} in a virtual host`,
      handle: (call) => removing(call, (edit) => edit.remove(kind, call.params.vhost, call.params.user)),
    }),
  ];
}

function granting({ node, params }: Call<Pair>, put: (edit: Edit) => Promise<boolean>): Promise<Response> {
  return node.directory.edit(async (edit) => {
    if (!edit.get("vhost", params.vhost) || !edit.get("user", params.user)) throw badRequest("vhost_or_user_not_found");
    return created(await put(edit));
  });
}

export const PERMISSION_ROUTES: readonly Route[] = [
  ...routesOf("permission", "permissions"),
  ...routesOf("topicPermissions", "topic-permissions"),
  route({
    method: "PUT",
    path: "/api/permissions/:vhost/:user",
    summary: "Set what a user may configure, write and read in a virtual host",
    needs: "administrator",
    body: v.object(PERMISSION_FIELDS),
    handle: (call) => granting(call, (edit) => edit.putPermission({ ...call.body, ...call.params })),
  }),
  route({
    method: "PUT",
    path: "/api/topic-permissions/:vhost/:user",
    summary: "Set the routing keys that a user may write and read on a topic exchange",
    needs: "administrator",
    body: v.object(TOPIC_RULE_FIELDS),
    handle: (call) => granting(call, (edit) => edit.putTopicRule(call.params.vhost, call.params.user, call.body)),
  }),
  route({
    method: "GET",
    path: "/api/topic-permissions/:vhost/:user/:exchange",
    summary: "A user's topic permission on one exchange",
    needs: "administrator",
    handle(call) {
      const { vhost, user, exchange } = call.params;
      const entry = entryOf(call, "topicPermissions", vhost, user);
      return rowsOf({ ...entry, rules: [found(entry.rules.find((rule) => rule.exchange === exchange))] });
    },
  }),
  route({
    method: "DELETE",
    path: "/api/topic-permissions/:vhost/:user/:exchange",
    summary: "Remove a user's topic permission on one exchange",
    needs: "administrator",
    handle(call) {
      const { vhost, user, exchange } = call.params;
      return removing(call, (edit) => edit.removeTopicRule(vhost, user, exchange));
    },
  }),
];
