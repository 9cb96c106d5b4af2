import { toByteString } from "../../message/block.ts";
import { preconditionFailed } from "../../message/errors.ts";
import { Field, identityOf } from "../../message/field-value.ts";
import { tableOf } from "../../message/json-fields.ts";
import { isReached, type Vhost } from "../access/entries.ts";
import { withDefaultType } from "../channel/default-type.ts";
import { assertNotDefaultExchange } from "../channel/names.ts";
import type { BindingDeclaration, ExchangeDeclaration, QueueDeclaration } from "../definitions.ts";
import { readQueueSettings } from "../queue/queue-settings.ts";
import { bindingIdentity } from "../routing/bindings.ts";
import { readExchangeSettings } from "../routing/exchange-settings.ts";
import type { Services } from "../services.ts";
import { BUILT_IN_EXCHANGES, type VirtualHost } from "../virtual-host.ts";
import { type Report, reasonOf } from "./report.ts";
import type { Definitions } from "./schema.ts";

/** Exchange types of RabbitMQ and its plugins that are not offered. Any other unknown type is taken for a mistake. */
const FOREIGN_TYPES = [
  "x-federation-upstream",
  "x-random",
  "x-local-random",
  "x-recent-history",
  "x-lvc",
  "x-jms-topic",
];
const FOREIGN_EXCHANGES = ["amq.rabbitmq.log", "amq.rabbitmq.event"];

export interface PlanParts extends Pick<Services, "limits" | "exchangeTypes"> {
  readonly settings: Vhost;
  /** Undefined if the import itself makes it. */
  readonly live: VirtualHost | undefined;
  readonly report: Report;
  /** Something that exists with other settings than the file gives is left as it is, instead of being refused. */
  readonly keepsConflicts: boolean;
}

type Declaration = ExchangeDeclaration | QueueDeclaration;
type Step = readonly [place: string, run: (vhost: VirtualHost) => void];

function identityOfDeclaration({ arguments: table, ...rest }: Declaration): string {
  return JSON.stringify(rest) + identityOf(Field.table(table));
}

/** What an import will add to one virtual host. Each addition is checked as a declare would be, but changes nothing. */
export class TopologyPlan {
  readonly #parts: PlanParts;
  readonly #exchanges = new Map<string, ExchangeDeclaration>();
  readonly #queues = new Map<string, QueueDeclaration>();
  readonly #bindings = new Set<string>();
  readonly #leftOut = new Set(FOREIGN_EXCHANGES);
  readonly #steps: Step[] = [];
  readonly #counts: Record<"exchanges" | "queues" | "bindings", number>;

  constructor(parts: PlanParts) {
    const exchanges = [...(parts.live?.exchanges.values() ?? [])];
    this.#parts = parts;
    this.#counts = {
      exchanges: parts.live?.exchanges.size ?? BUILT_IN_EXCHANGES.length,
      queues: parts.live?.queues.size ?? 0,
      bindings: exchanges.reduce((sum, { outgoing }) => sum + outgoing.size, 0),
    };
  }

  addExchange(place: string, json: Definitions["exchanges"][number]): void {
    const { name, type, durable, auto_delete: autoDelete, internal } = json;
    const { live, exchangeTypes, report } = this.#parts;
    if (BUILT_IN_EXCHANGES.some((builtIn) => builtIn.name === name)) return;
    if (name.startsWith("amq.") || (FOREIGN_TYPES.includes(type) && !exchangeTypes.has(type))) {
      const what = name.startsWith("amq.") ? "its name is reserved" : `the type ${type} is not supported`;
      report.warn(place, `${what}, so it was left out`);
      this.#leftOut.add(name);
      return;
    }
    const declaration = { name, type, durable, autoDelete, internal, arguments: tableOf(json.arguments) };
    readExchangeSettings(declaration, this.#labelOf("exchange", name), exchangeTypes);
    const existing = live?.exchanges.get(name);
    if (existing) this.#compare(place, () => existing.assertEquivalent(declaration));
    else if (this.#isFirst(this.#exchanges, declaration)) {
      this.#addStep("exchanges", place, (vhost) => vhost.exchanges.has(name) || vhost.addExchange(declaration));
    }
  }

  addQueue(place: string, json: Definitions["queues"][number]): void {
    const { name, durable, auto_delete: autoDelete } = json;
    const { live, settings } = this.#parts;
    if (name === "") throw preconditionFailed("a queue needs a name");
    const table = new Map(tableOf(json.arguments));
    if (table.get("x-queue-type")?.value === "undefined") table.delete("x-queue-type"); // From RabbitMQ 3.13.
    if (!table.has("x-queue-type") && (json.type === "quorum" || json.type === "stream")) {
      table.set("x-queue-type", Field.string(json.type));
    }
    const existing = live?.queues.get(name);
    const given = { name, durable, exclusive: false, autoDelete, arguments: table };
    const declaration = withDefaultType(given, settings.defaultQueueType, existing?.settings.type);
    readQueueSettings(declaration, this.#labelOf("queue", name));
    if (existing) this.#compare(place, () => existing.assertEquivalent(declaration));
    else if (this.#isFirst(this.#queues, declaration)) {
      this.#addStep("queues", place, (vhost) => vhost.queues.has(name) || vhost.addQueue(declaration, undefined));
    }
  }

  addBinding(place: string, json: Definitions["bindings"][number]): void {
    const { source, destination, destination_type: destinationKind, routing_key: key } = json;
    const isToQueue = destinationKind === "queue";
    if (source === "" && isToQueue && key === destination) return; // Every queue has that one.
    const ends = isToQueue ? [source] : [source, destination];
    const leftOut = ends.find((name) => this.#leftOut.has(name));
    if (leftOut !== undefined) {
      this.#parts.report.warn(place, `the exchange '${leftOut}' is not supported, so this binding was left out`);
      return;
    }
    ends.forEach(assertNotDefaultExchange);
    const declaration = {
      source,
      destinationKind,
      destination,
      key: toByteString(key),
      arguments: tableOf(json.arguments),
    };
    this.#checkBinding(declaration);
    const identity = bindingIdentity(declaration);
    const planned = JSON.stringify([source, identity]);
    if (this.#parts.live?.exchanges.get(source)?.outgoing.has(identity) || this.#bindings.has(planned)) return;
    this.#bindings.add(planned);
    this.#addStep("bindings", place, (vhost) => {
      const from = vhost.exchangeNamed(source);
      const to = isToQueue ? vhost.queueNamed(destination) : vhost.exchangeNamed(destination);
      if (!from.outgoing.has(identity)) vhost.addBinding(from, to, declaration);
    });
  }

  /** A step fails only if a client has changed something since it was checked, as it could have just afterwards. */
  apply(vhost: VirtualHost): void {
    for (const [place, run] of this.#steps) {
      try {
        run(vhost);
      } catch (error) {
        this.#parts.report.warn(place, `a change made during the import left it out: ${reasonOf(error)}`);
      }
    }
  }

  #checkBinding({ source, destinationKind: kind, destination: name, key, arguments: table }: BindingDeclaration): void {
    const { live, exchangeTypes } = this.#parts;
    const declaration = this.#exchangeNamed(source);
    if (kind === "exchange") this.#exchangeNamed(name);
    else if (!this.#queues.has(name) && !live?.queues.has(name)) throw this.#missing("queue", name);
    // A router of its own, which may refuse the key or the arguments as the real one would.
    const { router } = readExchangeSettings(declaration, this.#labelOf("exchange", source), exchangeTypes);
    router.bind({ key, arguments: table, destination: { kind, name } });
  }

  #exchangeNamed(name: string): ExchangeDeclaration {
    const declaration =
      this.#parts.live?.exchanges.get(name)?.declaration ??
      this.#exchanges.get(name) ??
      BUILT_IN_EXCHANGES.find((builtIn) => builtIn.name === name);
    if (declaration === undefined) throw this.#missing("exchange", name);
    return declaration;
  }

  #compare(place: string, assertEquivalent: () => void): void {
    try {
      assertEquivalent();
    } catch (error) {
      if (!this.#parts.keepsConflicts) throw error;
      this.#parts.report.warn(place, `it exists with other settings, which were kept: ${reasonOf(error)}`);
    }
  }

  /** False for a repeat. */
  #isFirst<Kind extends Declaration>(planned: Map<string, Kind>, declaration: Kind): boolean {
    const earlier = planned.get(declaration.name);
    if (earlier === undefined) planned.set(declaration.name, declaration);
    else if (identityOfDeclaration(earlier) !== identityOfDeclaration(declaration)) {
      throw preconditionFailed("the file has already defined it, with other settings");
    }
    return earlier === undefined;
  }

  #addStep(kind: "exchanges" | "queues" | "bindings", place: string, run: Step[1]): void {
    const { limits, settings } = this.#parts;
    const count = this.#counts[kind]++;
    const own = kind === "queues" ? settings.limits["max-queues"] : undefined;
    const reached = [limits[kind], own].find((limit) => isReached(limit, count));
    if (reached !== undefined) throw preconditionFailed(`vhost '${settings.name}' may have only ${reached} ${kind}`);
    this.#steps.push([place, run]);
  }

  #missing(kind: string, name: string): Error {
    return preconditionFailed(`there is no ${this.#labelOf(kind, name)}`);
  }

  #labelOf(kind: string, name: string): string {
    return `${kind} '${name}' in vhost '${this.#parts.settings.name}'`;
  }
}
