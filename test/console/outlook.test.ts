import { expect, test } from "vitest";
import { outlookOf } from "../../ui/pages/queues/outlook.ts";

/** `delivered` is the count of deliveries at each sample, newest first. */
function queue({ ready = 600, growth = 0, out = 0, held = 1, delivered = [5, 5, 5], ...rest }) {
  const samples = delivered.map((sample, at) => ({ sample, timestamp: -5000 * at }));
  return {
    type: "classic",
    arguments: {},
    consumers: 1,
    consumer_details: [{ active: true, prefetch_count: 5, messages_unacknowledged: held }],
    messages_ready: ready,
    messages_unacknowledged: held,
    messages_ready_details: { rate: growth },
    message_stats: { deliver_get_details: { rate: out, samples } },
    ...rest,
  };
}

const WAITING_ROOM = { "x-message-ttl": 1000, "x-dead-letter-exchange": "" };

test.for([
  ["an empty queue", { ready: 0, consumers: 0 }, undefined],
  ["a backlog of ten seconds' work", { out: 60, growth: 5 }, undefined],
  ["a stream", { type: "stream", consumers: 0 }, undefined],
  ["a retry loop's waiting room", { consumers: 0, arguments: WAITING_ROOM }, undefined],
  ["consumers that are full but took one lately", { held: 5, delivered: [5, 5, 4] }, undefined],
  ["a paused queue", { paused: true, ready: 0 }, "It is paused."],
  ["no consumer", { consumers: 0 }, "Nothing is reading this queue."],
  ["consumers that are full and silent", { held: 5 }, "They hold 5 messages"],
  ["slow consumers", { out: 10, growth: 2.5 }, "falling behind by 2.5/s."],
  ["a shrinking backlog", { out: 10, growth: -5 }, "empty in 2 min."],
])("the outlook for %s", ([, figures, words]) => {
  expect(outlookOf(queue(figures))?.slice(1).join(" ")).toEqual(words && expect.stringContaining(words));
});
