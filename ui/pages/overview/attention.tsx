import type { VNode } from "preact";
import { pathOf, withQuery } from "../../api/paths.ts";
import type { Page, Queue, Unroutable } from "../../api/shapes.ts";
import { type Reading, useRead } from "../../api/use-read.ts";
import { hrefOf } from "../../app/address.ts";
import { useSession } from "../../app/session.ts";
import { Icon } from "../../components/icon.tsx";
import { Badge, Card } from "../../components/page.tsx";
import { Loaded } from "../../components/states.tsx";
import { formatCount } from "../../format.ts";
import { CONCERN_COLUMNS, type Concern, dropConcerns, GROWTH_SECONDS, queueConcern } from "./concerns.ts";

/** So that many queues with one problem do not hide another. */
const SHOWN_OF_EACH_KIND = 4;
/** Slower than the charts, because the broker has to look at every queue. */
const EVERY_MS = 5000;
const QUEUES_EXAMINED = 100;

function useTopQueues(sort: string): Reading<Page<Queue>> {
  const query = {
    columns: CONCERN_COLUMNS,
    sort,
    sort_reverse: true,
    page: 1,
    page_size: QUEUES_EXAMINED,
    lengths_age: GROWTH_SECONDS,
    lengths_incr: 5,
  };
  return useRead(withQuery("queues", query), { everyMs: EVERY_MS });
}

function concernsAmong(queues: readonly Queue[], drops: readonly Unroutable[]): Concern[] {
  const distinct = new Map(queues.map((queue) => [pathOf(queue.vhost, queue.name), queue]));
  const concerns = [...dropConcerns(drops), ...[...distinct.values()].flatMap((queue) => queueConcern(queue) ?? [])];
  return concerns.sort((a, b) => Number(b.tone === "danger") - Number(a.tone === "danger"));
}

function ConcernList({ concerns }: { concerns: readonly Concern[] }): VNode {
  const showsVhost = useSession().vhosts.length > 1;
  if (concerns.length === 0) {
    return (
      <p class="all-clear">
        <Icon name="check" /> Nothing: no abandoned queue, old message, dead letter or unroutable publish.
      </p>
    );
  }
  const shown = [...Map.groupBy(concerns, ({ kind }) => kind).values()].flatMap((alike) =>
    alike.slice(0, SHOWN_OF_EACH_KIND),
  );
  return (
    <ul class="concerns">
      {shown.map(({ tone, kind, subject, vhost, detail, href }) => (
        <li key={pathOf(kind, vhost, subject)}>
          <a href={href}>
            <Badge tone={tone}>{kind}</Badge>
            <span>
              <strong>{subject}</strong> {showsVhost && `in ${vhost}`} {detail}
            </span>
            <Icon name="chevron" />
          </a>
        </li>
      ))}
      {concerns.length > shown.length && (
        <li>
          <a href={hrefOf("queues", { sort: "-messages" })}>
            And at least {formatCount(concerns.length - shown.length)} more: see the longest queues
          </a>
        </li>
      )}
    </ul>
  );
}

export function Attention(): VNode {
  const longest = useTopQueues("messages");
  const oldest = useTopQueues("oldest_message_age_ms");
  const drops = useRead<Unroutable[]>("unroutable", { everyMs: EVERY_MS });
  // "Nothing" is said only once every answer is in.
  const data =
    longest.data &&
    oldest.data &&
    drops.data &&
    concernsAmong([...longest.data.items, ...oldest.data.items], drops.data);
  return (
    <Card title="Needs attention">
      <Loaded reading={{ data, error: longest.error ?? oldest.error ?? drops.error }}>
        {(concerns) => <ConcernList concerns={concerns} />}
      </Loaded>
    </Card>
  );
}
