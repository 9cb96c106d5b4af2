import * as v from "valibot";
import type { Vhost } from "../../../broker/access/entries.ts";
import { POLICY_FIELDS, VHOST_LIMITS_JSON } from "../../../broker/access/json-shapes.ts";
import {
  LIMITS_COMPONENT,
  LIMITS_NAME,
  OPERATOR_POLICY_COMPONENT,
  parametersOf,
} from "../../../broker/access/parameters.ts";
import { removing, shown, vhostFilter } from "../directory-reach.ts";
import { badRequest, found, missing, notFound } from "../errors.ts";
import { byName, COLUMNS_QUERY, LIST_QUERY, list } from "../listing.ts";
import { type Call, created, type Route, route } from "../route.ts";
import { putPolicy, removePolicy } from "./policies.ts";

const ONE_PATH = "/api/parameters/:component/:vhost/:name";
const LIMITS_PATH = `/api/parameters/${LIMITS_COMPONENT}/:vhost/${LIMITS_NAME}` as const;
const OPERATOR_POLICY_PATH = `/api/parameters/${OPERATOR_POLICY_COMPONENT}/:vhost/:name` as const;

/** Those that the path asks for, and the user may see. */
function parametersFor(call: Call): object[] {
  const { records } = call.node.directory;
  const asked = call.params as { component?: string; name?: string };
  const isAskedFor = vhostFilter(call, (vhost) => call.privileges.seesPoliciesOf(vhost));
  return byName(records.list("vhost"))
    .filter(({ name }) => isAskedFor(name))
    .flatMap((vhost) => parametersOf(records, vhost).map((parameter) => ({ vhost: vhost.name, ...parameter })))
    .filter(({ component, name }) => (asked.component ?? component) === component && (asked.name ?? name) === name);
}

function listing(path: string, summary: string): Route {
  const handle = (call: Call): unknown => list(call, parametersFor(call), (parameter) => parameter);
  return route({ method: "GET", path, summary, needs: "policymaker", query: LIST_QUERY, handle });
}

function hasLimits(vhost: Vhost | undefined): boolean {
  return Object.keys(vhost?.limits ?? {}).length > 0;
}

export const PARAMETER_ROUTES: readonly Route[] = [
  listing("/api/parameters", "List limits and operator policies as runtime parameters"),
  listing("/api/parameters/:component", "List the parameters of a component"),
  listing("/api/parameters/:component/:vhost", "List the parameters of a component in a virtual host"),
  route({
    method: "GET",
    path: ONE_PATH,
    summary: "One parameter",
    needs: "policymaker",
    query: COLUMNS_QUERY,
    handle: (call) => shown(call, found(parametersFor(call)[0])),
  }),
  route({
    method: "PUT",
    path: LIMITS_PATH,
    summary: "Replace all the limits of a virtual host",
    needs: "administrator",
    body: v.object({ value: v.nonOptional(VHOST_LIMITS_JSON) }),
    handle: ({ node, params, body }) =>
      node.directory.edit((edit) => {
        const vhost = edit.get("vhost", params.vhost);
        if (vhost === undefined) throw missing("vhost");
        edit.putVhost(vhost.name, { limits: body.value });
        return created(!hasLimits(vhost));
      }),
  }),
  route({
    method: "DELETE",
    path: LIMITS_PATH,
    summary: "Lift all the limits of a virtual host",
    needs: "administrator",
    handle: (call) =>
      removing(call, (edit) => {
        const hadLimits = hasLimits(edit.get("vhost", call.params.vhost));
        if (hadLimits) edit.putVhost(call.params.vhost, { limits: {} });
        return hadLimits;
      }),
  }),
  route({
    method: "PUT",
    path: OPERATOR_POLICY_PATH,
    summary: "Add or replace an operator policy, given as a parameter",
    needs: "administrator",
    body: v.object({ value: v.object(POLICY_FIELDS) }),
    handle: (call) => putPolicy(call, "operatorPolicy", call.body.value),
  }),
  route({
    method: "DELETE",
    path: OPERATOR_POLICY_PATH,
    summary: "Remove an operator policy, named as a parameter",
    needs: "administrator",
    handle: (call) => removePolicy(call, "operatorPolicy"),
  }),
  route({
    method: "PUT",
    path: ONE_PATH,
    summary: "Refuse any other parameter, such as a shovel or a federation upstream",
    needs: "policymaker",
    handle({ params: { component, name } }) {
      if (component === LIMITS_COMPONENT) throw badRequest(`${component} has only '${LIMITS_NAME}', not '${name}'`);
      throw badRequest(
        `the component '${component}' is not supported; there are ${LIMITS_COMPONENT}, ${OPERATOR_POLICY_COMPONENT}`,
      );
    },
  }),
  route({
    method: "DELETE",
    path: ONE_PATH,
    summary: "Answer 404 for any other parameter, since none can be set",
    needs: "policymaker",
    handle() {
      throw notFound();
    },
  }),
];
