import type { VNode } from "preact";
import { queuePath, type Resource, withQuery } from "../../api/paths.ts";
import type { Queue } from "../../api/shapes.ts";
import { useRead } from "../../api/use-read.ts";
import { RangeSwitch, useHistoryQuery } from "../../charts/range.tsx";
import { TrafficCharts } from "../../charts/traffic.tsx";
import { type Figure, Figures, Flags, PageHeader, Switch, useChoice } from "../../components/page.tsx";
import { Loaded } from "../../components/states.tsx";
import { formatCount, formatDuration, formatRate } from "../../format.ts";
import { Consumers } from "../connections/consumers.tsx";
import { Bindings } from "../exchanges/bindings.tsx";
import { Publish } from "../exchanges/publish.tsx";
import { MessageBrowser } from "../messages/browser.tsx";
import { outlookOf } from "./outlook.ts";
import { DeleteQueue, PauseOrResume, Purge } from "./queue-actions.tsx";
import { Settings } from "./settings.tsx";

const TABS = { summary: "Summary", messages: "Messages" };

function figuresOf(queue: Queue): Figure[] {
  const growth = queue.messages_details?.rate ?? 0;
  const ageMs = queue.oldest_message_age_ms;
  return [
    { label: "Ready", value: formatCount(queue.messages_ready ?? 0) },
    { label: "Unacked", value: formatCount(queue.messages_unacknowledged ?? 0) },
    { label: "Scheduled", value: formatCount(queue.messages_scheduled ?? 0) },
    { label: "Consumers", value: formatCount(queue.consumers) },
    { label: "Growth", value: `${growth > 0 ? "+" : ""}${formatRate(growth)}` },
    { label: "Oldest message", value: ageMs == null ? "–" : formatDuration(ageMs) },
  ];
}

function Outlook({ queue }: { queue: Queue }): VNode | null {
  const outlook = outlookOf(queue);
  if (outlook === undefined) return null;
  const [tone, headline, detail] = outlook;
  return (
    <p class={`remark ${tone}`}>
      <strong>{headline}</strong> {detail}
    </p>
  );
}

function Summary({ queue }: { queue: Queue }): VNode {
  return (
    <>
      <div class="columns">
        <TrafficCharts stats={queue.message_stats} lengths={queue} />
      </div>
      <Consumers consumers={queue.consumer_details ?? []} beside="connection" />
      <Bindings of={queue} end="queue" />
      <Settings queue={queue} />
    </>
  );
}

function QueueView({ queue }: { queue: Queue }): VNode {
  const tab = useChoice("tab", TABS);
  const detail = (
    <>
      <Flags
        flags={[
          queue.type,
          queue.durable ? "durable" : "transient",
          queue.exclusive && "exclusive",
          queue.auto_delete && "auto-delete",
        ]}
      />
      in virtual host {queue.vhost}
    </>
  );
  return (
    <>
      <PageHeader title={queue.name} parent={{ title: "Queues", path: "queues" }} detail={detail}>
        <Publish exchange={{ vhost: queue.vhost, name: "" }} queueName={queue.name} />
        <PauseOrResume queue={queue} />
        {queue.type !== "stream" && <Purge queue={queue} />}
        <DeleteQueue queue={queue} />
      </PageHeader>
      <Figures figures={figuresOf(queue)}>
        <Outlook queue={queue} />
      </Figures>
      <div class="tab-bar">
        <Switch look="tabs" label="Views of the queue" parameter="tab" choices={TABS} />
        {tab === "summary" && <RangeSwitch />}
      </div>
      {tab === "summary" ? <Summary queue={queue} /> : <MessageBrowser queue={queue} />}
    </>
  );
}

export function QueuePage(resource: Resource): VNode {
  const reading = useRead<Queue>(withQuery(queuePath(resource), useHistoryQuery("lengths", "msg_rates")));
  return <Loaded reading={reading}>{(queue) => <QueueView queue={queue} />}</Loaded>;
}
