import type { VNode } from "preact";
import type { Fields } from "../../api/shapes.ts";
import { FieldGrid, SelectField, TextField } from "../../components/fields.tsx";
import type { FormValues } from "../../components/form-values.ts";
import { type Setting, settingsOf } from "./settings-catalog.ts";

/** An empty box means that the argument is not set, so an empty value has to be spelled out. */
const EMPTY_TEXT = '""';

function textOf(value: unknown): string {
  return value === "" ? EMPTY_TEXT : `${value ?? ""}`;
}

function readSetting({ argument, label, kind }: Setting, values: FormValues): unknown {
  const text = values.text(argument);
  if (text === "") return null;
  if (kind === "text" || typeof kind !== "string") return text === EMPTY_TEXT ? "" : text;
  if (!/^-?\d+(\.\d+)?$/.test(text.trim())) throw new Error(`“${label}” must be a number, not “${text}”.`);
  return Number(text);
}

/** The arguments whose fields differ from `before`, with null for one that was cleared. */
export function changedSettings(values: FormValues, queueType: string, before: Fields = {}): Fields {
  const changed = settingsOf(queueType).filter(({ argument }) => values.text(argument) !== textOf(before[argument]));
  return Object.fromEntries(changed.map((setting) => [setting.argument, readSetting(setting, values)]));
}

export function SettingsFields({ queueType, initial = {} }: { queueType: string; initial?: Fields }): VNode {
  return (
    <FieldGrid>
      {settingsOf(queueType).map(({ argument, label, kind, hint }) => {
        const field = { name: argument, hint, initial: textOf(initial[argument]) };
        return typeof kind === "string" ? (
          <TextField key={argument} {...field} label={kind === "ms" ? `${label} (ms)` : label} />
        ) : (
          <SelectField key={argument} {...field} label={label} options={["", ...kind]} />
        );
      })}
    </FieldGrid>
  );
}
