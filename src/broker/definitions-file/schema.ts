import * as v from "valibot";
import {
  PASSWORD_FIELDS,
  PERMISSION_FIELDS,
  POLICY_FIELDS,
  TOPIC_RULE_FIELDS,
  USER_LIMITS_JSON,
  VHOST_FIELDS,
  VHOST_LIMITS_JSON,
} from "../access/json-shapes.ts";
import { ANY_OBJECT, flag, TAGS } from "../access/json-values.ts";
import { withoutLineEnds } from "../channel/names.ts";

const SHORT_TEXT = v.pipe(v.string(), v.maxBytes(255));
const NAME = v.pipe(SHORT_TEXT, v.transform(withoutLineEnds));
/** A file of one virtual host leaves it out. */
const IN_VHOST = { vhost: v.optional(v.string()) };
const DECLARED = { ...IN_VHOST, name: NAME, durable: flag(true), auto_delete: flag(false), arguments: ANY_OBJECT };

function section<Fields extends v.ObjectEntries>(fields: Fields) {
  return v.nullish(v.array(v.object(fields, "expected an object"), "expected a list"), []);
}

export const SECTIONS = {
  users: section({
    name: v.string(),
    ...PASSWORD_FIELDS,
    tags: v.nullish(TAGS, []),
    limits: v.optional(USER_LIMITS_JSON),
  }),
  vhosts: section({ name: v.string(), ...VHOST_FIELDS, limits: v.optional(VHOST_LIMITS_JSON) }),
  permissions: section({ user: v.string(), vhost: v.string(), ...PERMISSION_FIELDS }),
  topic_permissions: section({ user: v.string(), vhost: v.string(), ...TOPIC_RULE_FIELDS }),
  global_parameters: section({ name: v.string(), value: v.unknown() }),
  parameters: section({ ...IN_VHOST, component: v.string(), name: v.string(), value: v.unknown() }),
  policies: section({ ...IN_VHOST, name: v.string(), ...POLICY_FIELDS }),
  exchanges: section({ ...DECLARED, type: v.string(), internal: flag(false) }),
  queues: section({ ...DECLARED, type: v.optional(v.unknown()) }),
  bindings: section({
    ...IN_VHOST,
    source: NAME,
    destination: NAME,
    destination_type: v.picklist(["queue", "exchange"]),
    routing_key: v.nullish(SHORT_TEXT, ""),
    arguments: ANY_OBJECT,
  }),
};

export const DEFINITIONS = v.looseObject(SECTIONS, "expected an object");

export type Definitions = v.InferOutput<typeof DEFINITIONS>;
