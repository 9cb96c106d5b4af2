import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { queuePath } from "../../api/paths.ts";
import { useApi } from "../../api/use-read.ts";
import { goTo } from "../../app/address.ts";
import { CheckField, PairsField, SelectField, TextField, VhostField } from "../../components/fields.tsx";
import { Action } from "../../components/form.tsx";
import type { FormValues } from "../../components/form-values.ts";
import { FIXED_SETTINGS } from "./settings-catalog.ts";
import { changedSettings, SettingsFields } from "./settings-fields.tsx";

export const QUEUE_TYPES = ["classic", "quorum", "stream"];
const OTHER_ARGUMENTS = [...FIXED_SETTINGS.keys()].filter((argument) => argument !== "x-queue-type");

function QueueFields(): VNode {
  const [type, setType] = useState("classic");
  return (
    <>
      <TextField label="Name" name="name" required />
      <VhostField />
      <SelectField label="Type" name="type" options={QUEUE_TYPES} onChange={setType} />
      {type === "classic" && (
        <>
          <CheckField label="Durable" name="durable" hint="It survives a restart." initial />
          <CheckField label="Auto-delete" name="autoDelete" hint="It goes when its last consumer does." />
        </>
      )}
      <details>
        <summary>Limits, dead letters and retries</summary>
        <SettingsFields queueType={type} />
      </details>
      <PairsField label="Other arguments" name="arguments" noun="argument" suggestions={OTHER_ARGUMENTS} />
    </>
  );
}

export function DeclareQueue(): VNode {
  const api = useApi();
  async function declare(values: FormValues): Promise<string> {
    const type = values.text("type");
    const path = queuePath({ vhost: values.text("vhost"), name: values.text("name") });
    await api.create(path, {
      durable: type !== "classic" || values.isChecked("durable"),
      auto_delete: values.isChecked("autoDelete"),
      arguments: { "x-queue-type": type, ...changedSettings(values, type), ...values.pairs("arguments") },
    });
    goTo(path);
    return `Declared ${values.text("name")}.`;
  }
  return (
    <Action label="New queue" look="primary" title="New queue" action="Declare" onSubmit={declare}>
      <QueueFields />
    </Action>
  );
}
