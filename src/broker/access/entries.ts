import type { QueueType } from "../queue/queue-settings.ts";
import type { StoredPassword } from "./passwords.ts";

export const USER_LIMITS = ["max-connections", "max-channels"] as const;
export const VHOST_LIMITS = ["max-connections", "max-queues"] as const;
export const POLICY_TARGETS = ["all", "queues", "classic_queues", "quorum_queues", "streams", "exchanges"] as const;

/** A negative limit is none. */
export type NamedLimits<Name extends string> = Readonly<Partial<Record<Name, number | undefined>>>;

export interface User {
  readonly name: string;
  /** Undefined for a user who can log in only with a certificate. */
  readonly password: StoredPassword | undefined;
  readonly tags: readonly string[];
  readonly limits: NamedLimits<(typeof USER_LIMITS)[number]>;
}

export interface Vhost {
  readonly name: string;
  /** Tells it from a deleted one of the same name. */
  readonly id: string;
  readonly description: string;
  readonly tags: readonly string[];
  readonly defaultQueueType: QueueType;
  readonly isProtected: boolean;
  readonly limits: NamedLimits<(typeof VHOST_LIMITS)[number]>;
}

export interface Permission {
  readonly user: string;
  readonly vhost: string;
  readonly configure: string;
  readonly write: string;
  readonly read: string;
}

export interface TopicRule {
  readonly exchange: string;
  readonly write: string;
  readonly read: string;
}

export interface TopicPermissions {
  readonly user: string;
  readonly vhost: string;
  readonly rules: readonly TopicRule[];
}

export interface Policy {
  readonly vhost: string;
  readonly name: string;
  readonly pattern: string;
  readonly applyTo: (typeof POLICY_TARGETS)[number];
  readonly priority: number;
  readonly definition: Readonly<Record<string, unknown>>;
}

export interface GlobalParameter {
  readonly name: string;
  readonly value: unknown;
}

/** What the ids of virtual hosts are made from. */
export interface Origin {
  readonly id: string;
  readonly vhostsMade: number;
}

/** What the directory holds, by kind. The JSON of each is part of the storage format. */
export interface Entries {
  user: User;
  vhost: Vhost;
  permission: Permission;
  topicPermissions: TopicPermissions;
  policy: Policy;
  operatorPolicy: Policy;
  globalParameter: GlobalParameter;
  origin: Origin;
}

export type Kind = keyof Entries;
export type PolicyKind = "policy" | "operatorPolicy";

/** The fields that tell one entry of a kind from another, in the order that look-ups give them. */
export const KEY_FIELDS = {
  user: ["name"],
  vhost: ["name"],
  permission: ["vhost", "user"],
  topicPermissions: ["vhost", "user"],
  policy: ["vhost", "name"],
  operatorPolicy: ["vhost", "name"],
  globalParameter: ["name"],
  origin: [],
} as const satisfies { [K in Kind]: readonly (keyof Entries[K])[] };

/** An entry that was added, replaced or removed. */
export type Change = {
  [K in Kind]: { readonly kind: K; readonly entry: Entries[K]; readonly isRemoved: boolean };
}[Kind];

export function isReached(limit: number | undefined, count: number): boolean {
  return limit !== undefined && limit >= 0 && count >= limit;
}
