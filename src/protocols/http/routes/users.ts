import * as v from "valibot";
import { describeUser, PASSWORD_FIELDS, passwordFrom, USER_LIMITS_JSON } from "../../../broker/access/json-shapes.ts";
import { TAGS } from "../../../broker/access/json-values.ts";
import { entryOf, removing, shown } from "../directory-reach.ts";
import { badRequest } from "../errors.ts";
import { byName, COLUMNS_QUERY, LIST_QUERY, list } from "../listing.ts";
import { created, type Route, route } from "../route.ts";

export const USER_ROUTES: readonly Route[] = [
  route({
    method: "GET",
    path: "/api/whoami",
    summary: "The user who is calling",
    needs: "management",
    handle: ({ user: { name, tags } }) => ({ name, tags, is_internal_user: true }),
  }),
  route({
    method: "GET",
    path: "/api/users",
    summary: "List users",
    needs: "administrator",
    query: LIST_QUERY,
    handle: (call) => list(call, byName(call.node.directory.records.list("user")), describeUser),
  }),
  route({
    method: "GET",
    path: "/api/users/without-permissions",
    summary: "List the users who can use no virtual host",
    needs: "administrator",
    query: LIST_QUERY,
    handle(call) {
      const { records } = call.node.directory;
      const permitted = new Set(records.list("permission").map(({ user }) => user));
      return list(call, byName(records.list("user").filter(({ name }) => !permitted.has(name))), describeUser);
    },
  }),
  route({
    method: "POST",
    path: "/api/users/bulk-delete",
    summary: "Delete several users, and close their connections",
    needs: "administrator",
    body: v.object({ users: v.array(v.string()) }),
    handle: ({ node, body }) =>
      node.directory.edit((edit) => {
        for (const name of body.users) edit.removeUser(name);
      }),
  }),
  route({
    method: "GET",
    path: "/api/users/:user",
    summary: "One user",
    needs: "administrator",
    query: COLUMNS_QUERY,
    handle: (call) => shown(call, describeUser(entryOf(call, "user", call.params.user))),
  }),
  route({
    method: "PUT",
    path: "/api/users/:user",
    summary: "Add a user, or replace its password and tags",
    needs: "administrator",
    body: v.object({ ...PASSWORD_FIELDS, tags: v.optional(TAGS), limits: v.optional(USER_LIMITS_JSON) }),
    async handle({ node, params, body: { tags, limits, ...secret } }) {
      if (tags === undefined) throw badRequest("tags_not_present");
      const settings = { password: await passwordFrom(secret), tags, ...(limits && { limits }) };
      return created(await node.directory.edit((edit) => edit.putUser(params.user, settings)));
    },
  }),
  route({
    method: "DELETE",
    path: "/api/users/:user",
    summary: "Delete a user, and close its connections",
    needs: "administrator",
    handle: (call) => removing(call, (edit) => edit.removeUser(call.params.user)),
  }),
];
