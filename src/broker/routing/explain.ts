import { toByteString, toText } from "../../message/block.ts";
import { EMPTY_TABLE, stringOf } from "../../message/field-value.ts";
import type { Message } from "../../message/message.ts";
import { Pacer } from "../pacer.ts";
import type { Queue } from "../queue/queue.ts";
import { Binding, type Destination } from "./bindings.ts";
import type { Exchange } from "./exchange.ts";
import { DELAYED_TYPE } from "./exchange-types.ts";
import { headersMiss } from "./headers.ts";
import { keyMiss, type Miss } from "./near-miss.ts";
import { routingKeysOf } from "./routing-keys.ts";

const NEAR_MISSES_MAX = 10;

/** What one exchange on the way does with the message. */
export interface Step {
  readonly exchange: Exchange;
  readonly matched: readonly Binding[];
  /** The nearest first. */
  readonly nearMisses: readonly (Miss & { readonly binding: Binding })[];
  /** Where it goes on to because nothing matched. */
  readonly alternate: Exchange | undefined;
  readonly notes: readonly string[];
}

/** The default exchange acts as if every queue were bound to it by name. */
export function implicitBinding(queue: Queue): Binding {
  const key = toByteString(queue.name);
  const ends = { source: "", destinationKind: "queue", destination: queue.name } as const;
  return new Binding(queue.vhost.exchangeNamed(""), queue, { ...ends, key, arguments: EMPTY_TABLE });
}

function matchesAt({ name, router, vhost }: Exchange, message: Message): Set<Binding> {
  const matched = new Set<Binding>();
  for (const key of new Set(routingKeysOf(message))) {
    const queue = name === "" ? vhost.queues.get(toText(key)) : undefined;
    if (queue) matched.add(implicitBinding(queue));
    router.route(key, message, (binding) => matched.add(binding as Binding));
  }
  return matched;
}

function missOf(binding: Binding, message: Message): Miss | undefined {
  const { type: declared, arguments: table } = binding.source.declaration;
  const type = declared === DELAYED_TYPE ? stringOf(table.get("x-delayed-type")) : declared;
  if (type === "headers") return headersMiss(binding.arguments, message.headers());
  if (binding.key === message.routingKey || (type !== "direct" && type !== "topic")) return undefined;
  return keyMiss(binding.key, message.routingKey, type === "topic");
}

function notesOn({ name, declaration, outgoing, alternate, vhost, isGate }: Exchange, isFirst: boolean): string[] {
  return [
    isFirst && declaration.internal && "It is internal, so clients cannot publish to it.",
    name !== "" && outgoing.size === 0 && "Nothing is bound to it.",
    isGate && (declaration.type === DELAYED_TYPE ? "An x-delay header holds it here first." : "A duplicate ends here."),
    alternate !== undefined && !vhost.exchanges.has(alternate) && `Its alternate exchange '${alternate}' is missing.`,
  ].filter((note) => note !== false);
}

async function nearMissesAt(exchange: Exchange, matched: readonly Binding[], message: Message, pacer: Pacer) {
  const isDefault = exchange.name === "";
  const taken = new Set(matched.map(({ identity }) => identity));
  const nearest: (Miss & { binding: Binding })[] = [];
  for (const item of isDefault ? exchange.vhost.queues.values() : exchange.outgoing.values()) {
    const binding = item instanceof Binding ? item : implicitBinding(item);
    const miss = taken.has(binding.identity) ? undefined : missOf(binding, message);
    if (miss) nearest.push({ ...miss, binding });
    nearest.sort((a, b) => a.distance - b.distance).splice(NEAR_MISSES_MAX);
    if (pacer.isDue) await pacer.pause();
  }
  return nearest;
}

/** Asks the routers where a message would go, without sending it. */
export async function explain(first: Exchange, message: Message): Promise<{ queues: string[]; steps: Step[] }> {
  const reached = new Set<Destination>([first]);
  const visits: Omit<Step, "nearMisses">[] = [];
  for (const exchange of reached) {
    if (exchange.kind === "queue") continue;
    const matched = [...matchesAt(exchange, message)];
    const fallsBack = matched.length === 0 && exchange.alternate !== undefined;
    const alternate = fallsBack ? exchange.vhost.exchanges.get(exchange.alternate as string) : undefined;
    for (const { destination } of matched) reached.add(destination);
    if (alternate) reached.add(alternate);
    visits.push({ exchange, matched, alternate, notes: notesOn(exchange, exchange === first) });
  }

  const pacer = new Pacer(first.vhost.services.clock);
  const steps: Step[] = [];
  for (const visit of visits) {
    steps.push({ ...visit, nearMisses: await nearMissesAt(visit.exchange, visit.matched, message, pacer) });
  }
  const queues = [...reached].filter(({ kind }) => kind === "queue").map(({ name }) => name);
  return { queues: queues.sort(), steps };
}
