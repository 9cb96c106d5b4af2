// The cluster's name has a path of its own, and is also the only one of RabbitMQ's global parameters.
import * as v from "valibot";
import { CLUSTER_NAME_PARAMETER } from "../../../broker/access/directory.ts";
import { shown } from "../directory-reach.ts";
import { badRequest, notFound } from "../errors.ts";
import { COLUMNS_QUERY, LIST_QUERY, list } from "../listing.ts";
import { type Call, type Route, route } from "../route.ts";

const CLUSTER_NAME = v.pipe(v.string(), v.nonEmpty(), v.maxBytes(255));

function asParameter({ node }: Call): object {
  return { name: CLUSTER_NAME_PARAMETER, value: node.directory.clusterName };
}

async function rename({ node }: Call, value: string): Promise<void> {
  await node.directory.edit((edit) => edit.put("globalParameter", { name: CLUSTER_NAME_PARAMETER, value }));
}

export const CLUSTER_NAME_ROUTES: readonly Route[] = [
  route({
    method: "GET",
    path: "/api/cluster-name",
    summary: "The name that clients are told",
    needs: "management",
    handle: ({ node }) => ({ name: node.directory.clusterName }),
  }),
  route({
    method: "PUT",
    path: "/api/cluster-name",
    summary: "Set the name that clients are told",
    needs: "administrator",
    body: v.object({ name: CLUSTER_NAME }),
    handle: (call) => rename(call, call.body.name),
  }),
  route({
    method: "GET",
    path: "/api/global-parameters",
    summary: "List the global parameters, of which cluster_name is the only one",
    needs: "policymaker",
    query: LIST_QUERY,
    handle: (call) => list(call, [asParameter(call)], (parameter) => parameter),
  }),
  route({
    method: "GET",
    path: "/api/global-parameters/:name",
    summary: "One global parameter",
    needs: "policymaker",
    query: COLUMNS_QUERY,
    handle(call) {
      if (call.params.name !== CLUSTER_NAME_PARAMETER) throw notFound();
      return shown(call, asParameter(call));
    },
  }),
  route({
    method: "PUT",
    path: "/api/global-parameters/:name",
    summary: "Set cluster_name; any other is refused",
    needs: "administrator",
    body: v.object({ value: v.unknown() }),
    handle(call) {
      const { params, body } = call;
      if (params.name !== CLUSTER_NAME_PARAMETER) {
        throw badRequest(`the global parameter '${params.name}' is not supported; there is ${CLUSTER_NAME_PARAMETER}`);
      }
      if (!v.is(CLUSTER_NAME, body.value)) throw badRequest("value: expected text of 1 to 255 bytes");
      return rename(call, body.value);
    },
  }),
  route({
    method: "DELETE",
    path: "/api/global-parameters/:name",
    summary: "Put cluster_name back to its default",
    needs: "administrator",
    async handle({ node, params }) {
      if (params.name !== CLUSTER_NAME_PARAMETER) throw notFound();
      await node.directory.edit((edit) => edit.remove("globalParameter", CLUSTER_NAME_PARAMETER));
    },
  }),
];
