// RabbitMQ keeps limits and operator policies as "runtime parameters", and its files and its API show them so.
import type { Vhost } from "./entries.ts";
import { describePolicy } from "./json-shapes.ts";
import type { IndexedRecords } from "./records.ts";

export const LIMITS_COMPONENT = "vhost-limits";
export const LIMITS_NAME = "limits";
export const OPERATOR_POLICY_COMPONENT = "operator_policy";

export interface Parameter {
  readonly component: string;
  readonly name: string;
  readonly value: unknown;
}

/** Its limits, if it has any, and then its operator policies by name. */
export function parametersOf(records: IndexedRecords, { name: vhost, limits }: Vhost): Parameter[] {
  const policies = records
    .policiesOf("operatorPolicy", vhost)
    .sort((a, b) => (a.name < b.name ? -1 : 1))
    .map(describePolicy)
    .map(({ vhost: _, name, ...value }) => ({ component: OPERATOR_POLICY_COMPONENT, name, value }));
  if (Object.keys(limits).length === 0) return policies;
  return [{ component: LIMITS_COMPONENT, name: LIMITS_NAME, value: limits }, ...policies];
}
