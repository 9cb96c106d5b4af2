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

function entryOf<Fields extends v.ObjectEntries>(fields: Fields) {
  return v.object(fields, "expected an object");
}

/** The lists that a file may have, each with the form of its entries. */
export const SECTIONS = {
  users: entryOf({
    name: v.string(),
    ...PASSWORD_FIELDS,
    tags: v.nullish(TAGS, []),
    limits: v.optional(USER_LIMITS_JSON),
  }),
  vhosts: entryOf({ name: v.string(), ...VHOST_FIELDS, limits: v.optional(VHOST_LIMITS_JSON) }),
  permissions: entryOf({ user: v.string(), vhost: v.string(), ...PERMISSION_FIELDS }),
  topic_permissions: entryOf({ user: v.string(), vhost: v.string(), ...TOPIC_RULE_FIELDS }),
  global_parameters: entryOf({ name: v.string(), value: v.unknown() }),
  parameters: entryOf({ ...IN_VHOST, component: v.string(), name: v.string(), value: v.unknown() }),
  policies: entryOf({ ...IN_VHOST, name: v.string(), ...POLICY_FIELDS }),
  exchanges: entryOf({ ...DECLARED, type: v.string(), internal: flag(false) }),
  queues: entryOf({ ...DECLARED, type: v.optional(v.unknown()) }),
  bindings: entryOf({
    ...IN_VHOST,
    source: NAME,
    destination: NAME,
    destination_type: v.picklist(["queue", "exchange"]),
    routing_key: v.nullish(SHORT_TEXT, ""),
    arguments: ANY_OBJECT,
  }),
};

type Sections = typeof SECTIONS;

/** Fields that are no section stay as the file has them. */
export type Definitions = { [Name in keyof Sections]: v.InferOutput<Sections[Name]>[] };
