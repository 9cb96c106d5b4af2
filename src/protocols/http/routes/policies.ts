import * as v from "valibot";
import type { PolicyKind } from "../../../broker/access/entries.ts";
import { describePolicy, POLICY_FIELDS, putPolicyFrom } from "../../../broker/access/json-shapes.ts";
import { entryOf, removing, shown, vhostFilter } from "../directory-reach.ts";
import { badRequest, missing, notAuthorised } from "../errors.ts";
import { byName, COLUMNS_QUERY, LIST_QUERY, list } from "../listing.ts";
import { type Call, created, type Needs, type Route, route } from "../route.ts";

type PolicyCall = Call<{ readonly vhost: string; readonly name: string }>;
type PolicyJson = Parameters<typeof putPolicyFrom>[3];

function assertManages({ privileges, params }: PolicyCall): void {
  if (!privileges.managesPoliciesOf(params.vhost)) throw notAuthorised("User not authorised to access object");
}

/** Answers only once the change has reached every queue. */
async function inEffect<Result>({ node, params }: PolicyCall, change: Promise<Result>): Promise<Result> {
  const result = await change;
  await node.vhost(params.vhost)?.policiesApplied;
  return result;
}

export function putPolicy(call: PolicyCall, kind: PolicyKind, json: PolicyJson): Promise<Response> {
  assertManages(call);
  // A file that has such keys must load, and says so; this answer has no place for a warning.
  const key = Object.keys(json.definition).find((name) => /^(federation|ha)-/.test(name));
  if (key) throw badRequest(`Validation failed: ${key}: federation and mirroring are not supported`);
  const change = call.node.directory.edit(async (edit) => {
    if (edit.get("vhost", call.params.vhost) === undefined) throw missing("vhost");
    return created(await putPolicyFrom(edit, kind, call.params, json));
  });
  return inEffect(call, change);
}

export function removePolicy(call: PolicyCall, kind: PolicyKind): Promise<void> {
  assertManages(call);
  const change = removing(call, (edit) => edit.remove(kind, call.params.vhost, call.params.name));
  return inEffect(call, change);
}

function routesOf(kind: PolicyKind, segment: string, what: string, needs: Needs): Route[] {
  const listing = (path: string, summary: string): Route =>
    route({
      method: "GET",
      path,
      summary,
      needs: "management",
      query: LIST_QUERY,
      handle(call) {
        const isAskedFor = vhostFilter(call, (vhost) => call.privileges.seesPoliciesOf(vhost));
        const { records } = call.node.directory;
        const vhosts = byName(records.list("vhost")).filter(({ name }) => isAskedFor(name));
        return list(
          call,
          vhosts.flatMap(({ name }) => byName(records.policiesOf(kind, name))),
          describePolicy,
        );
      },
    });
  const path = `/api/${segment}/:vhost/:name` as const;
  return [
    listing(`/api/${segment}`, `List each ${what}`),
    listing(`/api/${segment}/:vhost`, `List each ${what} of a virtual host`),
    route({
      method: "GET",
      path,
      summary: `One ${what}`,
      needs,
      query: COLUMNS_QUERY,
      handle(call) {
        assertManages(call);
        return shown(call, describePolicy(entryOf(call, kind, call.params.vhost, call.params.name)));
      },
    }),
    route({
      method: "PUT",
      path,
      summary: `Add or replace one ${what}, with effect at once`,
      needs,
      body: v.object(POLICY_FIELDS),
      handle: (call) => putPolicy(call, kind, call.body),
    }),
    route({
      method: "DELETE",
      path,
      summary: `Remove one ${what}, with effect at once`,
      needs,
      handle: (call) => removePolicy(call, kind),
    }),
  ];
}

export const POLICY_ROUTES: readonly Route[] = [
  ...routesOf("policy", "policies", "policy", "policymaker"),
  ...routesOf("operatorPolicy", "operator-policies", "operator policy", "administrator"),
];
