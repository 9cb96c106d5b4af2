import * as v from "valibot";
import { preconditionFailed } from "../../message/errors.ts";
import { DURATION_MAX_MS, parseInterval } from "../arguments.ts";
import type { Policy, PolicyKind } from "./entries.ts";
import { WHOLE_NUMBER } from "./json-values.ts";

const COUNT = v.pipe(WHOLE_NUMBER, v.minValue(0));
const DURATION = v.pipe(COUNT, v.maxValue(DURATION_MAX_MS));
const NAME = v.pipe(v.string(), v.maxBytes(255));

/** What an operator policy may set: limits, which an application's own arguments can only tighten. */
const OPERATOR_KEYS = {
  expires: v.pipe(DURATION, v.minValue(1)),
  "message-ttl": DURATION,
  "max-length": COUNT,
  "max-length-bytes": COUNT,
  "delivery-limit": WHOLE_NUMBER,
  overflow: v.picklist(["drop-head", "reject-publish", "reject-publish-dlx"]),
};

const KEYS_OF: Readonly<Record<PolicyKind, Readonly<Record<string, v.GenericSchema>>>> = {
  operatorPolicy: OPERATOR_KEYS,
  policy: {
    ...OPERATOR_KEYS,
    "alternate-exchange": NAME,
    "dead-letter-exchange": NAME,
    "dead-letter-routing-key": NAME,
    "dead-letter-strategy": v.picklist(["at-most-once", "at-least-once"]),
    "consumer-timeout": COUNT,
    "delayed-retry-type": v.picklist(["disabled", "all", "failed", "returned"]),
    "delayed-retry-min": DURATION,
    "delayed-retry-max": DURATION,
    "delayed-retry-multiplier": v.pipe(v.number(), v.minValue(1)),
    "max-age": v.pipe(
      v.string(),
      v.check((text) => parseInterval(text) !== undefined, "expected an interval such as 7D or 90s"),
    ),
  },
};

/** These tune RabbitMQ's replicas and storage, or its plugins. They are kept, and do nothing. */
const INERT_KEY =
  /^(ha-|federation-upstream|max-in-memory-|stream-(max-segment|filter)-size-bytes$|queue-(mode|version|master-locator|leader-locator)$|(target-group|initial-cluster)-size$)/;

export function inertKeysOf(definition: Policy["definition"]): string[] {
  return Object.keys(definition).filter((key) => INERT_KEY.test(key));
}

function invalid(problem: string): Error {
  return preconditionFailed(`Validation failed: ${problem}`);
}

export function checkPolicyDefinition(kind: PolicyKind, definition: Policy["definition"]): void {
  const keys = KEYS_OF[kind];
  if (Object.keys(definition).length === 0) throw invalid("no policy provided");
  for (const [key, value] of Object.entries(definition)) {
    if (INERT_KEY.test(key)) continue;
    const schema = Object.hasOwn(keys, key) ? keys[key] : undefined;
    if (schema === undefined) {
      throw invalid(`'${key}' is not a recognised policy setting; there are ${Object.keys(keys).join(", ")}`);
    }
    const [issue] = v.safeParse(schema, value).issues ?? [];
    if (issue) throw invalid(`${key}: ${issue.message}`);
  }
}
