import type { VNode } from "preact";
import { queuePath, type Resource } from "../../api/paths.ts";
import type { Redriven } from "../../api/shapes.ts";
import { useApi } from "../../api/use-read.ts";
import { Action } from "../../components/form.tsx";
import type { FormValues } from "../../components/form-values.ts";
import { NameField } from "../../components/name-field.tsx";
import { formatCount, plural } from "../../format.ts";

interface RedriveProps {
  readonly queue: Resource;
  readonly label: string;
  /** Without these, all that are ready. */
  readonly ids?: readonly string[];
  readonly count: number;
}

export function Redrive({ queue, label, ids, count }: RedriveProps): VNode {
  const api = useApi();
  async function redrive(values: FormValues): Promise<string> {
    const request = { ids, to: values.text("to") || undefined };
    const {
      moved,
      skipped = [],
      interrupted,
    } = await api.change<Redriven>("POST", queuePath(queue, "redrive"), request);
    const remarks = skipped.map(({ count, reason }) => `${formatCount(count)} stayed: ${reason}.`);
    if (interrupted) remarks.push(`It stopped early, because the broker is ${interrupted}.`);
    const report = [`Moved ${plural(moved, "message")}.`, ...remarks].join(" ");
    // Thrown, so that it stays in view until it has been read.
    if (remarks.length > 0) throw new Error(report);
    return report;
  }
  const subject = ids ? plural(count, "message") : `all ${formatCount(count)} ready messages`;
  return (
    <Action label={label} action="Redrive" title={`Redrive ${subject}?`} disabled={count === 0} onSubmit={redrive}>
      <p>
        Each dead letter leaves {queue.name} and goes back to the queue where it died, with a fresh delivery count.
        {!ids && " This takes no account of the search."}
      </p>
      <NameField
        label="Move to this queue instead"
        name="to"
        among="queues"
        vhost={queue.vhost}
        hint="Optional. This moves ordinary messages too."
      />
    </Action>
  );
}

export function DeleteMessages({
  queue,
  label,
  ids,
}: {
  queue: Resource;
  label: string;
  ids: readonly string[];
}): VNode {
  const api = useApi();
  async function remove(): Promise<string> {
    const count = await api.deleteEach(ids.map((id) => queuePath(queue, "messages", id)));
    const gone = count < ids.length ? ` ${formatCount(ids.length - count)} had already left the queue.` : "";
    return `Deleted ${plural(count, "message")}.${gone}`;
  }
  return (
    <Action
      label={label}
      action="Delete"
      title={`Delete ${plural(ids.length, "message")}?`}
      isDestructive
      onSubmit={remove}
    >
      <p>
        <strong>{plural(ids.length, "message")} will be lost for good</strong>, without being dead-lettered.
      </p>
    </Action>
  );
}
