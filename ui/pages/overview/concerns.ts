import { pathOf, queuePath } from "../../api/paths.ts";
import type { Queue, Unroutable } from "../../api/shapes.ts";
import { hrefOf } from "../../app/address.ts";
import { levelsOf } from "../../charts/series.ts";
import type { Tone } from "../../components/page.tsx";
import { exchangeLabel, formatDuration, formatRelative, plural } from "../../format.ts";
import { isWaitingRoom } from "../queues/settings-catalog.ts";
import { traceHref } from "../topology/trace-address.ts";

export const GROWTH_SECONDS = 60;
const OLD_MESSAGE_MS = 10 * 60_000;
const RECENT_DROP_MS = 15 * 60_000;

export interface Concern {
  readonly tone: Tone;
  readonly kind: string;
  readonly subject: string;
  readonly vhost: string;
  readonly detail: string;
  /** Where its cause can be seen. */
  readonly href: string;
}

/** The fields of a queue that `queueConcern` reads. */
export const CONCERN_COLUMNS =
  "name,vhost,type,paused,consumers,messages,messages_ready,messages_details,oldest_message_age_ms," +
  "holds_dead_letters,arguments,effective_policy_definition";

/** Only the most telling thing about each queue. */
export function queueConcern(queue: Queue): Concern | undefined {
  const { name: subject, vhost, messages = 0, messages_ready: ready = 0 } = queue;
  // A stream keeps its messages on purpose.
  if (queue.type === "stream" || messages === 0) return undefined;
  const about = (tone: Tone, kind: string, detail: string, tab?: string): Concern => {
    return { tone, kind, subject, vhost, detail, href: hrefOf(queuePath(queue), { tab }) };
  };
  const [times, levels] = levelsOf(queue.messages_details);
  const earlier = levels[times.findIndex((time) => time >= (times.at(-1) ?? 0) - GROWTH_SECONDS)] ?? messages;
  const ageMs = queue.oldest_message_age_ms ?? 0;
  const isUnread = queue.consumers === 0 && !isWaitingRoom(queue);

  if (queue.paused) return about("warning", "Paused", `is holding back ${plural(ready, "message")}`);
  if (queue.holds_dead_letters && isUnread) {
    return about("warning", "Dead letters", `holds ${plural(messages, "dead letter")}`, "messages");
  }
  if (isUnread && ready > 0 && messages > earlier) {
    return about("danger", "No consumer", `has grown to ${plural(messages, "message")}, and nothing is reading it`);
  }
  if (ageMs < OLD_MESSAGE_MS) return undefined;
  return about("warning", "Old messages", `has one that has waited ${formatDuration(ageMs)}`, "messages");
}

/** One for each exchange that has dropped something lately. The drops come newest first. */
export function dropConcerns(drops: readonly Unroutable[]): Concern[] {
  const latest = new Map<string, Unroutable>();
  for (const drop of drops.toReversed()) latest.set(pathOf(drop.vhost, drop.exchange), drop);
  return [...latest.values()]
    .filter(({ timestamp }) => Date.now() - timestamp < RECENT_DROP_MS)
    .map((drop) => ({
      tone: "warning",
      kind: "Unroutable",
      subject: exchangeLabel(drop.exchange),
      vhost: drop.vhost,
      detail: `dropped a message with the key “${drop.routing_key}” ${formatRelative(drop.timestamp)}`,
      href: traceHref(drop.vhost, drop.exchange, drop.routing_key),
    }));
}
