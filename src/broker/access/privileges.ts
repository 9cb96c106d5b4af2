import type { User } from "./entries.ts";
import type { Records } from "./records.ts";

/** Each tag, and the tags that include it. */
const GRANTED_BY = {
  management: ["management", "policymaker", "monitoring", "administrator"],
  policymaker: ["policymaker", "administrator"],
  monitoring: ["monitoring", "administrator"],
  administrator: ["administrator"],
} as const;

export type Tag = keyof typeof GRANTED_BY;

/** What a user's tags let it see and do through the management API. Messaging needs `Rights` as well. */
export class Privileges {
  readonly #records: Records;
  readonly #user: User;

  constructor(records: Records, user: User) {
    this.#records = records;
    this.#user = user;
  }

  has(tag: Tag): boolean {
    return GRANTED_BY[tag].some((granting) => this.#user.tags.includes(granting));
  }

  /** It has a permission there, however narrow. */
  usesVhost(vhost: string): boolean {
    return this.#records.get("permission", vhost, this.#user.name) !== undefined;
  }

  /** It may look at the virtual host's objects and figures, though not at messages. */
  seesVhost(vhost: string): boolean {
    return this.has("monitoring") || this.usesVhost(vhost);
  }

  seesPoliciesOf(vhost: string): boolean {
    return this.has("administrator") || this.usesVhost(vhost);
  }

  managesPoliciesOf(vhost: string): boolean {
    return this.has("policymaker") && this.seesPoliciesOf(vhost);
  }

  seesConnectionOf(user: string): boolean {
    return this.has("monitoring") || user === this.#user.name;
  }

  mayCloseConnectionOf(user: string): boolean {
    return this.has("administrator") || user === this.#user.name;
  }
}
