import * as v from "valibot";
import { flag } from "../../../broker/access/json-values.ts";
import type { Channel } from "../../../broker/channel/channel.ts";
import type { Exchange } from "../../../broker/routing/exchange.ts";
import { explain } from "../../../broker/routing/explain.ts";
import { Outcome } from "../../../broker/routing/target.ts";
import { AmqpError } from "../../../message/errors.ts";
import { jsonOfTable } from "../../../message/json-fields.ts";
import type { Message } from "../../../message/message.ts";
import { BODY_MAX_BYTES } from "../body.ts";
import { badRequest, missing } from "../errors.ts";
import { byName, COLUMNS_QUERY, columnsOf, LIST_QUERY, list } from "../listing.ts";
import { asClient, assertTakesMessages, exchangeNameOf, exchangeOf, vhostOf, vhostsOf } from "../reach.ts";
import { type Call, created, type Route, route } from "../route.ts";
import { checkedName, ShortString, Table } from "../schemas.ts";
import { bindingView } from "../views/binding.ts";
import { composeMessage, Properties } from "../views/message.ts";
import { Rates, samplesQuery } from "../views/rates.ts";

function exchangeView({ node }: Call, rates: Rates, exchange: Exchange): object {
  const { name, type, durable, autoDelete, internal, arguments: table } = exchange.declaration;
  return {
    name,
    vhost: exchange.vhost.name,
    type,
    durable,
    auto_delete: autoDelete,
    internal,
    arguments: jsonOfTable(table),
    policy: exchange.policy?.name,
    alternate_exchange: exchange.alternate,
    message_stats: rates.traffic("exchange", node.statistics.exchanges.figuresOf(exchange)),
  };
}

/** Node skips what is not base64, which would publish something other than what was meant. */
function decodeBase64(text: string): Buffer {
  if (!/^[\w+/\s-]*(=\s*){0,2}$/.test(text)) throw badRequest("payload is not base64");
  return Buffer.from(text, "base64");
}

/** RabbitMQ answers 400 to whatever would close a publisher's channel, a lack of permission included. */
function publish(channel: Channel, message: Message): number {
  try {
    return channel.publish(message, false);
  } catch (error) {
    throw error instanceof AmqpError ? badRequest(`${error.reply.code} ${error.message}`) : error;
  }
}

function exchangeListing(path: string, summary: string): Route {
  return route({
    method: "GET",
    path,
    summary,
    needs: "management",
    query: { ...LIST_QUERY, ...samplesQuery("msg_rates") },
    handle(call) {
      const rates = new Rates(call);
      const exchanges = vhostsOf(call).flatMap((vhost) => byName(vhost.exchanges.values()));
      return list(call, exchanges, (exchange) => exchangeView(call, rates, exchange));
    },
  });
}

function unroutableListing(path: string, summary: string): Route {
  return route({
    method: "GET",
    path,
    summary,
    needs: "management",
    query: LIST_QUERY,
    handle(call) {
      const dropped = vhostsOf(call).flatMap(({ name, postman }) =>
        postman.unroutable.latest().map(({ exchange, routingKey, atMs, origin }) => ({
          vhost: name,
          exchange,
          routing_key: routingKey,
          user: origin?.user ?? null,
          connection: (origin && call.privileges.seesConnectionOf(origin.user) && origin.connection) || null,
          timestamp: atMs,
        })),
      );
      dropped.sort((a, b) => b.timestamp - a.timestamp);
      return list(
        call,
        dropped,
        (item) => item,
        ({ routing_key }) => routing_key,
      );
    },
  });
}

export const EXCHANGE_ROUTES: readonly Route[] = [
  exchangeListing("/api/exchanges", "List the exchanges"),
  exchangeListing("/api/exchanges/:vhost", "List the exchanges of a virtual host"),
  route({
    method: "GET",
    path: "/api/exchanges/:vhost/:exchange",
    summary: "Show an exchange",
    needs: "management",
    query: { ...COLUMNS_QUERY, ...samplesQuery("msg_rates") },
    // RabbitMQ fills these two lists only in its detailed rates mode.
    handle: (call) =>
      columnsOf(call.query)({ ...exchangeView(call, new Rates(call), exchangeOf(call)), incoming: [], outgoing: [] }),
  }),
  route({
    method: "PUT",
    path: "/api/exchanges/:vhost/:exchange",
    summary: "Declare an exchange",
    needs: "management",
    body: v.object({
      type: v.nullish(v.string(), "direct"),
      durable: flag(false),
      auto_delete: flag(false),
      internal: flag(false),
      arguments: v.nullish(Table, {}),
    }),
    handle: (call) =>
      asClient(call, ({ topology }, { vhost }) => {
        const { auto_delete: autoDelete, ...rest } = call.body;
        const countBefore = vhost.exchanges.size;
        const name = checkedName(exchangeNameOf(call.params.exchange));
        topology.declareExchange({ ...rest, name, autoDelete }, false);
        return created(vhost.exchanges.size > countBefore);
      }),
  }),
  route({
    method: "DELETE",
    path: "/api/exchanges/:vhost/:exchange",
    summary: "Delete an exchange and its bindings",
    needs: "management",
    query: { "if-unused": "With `true`, only if nothing is bound to it." },
    handle: (call) =>
      asClient(call, ({ topology }) =>
        topology.deleteExchange(exchangeOf(call).name, call.query.get("if-unused") === "true"),
      ),
  }),
  route({
    method: "POST",
    path: "/api/exchanges/:vhost/:exchange/publish",
    summary: "Publish a message",
    needs: "management",
    body: v.object({
      routing_key: ShortString,
      payload: v.string(),
      payload_encoding: v.optional(v.picklist(["string", "base64"]), "string"),
      properties: v.nullish(Properties, {}),
    }),
    bodyMaxBytes: ({ limits }) => 2 * limits.messageBytes + BODY_MAX_BYTES,
    async handle(call) {
      const { routing_key: routingKey, payload, payload_encoding: encoding, properties } = call.body;
      const body = encoding === "base64" ? decodeBase64(payload) : Buffer.from(payload);
      const { store } = vhostOf(call).services;
      assertTakesMessages(call);
      await new Promise<void>((resolve) => store.whenRelieved(resolve));
      const outcome = await asClient(call, (channel, { vhost }) => {
        const exchange = exchangeNameOf(call.params.exchange);
        if (!vhost.exchanges.has(exchange)) throw missing("exchange");
        return publish(channel, composeMessage({ exchange, routingKey, properties, body }, call.node.clock.nowMs()));
      });
      if (outcome & Outcome.refused) throw badRequest("Unable to publish message. Check queue limits.");
      return { routed: outcome !== Outcome.unrouted };
    },
  }),
  route({
    method: "POST",
    path: "/api/exchanges/:vhost/:exchange/explain",
    summary: "Say where a message would go, and why, without sending it",
    needs: "management",
    body: v.object({ routing_key: v.optional(ShortString, ""), headers: v.nullish(Table) }),
    async handle(call) {
      const first = exchangeOf(call);
      const { routing_key: routingKey, headers } = call.body;
      const draft = { exchange: first.name, routingKey, properties: { headers }, body: Buffer.alloc(0) };
      const { queues, steps } = await explain(first, composeMessage(draft, call.node.clock.nowMs()));
      return {
        queues,
        steps: steps.map(({ exchange, matched, nearMisses, alternate, notes }) => ({
          exchange: exchange.name,
          type: exchange.declaration.type,
          matched: matched.map(bindingView),
          near_misses: nearMisses.map(({ binding, reason }) => ({ ...bindingView(binding), reason })),
          alternate: alternate?.name,
          notes,
        })),
      };
    },
  }),
  unroutableListing("/api/unroutable", "List the latest messages that were dropped for want of a route"),
  unroutableListing(
    "/api/unroutable/:vhost",
    "List the latest messages that a virtual host dropped for want of a route",
  ),
];
