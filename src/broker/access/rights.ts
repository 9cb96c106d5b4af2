import { type ByteString, toText } from "../../message/block.ts";
import { AmqpError } from "../../message/errors.ts";
import type { Message } from "../../message/message.ts";
import type { Exchange } from "../routing/exchange.ts";
import type { Route } from "../routing/route-cache.ts";
import type { Directory } from "./directory.ts";
import { EVERYTHING, NOTHING, type Pattern } from "./patterns.ts";

export type Operation = "configure" | "write" | "read";
type ResourceKind = "queue" | "exchange";

/** What the default exchange is called in permissions. */
const DEFAULT_EXCHANGE = "amq.default";

/** Fills in `{username}` and `{vhost}`, which match only themselves whatever characters they hold. */
export function expandTopicPattern(source: string, vhost: string, username: string): string {
  return source.replace(/\{(username|vhost)\}/g, (_, variable) =>
    (variable === "vhost" ? vhost : username).replace(/[\\^$.|?*+()[\]{}]/g, "\\$&"),
  );
}

/** What one user may do in one virtual host, as the directory had it when this was made. */
export class Rights {
  readonly mayEnter: boolean;
  readonly mayImpersonate: boolean;
  readonly hasTopicRules: boolean;
  /** No publish needs checking. */
  readonly writesAnywhere: boolean;
  readonly #vhost: string;
  readonly #user: string;
  readonly #patterns: Readonly<Record<Operation, Pattern>>;
  readonly #topics: ReadonlyMap<string, { readonly write: Pattern; readonly read: Pattern }>;
  /** Exchanges that may be published to with any key, and routes whose key has passed a topic rule. */
  readonly #cleared = new WeakSet<Exchange | Route>();

  /** Without a directory, the user may do nothing. */
  constructor(vhost: string, user: string, directory?: Directory) {
    const permission = directory?.records.get("permission", vhost, user);
    const rules = directory?.records.get("topicPermissions", vhost, user)?.rules ?? [];
    // In a permission, and only there, the empty pattern grants nothing.
    const compile = (source = ""): Pattern => (directory && source ? directory.patterns.compile(source) : NOTHING);
    const compileTopic = (source: string): Pattern => compile(expandTopicPattern(source, vhost, user));
    this.#vhost = vhost;
    this.#user = user;
    this.#patterns = {
      configure: compile(permission?.configure),
      write: compile(permission?.write),
      read: compile(permission?.read),
    };
    this.#topics = new Map(
      rules.map(({ exchange, write, read }) => [exchange, { write: compileTopic(write), read: compileTopic(read) }]),
    );
    this.mayEnter = permission !== undefined;
    this.mayImpersonate = directory?.records.get("user", user)?.tags.includes("impersonator") ?? false;
    this.hasTopicRules = rules.length > 0;
    this.writesAnywhere = this.#patterns.write === EVERYTHING && !this.hasTopicRules;
  }

  may(operation: Operation, kind: ResourceKind, name: string): boolean {
    return this.#patterns[operation].test(permissionName(kind, name));
  }

  assertMay(operation: Operation, kind: ResourceKind, name: string): void {
    if (!this.may(operation, kind, name)) throw this.#refusal(operation, `${kind} '${permissionName(kind, name)}'`);
  }

  /** Any one permission lets a user learn that something exists. */
  assertMaySee(kind: ResourceKind, name: string): void {
    if (!this.may("read", kind, name) && !this.may("write", kind, name)) this.assertMay("configure", kind, name);
  }

  assertMayUseKey(operation: "write" | "read", exchange: Exchange | undefined, key: ByteString): void {
    if (exchange && this.#topicRuleOf(exchange)) this.assertMayUseKeyOn(operation, exchange.name, key);
  }

  /** By name alone, for an exchange that is yet to be declared, and so may become a topic exchange. */
  assertMayUseKeyOn(operation: "write" | "read", exchangeName: string, key: ByteString): void {
    if (this.#topics.get(exchangeName)?.[operation].test(toText(key)) !== false) return;
    throw this.#refusal(operation, `topic '${toText(key)}' in exchange '${exchangeName}'`);
  }

  assertMayPublish(route: Route, message: Message): void {
    const { exchange } = route;
    if (this.#cleared.has(exchange) || this.#cleared.has(route)) return;
    this.assertMay("write", "exchange", exchange.name);
    this.assertMayUseKey("write", exchange, message.routingKey);
    this.#cleared.add(this.#topicRuleOf(exchange) ? route : exchange);
  }

  assertMayEnter(): void {
    if (!this.mayEnter) throw new AmqpError("ACCESS_REFUSED", this.entryRefusal);
  }

  get entryRefusal(): string {
    return `access to vhost '${this.#vhost}' refused for user '${this.#user}'`;
  }

  #topicRuleOf({ name, declaration }: Exchange): { readonly write: Pattern; readonly read: Pattern } | undefined {
    const isTopic = declaration.type === "topic" || declaration.arguments.get("x-delayed-type")?.value === "topic";
    return isTopic ? this.#topics.get(name) : undefined;
  }

  #refusal(operation: Operation, subject: string): AmqpError {
    return new AmqpError(
      "ACCESS_REFUSED",
      `${operation} access to ${subject} in vhost '${this.#vhost}' refused for user '${this.#user}'`,
    );
  }
}

function permissionName(kind: ResourceKind, name: string): string {
  return kind === "exchange" && name === "" ? DEFAULT_EXCHANGE : name;
}
