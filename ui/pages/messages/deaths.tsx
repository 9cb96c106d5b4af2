import type { VNode } from "preact";
import type { Message } from "../../api/shapes.ts";
import { ExchangeLink, Key, QueueLink, When } from "../../components/values.tsx";
import { formatValue } from "../../format.ts";

const REASONS = new Map([
  ["rejected", "Rejected by a consumer of"],
  ["expired", "Expired in"],
  ["maxlen", "Pushed out by the length limit of"],
  ["delivery_limit", "Delivered too many times by"],
]);

interface Death {
  readonly queue: string;
  readonly reason: string;
  readonly exchange?: unknown;
  readonly count?: unknown;
  readonly time?: unknown;
  readonly "routing-keys"?: unknown;
}

/** The latest first. A publisher can put anything in the header, so little is taken for granted. */
export function deathsOf({ properties }: Message): Death[] {
  const entries = properties.headers?.["x-death"];
  if (!Array.isArray(entries)) return [];
  return entries.filter((entry) => typeof entry?.queue === "string" && typeof entry.reason === "string");
}

function DeathInWords({ death, vhost }: { death: Death; vhost: string }): VNode {
  const { queue, reason, exchange, count, time, "routing-keys": keys } = death;
  const isRepeated = typeof count === "number" && count > 1;
  return (
    <li>
      {REASONS.get(reason) ?? `Dead-lettered (${reason}) by`} <QueueLink vhost={vhost} name={queue} />
      {isRepeated && ` ${count} times, first`} {typeof time === "number" && <When ms={time * 1000} />}.
      {typeof exchange === "string" && Array.isArray(keys) && (
        <>
          {" "}
          It had come through the exchange <ExchangeLink vhost={vhost} name={exchange} /> with the key{" "}
          <Key value={keys.map(formatValue).join(", ")} />.
        </>
      )}
    </li>
  );
}

export function History({ message, vhost }: { message: Message; vhost: string }): VNode | null {
  const deaths = deathsOf(message).toReversed();
  if (deaths.length === 0) return null;
  return (
    <ol class="history" aria-label="How it came to be here">
      {deaths.map((death, at) => (
        <DeathInWords key={at} death={death} vhost={vhost} />
      ))}
    </ol>
  );
}
