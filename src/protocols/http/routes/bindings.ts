import * as v from "valibot";
import type { BindingDeclaration } from "../../../broker/definitions.ts";
import type { Queue } from "../../../broker/queue/queue.ts";
import type { Binding } from "../../../broker/routing/bindings.ts";
import type { Exchange } from "../../../broker/routing/exchange.ts";
import { implicitBinding } from "../../../broker/routing/explain.ts";
import { toText } from "../../../message/block.ts";
import { found } from "../errors.ts";
import { byName, LIST_QUERY, list } from "../listing.ts";
import { asClient, exchangeNameOf, exchangeOf, queueOf, vhostOf, vhostsOf } from "../reach.ts";
import { type Call, type ParamsOf, type Route, route } from "../route.ts";
import { ShortString, Table } from "../schemas.ts";
import { bindingView, propertiesKeyOf } from "../views/binding.ts";

/** A queue stands for its binding from the default exchange, which is made only if it is shown. */
type Listed = Binding | Queue;

type Kind = BindingDeclaration["destinationKind"];
type EndsCall = Call<{ vhost: string; source: string; destination: string }>;

function bindingOf(listed: Listed): Binding {
  return "source" in listed ? listed : implicitBinding(listed);
}

function bindingsFrom({ name, outgoing, vhost }: Exchange): Listed[] {
  return name === "" ? [...vhost.listedQueues()] : [...outgoing.values()];
}

function listing<const Path extends string>(
  path: Path,
  summary: string,
  select: (call: Call<ParamsOf<Path>>) => Iterable<Listed>,
): Route {
  const describe = (listed: Listed): object => bindingView(bindingOf(listed));
  const nameOf = (listed: Listed): string => ("source" in listed ? listed.destination : listed).name;
  const handle = (call: Call<ParamsOf<Path>>): unknown => list(call, select(call), describe, nameOf);
  return route({ method: "GET", path, summary, needs: "management", query: LIST_QUERY, handle });
}

function everyBinding(call: Call): Listed[] {
  return vhostsOf(call).flatMap(({ exchanges }) => byName(exchanges.values()).flatMap(bindingsFrom));
}

function endsOf({ params }: EndsCall, destinationKind: Kind) {
  const destination = destinationKind === "queue" ? params.destination : exchangeNameOf(params.destination);
  return { source: exchangeNameOf(params.source), destinationKind, destination };
}

function bindingsBetween(call: EndsCall, kind: Kind): Binding[] {
  const { source, destination: name } = endsOf(call, kind);
  const { queues, exchanges } = vhostOf(call);
  const destination = (kind === "queue" ? queues : exchanges).get(name);
  if (source === "" && destination?.kind === "queue") return [implicitBinding(destination)];
  return [...(destination?.incoming ?? [])].filter((binding) => binding.source.name === source);
}

/** People also give the routing key itself. */
function bindingAt(call: EndsCall, kind: Kind, propertiesKey: string): Binding {
  const all = bindingsBetween(call, kind);
  return found(
    all.find((binding) => propertiesKeyOf(binding) === propertiesKey) ??
      all.find((binding) => binding.arguments.size === 0 && toText(binding.key) === propertiesKey),
  );
}

function routesTo(kind: Kind, letter: "q" | "e"): Route[] {
  const path = `/api/bindings/:vhost/e/:source/${letter}/:destination` as const;
  const target = kind === "queue" ? "a queue" : "an exchange";
  return [
    listing(path, `List the bindings from an exchange to ${target}`, (call) => bindingsBetween(call, kind)),
    route({
      method: "POST",
      path,
      summary: `Bind ${target} to an exchange`,
      needs: "management",
      body: v.object({ routing_key: v.nullish(ShortString, ""), arguments: v.nullish(Table, {}) }),
      async handle(call) {
        const binding = { ...endsOf(call, kind), key: call.body.routing_key, arguments: call.body.arguments };
        await asClient(call, ({ topology }) => topology.bind(binding));
        const location = [call.params.destination, propertiesKeyOf(binding)].map(encodeURIComponent).join("/");
        return new Response(null, { status: 201, headers: { location } });
      },
    }),
    route({
      method: "GET",
      path: `${path}/:properties_key`,
      summary: `Show a binding to ${target}`,
      needs: "management",
      handle: (call) => bindingView(bindingAt(call, kind, call.params.properties_key)),
    }),
    route({
      method: "DELETE",
      path: `${path}/:properties_key`,
      summary: `Delete a binding to ${target}`,
      needs: "management",
      handle: (call) =>
        asClient(call, ({ topology }) => {
          const { key, arguments: table } = bindingAt(call, kind, call.params.properties_key);
          topology.unbind({ ...endsOf(call, kind), key, arguments: table });
        }),
    }),
  ];
}

export const BINDING_ROUTES: readonly Route[] = [
  listing("/api/bindings", "List the bindings", everyBinding),
  listing("/api/bindings/:vhost", "List the bindings of a virtual host", everyBinding),
  listing("/api/queues/:vhost/:queue/bindings", "List the bindings to a queue", (call) => {
    const queue = queueOf(call);
    return [queue, ...queue.incoming];
  }),
  listing("/api/exchanges/:vhost/:exchange/bindings/source", "List the bindings from an exchange", (call) =>
    bindingsFrom(exchangeOf(call)),
  ),
  listing(
    "/api/exchanges/:vhost/:exchange/bindings/destination",
    "List the bindings to an exchange",
    (call) => exchangeOf(call).incoming,
  ),
  ...routesTo("queue", "q"),
  ...routesTo("exchange", "e"),
];
