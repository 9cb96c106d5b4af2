import type { Queue } from "../../api/shapes.ts";
import { ratesOf } from "../../charts/series.ts";
import type { Tone } from "../../components/page.tsx";
import { formatDuration, formatRate, plural } from "../../format.ts";
import { isWaitingRoom } from "./settings-catalog.ts";

/** A backlog that consumers get through faster than this is not worth a remark. */
const BRIEF_SECONDS = 10;
/** How many of the latest samples must show no delivery before consumers count as stuck. */
const SILENT_SAMPLES = 6;

type Remark = [tone: Tone, headline: string, detail: string];

function isStuck({ consumer_details: consumers = [], message_stats: stats }: Queue): boolean {
  const isFull = consumers
    .filter(({ active }) => active)
    .every(({ prefetch_count: most, messages_unacknowledged: held }) => most > 0 && held >= most);
  const recent = ratesOf(stats?.deliver_get_details)[1].slice(-SILENT_SAMPLES);
  return isFull && recent.length > 0 && [...recent, stats?.deliver_get_details?.rate].every((rate) => !rate);
}

/** Says in a sentence why a queue has a backlog, or when it will be gone. */
export function outlookOf(queue: Queue): Remark | undefined {
  const { messages_ready: ready = 0, consumers } = queue;
  const growth = queue.messages_ready_details?.rate ?? 0;
  const outRate = queue.message_stats?.deliver_get_details?.rate ?? 0;
  if (queue.paused) return ["warning", "It is paused.", "Nothing is delivered until you choose Resume."];
  if (queue.type === "stream" || ready <= outRate * BRIEF_SECONDS) return undefined;
  if (consumers === 0 && outRate === 0) {
    if (isWaitingRoom(queue) || queue.holds_dead_letters) return undefined;
    return [
      "warning",
      "Nothing is reading this queue.",
      "Start its consumer; or, if it is no longer needed, delete it.",
    ];
  }
  if (consumers > 0 && isStuck(queue)) {
    const held = plural(queue.messages_unacknowledged ?? 0, "message");
    const advice = "Look at what is unacked, or close the connection to put it back in the queue.";
    return [
      "danger",
      "Its consumers have stopped.",
      `They hold ${held}, which is all their prefetch allows. ${advice}`,
    ];
  }
  if (growth > 0) return ["warning", "Its consumers are falling behind", `by ${formatRate(growth)}.`];
  if (growth === 0) return undefined;
  return ["good", "It is draining.", `At this rate it will be empty in ${formatDuration((1000 * ready) / -growth)}.`];
}
