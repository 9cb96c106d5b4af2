import { randomUUID } from "node:crypto";
import { preconditionFailed } from "../../message/errors.ts";
import type { Permission, Policy, PolicyKind, TopicRule, User, Vhost } from "./entries.ts";
import type { Patterns } from "./patterns.ts";
import { Draft, type Records } from "./records.ts";
import { expandTopicPattern } from "./rights.ts";

/** What AMQP can carry as the name of a virtual host. Users and policies keep to it too. */
const NAME_MAX_BYTES = 255;

export type VhostSettings = Partial<Omit<Vhost, "name" | "id">>;

/** Whether this directory once had that virtual host. False for an id that it did not give out. */
export function wasDeleted(records: Records, name: string, id: string): boolean {
  const origin = records.get("origin");
  const [originId, serial] = id.split("/");
  const isOwn = origin !== undefined && origin.id === originId && Number(serial) <= origin.vhostsMade;
  return isOwn && records.get("vhost", name)?.id !== id;
}

function assertName(kind: string, name: string): void {
  const bytes = Buffer.byteLength(name);
  if (bytes > 0 && bytes <= NAME_MAX_BYTES) return;
  throw preconditionFailed(`the name of a ${kind} must have 1 to ${NAME_MAX_BYTES} bytes, not ${bytes}`);
}

/** A draft, with the rules that keep the directory consistent. Each `put` returns whether the entry is new. */
export class Edit extends Draft {
  readonly #patterns: Patterns;

  constructor(base: Records, patterns: Patterns) {
    super(base);
    this.#patterns = patterns;
  }

  /** What is not given stays as it is. */
  putUser(name: string, settings: Partial<Omit<User, "name">>): boolean {
    assertName("user", name);
    return this.put("user", {
      name,
      password: undefined,
      tags: [],
      limits: {},
      ...this.get("user", name),
      ...settings,
    });
  }

  removeUser(name: string): boolean {
    for (const { name: vhost } of this.list("vhost")) {
      this.remove("permission", vhost, name);
      this.remove("topicPermissions", vhost, name);
    }
    return this.remove("user", name);
  }

  /** What is not given stays as it is. */
  putVhost(name: string, settings: VhostSettings = {}): boolean {
    assertName("vhost", name);
    return this.put("vhost", { ...(this.get("vhost", name) ?? this.#newVhost(name)), ...settings });
  }

  removeVhost(name: string): boolean {
    if (this.get("vhost", name)?.isProtected) throw preconditionFailed(`vhost '${name}' is protected from deletion`);
    for (const kind of ["permission", "topicPermissions", "policy", "operatorPolicy"] as const) {
      for (const entry of this.list(kind)) {
        if (entry.vhost === name) this.remove(kind, name, "user" in entry ? entry.user : entry.name);
      }
    }
    return this.remove("vhost", name);
  }

  async putPermission({ user, vhost, configure, write, read }: Permission): Promise<boolean> {
    this.assertExists("vhost", vhost);
    this.assertExists("user", user);
    for (const pattern of [configure, write, read]) await this.#patterns.check(pattern);
    return this.put("permission", { user, vhost, configure, write, read });
  }

  grantAll(vhost: string, user: string): Promise<boolean> {
    return this.putPermission({ user, vhost, configure: ".*", write: ".*", read: ".*" });
  }

  /** Returns whether it is the user's first rule in the virtual host. */
  async putTopicRule(vhost: string, user: string, { exchange, write, read }: TopicRule): Promise<boolean> {
    this.assertExists("vhost", vhost);
    this.assertExists("user", user);
    for (const pattern of [write, read]) await this.#patterns.check(expandTopicPattern(pattern, vhost, user));
    const rules = [...this.#topicRulesBut(vhost, user, exchange), { exchange, write, read }];
    return this.put("topicPermissions", { user, vhost, rules });
  }

  removeTopicRule(vhost: string, user: string, exchange: string): boolean {
    const rules = this.#topicRulesBut(vhost, user, exchange);
    if (rules.length === (this.get("topicPermissions", vhost, user)?.rules.length ?? 0)) return false;
    if (rules.length === 0) this.remove("topicPermissions", vhost, user);
    else this.put("topicPermissions", { user, vhost, rules });
    return true;
  }

  async putPolicy(kind: PolicyKind, policy: Policy): Promise<boolean> {
    this.assertExists("vhost", policy.vhost);
    assertName("policy", policy.name);
    await this.#patterns.check(policy.pattern);
    return this.put(kind, policy);
  }

  assertExists(kind: "user" | "vhost", name: string): void {
    if (this.get(kind, name) === undefined) throw preconditionFailed(`there is no ${kind} '${name}'`);
  }

  #topicRulesBut(vhost: string, user: string, exchange: string): TopicRule[] {
    return this.get("topicPermissions", vhost, user)?.rules.filter((rule) => rule.exchange !== exchange) ?? [];
  }

  #newVhost(name: string): Vhost {
    const origin = this.get("origin") ?? { id: randomUUID(), vhostsMade: 0 };
    const serial = origin.vhostsMade + 1;
    this.put("origin", { ...origin, vhostsMade: serial });
    const id = `${origin.id}/${serial}`;
    return { name, id, description: "", tags: [], defaultQueueType: "classic", isProtected: false, limits: {} };
  }
}
