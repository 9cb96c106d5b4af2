import * as v from "valibot";
import { flag } from "../../../broker/access/json-values.ts";
import type { Channel } from "../../../broker/channel/channel.ts";
import type { Queue } from "../../../broker/queue/queue.ts";
import { fieldOf } from "../../../message/json-fields.ts";
import { COLUMNS_QUERY, columnsOf, LIST_QUERY, list } from "../listing.ts";
import { asClient, queueOf, vhostsOf } from "../reach.ts";
import { type Call, created, type Route, route } from "../route.ts";
import { checkedName, Table } from "../schemas.ts";
import { queueDetails, queueView, queueViewOf, refreshOldest } from "../views/queue.ts";
import { Rates, samplesQuery } from "../views/rates.ts";

const SAMPLES_QUERY = samplesQuery("lengths", "msg_rates");

function listing(path: string, summary: string): Route {
  return route({
    method: "GET",
    path,
    summary,
    needs: "management",
    query: { ...LIST_QUERY, ...SAMPLES_QUERY },
    handle(call) {
      const rates = new Rates(call);
      const queues = vhostsOf(call).flatMap((vhost) => vhost.listedQueues());
      return list(call, queues, (queue) => queueView(call.node, rates, queue), undefined, {
        prepare: refreshOldest,
        describeForSort: (path) => queueViewOf(call, path),
      });
    },
  });
}

function configure(
  call: Call<{ vhost: string; queue: string }>,
  change: (queue: Queue, channel: Channel) => void,
): Promise<void> {
  return asClient(call, (channel, { rights }) => {
    rights.assertMay("configure", "queue", call.params.queue);
    change(queueOf(call), channel);
  });
}

export const QUEUE_ROUTES: readonly Route[] = [
  listing("/api/queues", "List the queues"),
  listing("/api/queues/detailed", "List the queues; the same as /api/queues"),
  listing("/api/queues/:vhost", "List the queues of a virtual host"),
  route({
    method: "GET",
    path: "/api/queues/:vhost/:queue",
    summary: "Show a queue, with its consumers and where each setting comes from",
    needs: "management",
    query: { ...COLUMNS_QUERY, ...SAMPLES_QUERY },
    async handle(call) {
      const queue = queueOf(call);
      await refreshOldest([queue]);
      const view = { ...queueView(call.node, new Rates(call), queue), ...queueDetails(call.node, queue) };
      return columnsOf(call.query)(view);
    },
  }),
  route({
    method: "PUT",
    path: "/api/queues/:vhost/:queue",
    summary: "Declare a queue",
    needs: "management",
    body: v.object({
      durable: flag(false),
      auto_delete: flag(false),
      type: v.nullish(v.string()),
      arguments: v.nullish(Table, {}),
    }),
    handle: (call) =>
      asClient(call, ({ topology }, { vhost }) => {
        const { durable, auto_delete: autoDelete, type } = call.body;
        const table = new Map(call.body.arguments);
        if (type && type !== "classic" && !table.has("x-queue-type")) table.set("x-queue-type", fieldOf(type));
        const countBefore = vhost.queues.size;
        const name = checkedName(call.params.queue);
        topology.declareQueue({ name, durable, autoDelete, exclusive: false, arguments: table }, false);
        return created(vhost.queues.size > countBefore);
      }),
  }),
  route({
    method: "PATCH",
    path: "/api/queues/:vhost/:queue",
    summary: "Change the arguments of a live queue; null removes one",
    needs: "management",
    body: v.object({ arguments: Table }),
    handle: (call) =>
      configure(call, (queue, { topology }) => {
        const changes = call.body.arguments;
        if (changes.has("x-dead-letter-exchange") || changes.has("x-dead-letter-routing-key")) {
          topology.assertMayDeadLetter(queue.name, new Map([...queue.declaration.arguments, ...changes]));
        }
        queue.changeArguments(changes);
      }),
  }),
  route({
    method: "DELETE",
    path: "/api/queues/:vhost/:queue",
    summary: "Delete a queue and its messages",
    needs: "management",
    query: {
      "if-empty": "With `true`, only if it has no messages.",
      "if-unused": "With `true`, only if it has no consumers.",
    },
    handle: (call) =>
      asClient(call, ({ topology }) => {
        const { query } = call;
        topology.deleteQueue(queueOf(call).name, query.get("if-unused") === "true", query.get("if-empty") === "true");
      }),
  }),
  route({
    method: "PUT",
    path: "/api/queues/:vhost/:queue/pause",
    summary: "Stop delivering from a queue",
    needs: "management",
    handle: (call) => configure(call, (queue) => queue.setPaused(true)),
  }),
  route({
    method: "PUT",
    path: "/api/queues/:vhost/:queue/resume",
    summary: "Deliver from a paused queue again",
    needs: "management",
    handle: (call) => configure(call, (queue) => queue.setPaused(false)),
  }),
];
