// The directory's entries in RabbitMQ's JSON, which its HTTP API and its definitions files share.
import * as v from "valibot";
import { preconditionFailed } from "../../message/errors.ts";
import type { Edit, VhostSettings } from "./edit.ts";
import {
  POLICY_TARGETS,
  type Policy,
  type PolicyKind,
  type TopicPermissions,
  type User,
  type Vhost,
} from "./entries.ts";
import { ANY_OBJECT, objectOrNothing, TAGS, WHOLE_NUMBER } from "./json-values.ts";
import { adoptHash, HASHING_ALGORITHMS, hashPassword, SHA256, type StoredPassword } from "./passwords.ts";
import { checkPolicyDefinition } from "./policy-keys.ts";

// With messages of their own, because the usual ones quote the value.
export const PASSWORD_FIELDS = {
  password: v.nullish(v.string("expected text")),
  password_hash: v.nullish(v.pipe(v.string("expected text"), v.trim(), v.regex(/^[\w+/=-]*$/, "expected base64"))),
  hashing_algorithm: v.nullish(v.picklist(HASHING_ALGORITHMS)),
};

const LIMIT = v.optional(WHOLE_NUMBER);
export const USER_LIMITS_JSON = objectOrNothing(v.strictObject({ "max-connections": LIMIT, "max-channels": LIMIT }));
export const VHOST_LIMITS_JSON = objectOrNothing(v.strictObject({ "max-connections": LIMIT, "max-queues": LIMIT }));

const VHOST_METADATA = {
  description: v.nullish(v.string()),
  tags: v.nullish(TAGS),
  // RabbitMQ 3.13 writes "undefined" where there is none.
  default_queue_type: v.nullish(v.picklist(["classic", "quorum", "stream", "undefined", ""])),
  protected_from_deletion: v.nullish(v.boolean()),
};

export const VHOST_FIELDS = { ...VHOST_METADATA, metadata: v.optional(objectOrNothing(v.object(VHOST_METADATA))) };
export const PERMISSION_FIELDS = { configure: v.string(), write: v.string(), read: v.string() };
export const TOPIC_RULE_FIELDS = { exchange: v.string(), write: v.string(), read: v.string() };

export const POLICY_FIELDS = {
  pattern: v.string(),
  definition: ANY_OBJECT,
  priority: v.nullish(v.number(), 0),
  "apply-to": v.nullish(v.picklist(POLICY_TARGETS), "all"),
};

type Json<Fields extends v.ObjectEntries> = v.InferOutput<v.ObjectSchema<Fields, undefined>>;

/** A new password is hashed with scrypt unless an algorithm is named. An empty one is none. */
export async function passwordFrom(json: Json<typeof PASSWORD_FIELDS>): Promise<StoredPassword | undefined> {
  const { password, password_hash: hash, hashing_algorithm: algorithm } = json;
  if (password && hash) throw preconditionFailed("both_password_and_password_hash_are_provided");
  if (hash) return adoptHash(hash, algorithm ?? SHA256);
  return password ? hashPassword(password, algorithm ?? undefined) : undefined;
}

/** Only what the JSON gives. */
export function vhostSettingsFrom({ metadata, ...top }: Json<typeof VHOST_FIELDS>): VhostSettings {
  const type = top.default_queue_type ?? metadata?.default_queue_type;
  const settings = {
    description: top.description ?? metadata?.description,
    tags: top.tags ?? metadata?.tags,
    defaultQueueType: type === "undefined" || type === "" ? "classic" : type,
    isProtected: top.protected_from_deletion ?? metadata?.protected_from_deletion,
  };
  return Object.fromEntries(Object.entries(settings).filter(([, value]) => value !== undefined && value !== null));
}

export function putPolicyFrom(
  edit: Edit,
  kind: PolicyKind,
  { vhost, name }: Pick<Policy, "vhost" | "name">,
  { pattern, definition, priority, "apply-to": applyTo }: Json<typeof POLICY_FIELDS>,
): Promise<boolean> {
  checkPolicyDefinition(kind, definition);
  return edit.putPolicy(kind, { vhost, name, pattern, applyTo, priority, definition });
}

export function describeUser({ name, password, tags, limits }: User): object {
  return { name, password_hash: password?.hash ?? "", hashing_algorithm: password?.algorithm ?? SHA256, tags, limits };
}

export function describeVhost({ name, description, tags, defaultQueueType, isProtected }: Vhost) {
  const settings = { description, tags, default_queue_type: defaultQueueType };
  return { name, ...settings, metadata: { ...settings, ...(isProtected && { protected_from_deletion: true }) } };
}

export function describeTopicRules({ user, vhost, rules }: TopicPermissions): object[] {
  return rules.map((rule) => ({ user, vhost, ...rule }));
}

export function describePolicy({ vhost, name, pattern, applyTo, definition, priority }: Policy) {
  return { vhost, name, pattern, "apply-to": applyTo, definition, priority };
}
