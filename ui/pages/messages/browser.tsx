import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { queuePath, withQuery } from "../../api/paths.ts";
import type { Message, MessagePage, Queue } from "../../api/shapes.ts";
import { useRead } from "../../api/use-read.ts";
import { useAddress } from "../../app/address.ts";
import { QueryInput } from "../../components/filters.tsx";
import { Switch, useChoice } from "../../components/page.tsx";
import { Empty, Loaded } from "../../components/states.tsx";
import { formatCount } from "../../format.ts";
import { BODY_SHOWN_BYTES } from "./body.tsx";
import { deathsOf } from "./deaths.tsx";
import { DeleteMessages, Redrive } from "./message-actions.tsx";
import { MessageRow } from "./message-row.tsx";

const PAGE_SIZE = 50;
const STATES = { ready: "Ready", unacked: "Unacked", scheduled: "Scheduled" };
const MEANINGS = {
  ready: "Ready messages are waiting for a consumer. Choose Publish to add one.",
  unacked: "Unacked messages are with a consumer that has not yet answered.",
  scheduled: "Scheduled messages are waiting for their delay, or their next retry.",
};

interface View {
  readonly queue: Queue;
  readonly state: keyof typeof STATES;
}

function MessageList({ queue, state, messages }: View & { messages: readonly Message[] }): VNode {
  const [chosen, setChosen] = useState<readonly string[]>([]);
  const shownIds = messages.map(({ id }) => id);
  // Nothing out of sight is ever acted on.
  const selected = chosen.filter((id) => shownIds.includes(id));
  const isAllSelected = selected.length === messages.length;
  const mayChange = state !== "unacked" && queue.type !== "stream";
  const toggle = (id: string): void =>
    setChosen(selected.includes(id) ? selected.filter((other) => other !== id) : [...selected, id]);
  const actionsFor = (ids: readonly string[], noun: string): VNode => (
    <>
      {state === "ready" && <Redrive queue={queue} label={`Redrive ${noun}`} ids={ids} count={ids.length} />}
      <DeleteMessages queue={queue} label={`Delete ${noun}`} ids={ids} />
    </>
  );
  return (
    <>
      {mayChange && (
        <header>
          <label class="check">
            <input type="checkbox" checked={isAllSelected} onChange={() => setChosen(isAllSelected ? [] : shownIds)} />
            {selected.length > 0 ? `${formatCount(selected.length)} selected` : "Select all on this page"}
          </label>
          <div class="actions">
            {selected.length > 0 && actionsFor(selected, "selected")}
            {state === "ready" && messages.some((message) => deathsOf(message).length > 0) && (
              <Redrive queue={queue} label="Redrive all" count={queue.messages_ready ?? 0} />
            )}
          </div>
        </header>
      )}
      <ul aria-label="Messages">
        {messages.map((message) => (
          <MessageRow
            key={message.id}
            message={message}
            vhost={queue.vhost}
            isSelected={mayChange ? selected.includes(message.id) : undefined}
            onToggle={() => toggle(message.id)}
          >
            <a
              class="button"
              href={`api/${queuePath(queue, "messages", message.id, "body")}`}
              download={`message-${message.id}`}
            >
              Download body
            </a>
            {mayChange && actionsFor([message.id], "this message")}
          </MessageRow>
        ))}
      </ul>
    </>
  );
}

function Nothing({ state, contains, hasMore }: { state: View["state"]; contains?: string; hasMore: boolean }): VNode {
  if (hasMore) return <Empty title="Nothing in this part of the queue">Choose Next to look further.</Empty>;
  if (contains) return <Empty title={`No ${state} message contains that`}>Try a shorter text, or another state.</Empty>;
  return <Empty title={`No ${state} messages`}>{MEANINGS[state]}</Empty>;
}

/** It holds still while it is read: it is refreshed only on request, and after a change. */
export function MessageBrowser({ queue }: { queue: Queue }): VNode {
  const state = useChoice("state", STATES);
  const { contains } = useAddress().query;
  const [reloadKey, setReloadKey] = useState(0);
  // A cursor means something only in the search that it came from.
  const search = JSON.stringify([state, contains]);
  const [trail, setTrail] = useState({ search, cursors: [] as string[] });
  if (trail.search !== search) setTrail({ search, cursors: [] });
  const cursors = trail.search === search ? trail.cursors : [];
  const turnTo = (next: string[]): void => setTrail({ search, cursors: next });

  const query = { state, contains, cursor: cursors.at(-1), limit: PAGE_SIZE, truncate: BODY_SHOWN_BYTES };
  const reading = useRead<MessagePage>(withQuery(queuePath(queue, "messages"), query), {
    everyMs: Infinity,
    reloadKey,
  });
  const next = reading.data?.next_cursor;
  return (
    <>
      <div class="toolbar">
        <Switch look="segments" label="State of the messages" parameter="state" choices={STATES} />
        <QueryInput label="Search messages" parameter="contains" />
        <div class="pager">
          <button type="button" onClick={() => setReloadKey(reloadKey + 1)}>
            Refresh
          </button>
          <button type="button" disabled={cursors.length === 0} onClick={() => turnTo(cursors.slice(0, -1))}>
            Previous
          </button>
          <button type="button" disabled={!next || reading.isStale} onClick={() => next && turnTo([...cursors, next])}>
            Next
          </button>
        </div>
      </div>
      <div class="card" aria-busy={reading.isStale} inert={reading.isStale}>
        <Loaded reading={reading}>
          {({ items }) =>
            items.length > 0 ? (
              <MessageList key={state} queue={queue} state={state} messages={items} />
            ) : (
              <Nothing state={state} contains={contains} hasMore={Boolean(next)} />
            )
          }
        </Loaded>
      </div>
      <p class="hint">Looking consumes nothing, and marks nothing as redelivered.</p>
    </>
  );
}
