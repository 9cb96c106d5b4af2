import type { VNode } from "preact";
import { useRef } from "preact/hooks";
import { queuePath } from "../../api/paths.ts";
import type { EffectiveSetting, Fields, Queue } from "../../api/shapes.ts";
import { useApi } from "../../api/use-read.ts";
import { Action } from "../../components/form.tsx";
import type { FormValues } from "../../components/form-values.ts";
import { Card } from "../../components/page.tsx";
import { Empty } from "../../components/states.tsx";
import { type Column, Table } from "../../components/table.tsx";
import { describeValue, labelOf } from "./settings-catalog.ts";
import { changedSettings, SettingsFields } from "./settings-fields.tsx";

type Row = EffectiveSetting & { readonly argument: string };

function describeSource(queue: Queue, { argument, source, value }: Row): string {
  const origin = {
    argument: "The queue's argument",
    policy: `Policy ${queue.policy}`,
    operator_policy: `Operator policy ${queue.operator_policy}`,
  }[source];
  const own = queue.arguments[argument];
  const isOverridden = source !== "argument" && own !== undefined && own !== value;
  return isOverridden ? `${origin}, over the queue's own ${describeValue(argument, own)}` : origin;
}

function EditSettings({ queue }: { queue: Queue }): VNode {
  const api = useApi();
  // Compared with what the form began with, so that it does not undo what someone else has changed since.
  const shown = useRef<Fields>({});
  async function save(values: FormValues): Promise<string> {
    await api.change("PATCH", queuePath(queue), { arguments: changedSettings(values, queue.type, shown.current) });
    return `Changed the settings of ${queue.name}.`;
  }
  const remember = (): void => {
    shown.current = queue.arguments;
  };
  return (
    <Action label="Edit" title={`Settings of ${queue.name}`} action="Save" onOpen={remember} onSubmit={save}>
      <p>
        Changes apply at once. <strong>A shorter time or a lower limit can drop messages that are already here.</strong>{" "}
        Clear a field to remove the setting.
      </p>
      <SettingsFields queueType={queue.type} initial={queue.arguments} />
    </Action>
  );
}

export function Settings({ queue }: { queue: Queue }): VNode {
  const rows = Object.entries(queue.effective_settings ?? {}).map(([argument, setting]) => ({ argument, ...setting }));
  const columns: Column<Row>[] = [
    { title: "Setting", cell: ({ argument }) => labelOf(argument) },
    { title: "Argument", minor: true, cell: ({ argument }) => <code>{argument}</code> },
    { title: "Value", kind: "text", cell: ({ argument, value }) => describeValue(argument, value) },
    { title: "Comes from", kind: "text", cell: (row) => describeSource(queue, row) },
  ];
  const empty = (
    <Empty title="No limits or other settings">Edit the queue, or add a policy that matches its name.</Empty>
  );
  return (
    <Card title="Settings in effect" actions={<EditSettings queue={queue} />}>
      <Table columns={columns} rows={rows} keyOf={({ argument }) => argument} empty={empty} />
    </Card>
  );
}
