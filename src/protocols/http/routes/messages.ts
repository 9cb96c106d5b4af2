import * as v from "valibot";
import type { Channel, Fetched } from "../../../broker/channel/channel.ts";
import { type Verdict, withoutBlindCopies } from "../../../broker/channel/deliveries.ts";
import { Pacer } from "../../../broker/pacer.ts";
import { browse, findMessage, removeMessage } from "../../../broker/queue/browse.ts";
import type { Queue } from "../../../broker/queue/queue.ts";
import { redrive } from "../../../broker/queue/redrive.ts";
import type { Session } from "../../../broker/session.ts";
import { badRequest, found, HttpError, missing, notFound } from "../errors.ts";
import { jsonArray } from "../listing.ts";
import { asClient, assertTakesMessages, queueOf } from "../reach.ts";
import { type Call, type Route, route } from "../route.ts";
import { numberIn, wholeNumber } from "../schemas.ts";
import { messageView } from "../views/message.ts";

const BROWSE_LIMIT = { usual: 50, max: 1000 } as const;
const SEARCH_MAX_MS = 10_000;
const GET_MAX_BYTES = 64 * 1024 * 1024;
const GET_OVERHEAD_BYTES = 512;

const STATES = ["ready", "unacked", "scheduled", "all"] as const;

const VERDICTS = {
  ack_requeue_true: "returned",
  reject_requeue_true: "failed",
  ack_requeue_false: "ack",
  reject_requeue_false: "reject",
} as const satisfies Record<string, Verdict>;

type QueueCall = Call<{ vhost: string; queue: string }>;

function asReader<Result>(call: QueueCall, act: (queue: Queue, session: Session) => Promise<Result>): Promise<Result> {
  return asClient(call, (_channel, session) => {
    session.rights.assertMay("read", "queue", call.params.queue);
    return act(queueOf(call), session);
  });
}

async function fetchMessages(channel: Channel, queue: Queue, count: number): Promise<Fetched[]> {
  const pacer = new Pacer(queue.vhost.services.clock);
  const all: Fetched[] = [];
  let bytes = 0;
  for (let asked = 0; asked === all.length && asked < count && bytes < GET_MAX_BYTES; asked++) {
    await channel.get(queue.name, false, (fetched) => fetched && all.push(fetched));
    bytes += GET_OVERHEAD_BYTES + (all.at(-1)?.message.totalBytes ?? 0);
    if (pacer.isDue) await pacer.pause();
  }
  return all;
}

function choiceIn<Choice extends string>(query: URLSearchParams, name: string, choices: readonly Choice[]): Choice {
  const choice = choices.find((candidate) => candidate === (query.get(name) || choices[0]));
  if (choice === undefined) throw badRequest(`${name} must be one of ${choices.join(", ")}`);
  return choice;
}

export const MESSAGE_ROUTES: readonly Route[] = [
  route({
    method: "POST",
    path: "/api/queues/:vhost/:queue/get",
    summary: "Take messages from a queue, as a consumer would",
    needs: "management",
    body: v.object({
      count: wholeNumber(0),
      ackmode: v.picklist(Object.keys(VERDICTS) as (keyof typeof VERDICTS)[]),
      encoding: v.optional(v.picklist(["auto", "base64"]), "auto"),
      truncate: v.optional(wholeNumber(0)),
    }),
    async handle(call) {
      const { body, request } = call;
      const fetched = await asClient(call, async (channel, { vhost }) => {
        const queue = vhost.queues.get(call.params.queue);
        if (queue === undefined) throw missing("queue");
        const all = await fetchMessages(channel, queue, body.count);
        // If the caller has gone, closing the channel puts them back.
        if (!request.signal.aborted) channel.answer(0, true, VERDICTS[body.ackmode]);
        return all;
      });
      return jsonArray(call, fetched, ({ message, redelivered, remaining }) => ({
        ...messageView(message, body),
        redelivered,
        message_count: remaining,
      }));
    },
  }),
  route({
    method: "DELETE",
    path: "/api/queues/:vhost/:queue/contents",
    summary: "Purge a queue of all but its unacknowledged messages",
    needs: "management",
    handle: (call) => asClient(call, ({ topology }) => void topology.queue(queueOf(call).name).purge()),
  }),
  route({
    method: "GET",
    path: "/api/queues/:vhost/:queue/messages",
    summary: "Look at a queue's messages without changing anything",
    needs: "management",
    query: {
      state: "`ready` (the default), `unacked`, `scheduled` or `all`.",
      limit: `How many: ${BROWSE_LIMIT.usual} unless given, ${BROWSE_LIMIT.max} at most.`,
      cursor: "The `next_cursor` of the page before.",
      contains: "Only messages with this text in their body, routing key, properties or headers.",
      encoding: "`auto` (the default) or `base64`.",
      truncate: "Show no more than this many bytes of each body.",
    },
    async handle(call) {
      const { query, request } = call;
      const encoding = choiceIn(query, "encoding", ["auto", "base64"]);
      const options = { encoding, truncate: numberIn(query, "truncate", 0) };
      const deadlineMs = performance.now() + SEARCH_MAX_MS;
      const { services } = queueOf(call).vhost;
      const { items, nextSeq } = await asReader(call, (queue) =>
        browse(queue, {
          state: choiceIn(query, "state", STATES),
          fromSeq: numberIn(query, "cursor", 0) ?? 0,
          limit: numberIn(query, "limit", 1, BROWSE_LIMIT.max) ?? BROWSE_LIMIT.usual,
          contains: query.get("contains") ?? "",
          isCalledOff: () => request.signal.aborted || performance.now() > deadlineMs,
        }),
      );
      const show = (item: (typeof items)[number]): object => ({
        id: item.id,
        state: item.state,
        ...messageView(withoutBlindCopies(services, item.message), options),
        redelivered: item.redelivered,
        delivery_count: item.deliveryCount,
        enqueued_at: item.message.publishedMs,
        due_at: item.dueMs,
      });
      return jsonArray(call, items, show, { next_cursor: nextSeq === undefined ? null : String(nextSeq) });
    },
  }),
  route({
    method: "GET",
    path: "/api/queues/:vhost/:queue/messages/:id/body",
    summary: "Download one message's body, without changing anything",
    needs: "management",
    async handle(call) {
      const { message } = found(await asReader(call, (queue) => findMessage(queue, call.params.id)));
      // Never the message's own content type, or a publisher could have a page of theirs shown beside the console.
      const headers = { "content-type": "application/octet-stream", "content-disposition": "attachment" };
      return new Response(Buffer.concat(message.bodyPieces()), { headers });
    },
  }),
  route({
    method: "DELETE",
    path: "/api/queues/:vhost/:queue/messages/:id",
    summary: "Delete one message",
    needs: "management",
    async handle(call) {
      const outcome = await asReader(call, (queue) => removeMessage(queue, call.params.id));
      if (outcome === "missing") throw notFound();
      if (outcome === "unacked")
        throw new HttpError(409, "conflict", "a consumer has the message and may acknowledge it");
    },
  }),
  route({
    method: "POST",
    path: "/api/queues/:vhost/:queue/redrive",
    summary: "Send dead letters back to the queue where they died, or to another",
    needs: "management",
    // Strict, because with a misspelt key it would move everything.
    body: v.strictObject({
      ids: v.optional(v.array(v.string())),
      limit: v.optional(wholeNumber(0)),
      to: v.optional(v.string()),
    }),
    async handle(call) {
      const { ids, limit = Infinity, to } = call.body;
      assertTakesMessages(call);
      const { moved, skipped } = await asReader(call, (queue, session) => {
        const assertAllowed = (name: string): void => {
          session.rights.assertMay("read", "queue", queue.name);
          session.rights.assertMay("write", "queue", name);
        };
        if (to !== undefined) assertAllowed(to);
        return redrive(queue, {
          ids,
          limit,
          to: to === undefined ? undefined : queue.vhost.queueNamed(to),
          assertAllowed,
          isCalledOff: () => call.request.signal.aborted || call.node.alarm !== undefined,
        });
      });
      const refusal = [...skipped.values()].find(({ error }) => error.reply.code === 403);
      if (moved === 0 && refusal) throw refusal.error;
      const reasons = [...skipped].map(([reason, { count }]) => ({ reason, count }));
      return { moved, skipped: reasons.length > 0 ? reasons : undefined, interrupted: call.node.alarm };
    },
  }),
];
