import type { ComponentChildren, TargetedEvent, VNode } from "preact";
import { useId, useState } from "preact/hooks";
import type { Fields } from "../api/shapes.ts";
import { useOneVhost, useSession } from "../app/session.ts";
import { typedText } from "./form-values.ts";
import { Icon } from "./icon.tsx";

interface FieldProps {
  readonly label: string;
  readonly name: string;
  readonly hint?: string;
  readonly initial?: string;
}

interface ControlAttributes {
  readonly id: string;
  readonly name: string;
  readonly "aria-describedby": string | undefined;
}

function Field({
  label,
  name,
  hint,
  children,
}: FieldProps & { children(attributes: ControlAttributes): VNode }): VNode {
  const id = useId();
  const hintId = hint && `${id}-hint`;
  return (
    <div class="field">
      <label for={id}>{label}</label>
      {children({ id, name, "aria-describedby": hintId })}
      {hint && <small id={hintId}>{hint}</small>}
    </div>
  );
}

export interface TextFieldProps extends FieldProps {
  readonly type?: "text" | "password" | "number" | "file";
  readonly required?: boolean;
  readonly readOnly?: boolean;
  readonly autofocus?: boolean;
  readonly autocomplete?: string;
  readonly placeholder?: string;
  readonly min?: number;
  readonly list?: string;
  onInput?(event: TargetedEvent<HTMLInputElement>): void;
}

export function TextField({ label, name, hint, initial, type = "text", ...rest }: TextFieldProps): VNode {
  // Held, so that a refresh of the page behind the form does not change what is in it.
  const [defaultValue] = useState(initial);
  return (
    <Field label={label} name={name} hint={hint}>
      {(attributes) => (
        <input
          {...attributes}
          type={type as "text"}
          defaultValue={defaultValue}
          autocomplete="off"
          autocapitalize="off"
          spellcheck={false}
          {...rest}
        />
      )}
    </Field>
  );
}

export function TextAreaField(props: FieldProps): VNode {
  return <Field {...props}>{(attributes) => <textarea {...attributes} rows={6} spellcheck={false} />}</Field>;
}

interface SelectFieldProps extends FieldProps {
  readonly options: readonly string[];
  onChange?(value: string): void;
}

export function SelectField({ options, onChange, ...props }: SelectFieldProps): VNode {
  const [value, setValue] = useState(props.initial);
  function choose(chosen: string): void {
    setValue(chosen);
    onChange?.(chosen);
  }
  return (
    <Field {...props}>
      {(attributes) => (
        <select {...attributes} value={value ?? options[0]} onChange={(event) => choose(event.currentTarget.value)}>
          {options.map((option) => (
            <option key={option} value={option}>
              {option || "(not set)"}
            </option>
          ))}
        </select>
      )}
    </Field>
  );
}

export function VhostField({ fixed }: { fixed?: string }): VNode {
  const { vhosts } = useSession();
  const initial = useOneVhost();
  if (fixed !== undefined || vhosts.length < 2) return <input type="hidden" name="vhost" value={fixed ?? initial} />;
  return <SelectField label="Virtual host" name="vhost" options={vhosts} initial={initial} />;
}

interface CheckFieldProps extends Omit<FieldProps, "initial"> {
  readonly value?: string;
  readonly initial?: boolean;
}

export function CheckField({ label, name, hint, value, initial }: CheckFieldProps): VNode {
  return (
    <label class="check">
      <input type="checkbox" name={name} value={value ?? "on"} defaultChecked={initial} />
      <span>
        {label} {hint && <small>{hint}</small>}
      </span>
    </label>
  );
}

interface PairsFieldProps extends Pick<FieldProps, "label" | "name"> {
  /** What one of them is called. */
  readonly noun: string;
  readonly initial?: Fields;
  readonly suggestions?: readonly string[];
}

/** Any number of names with values, for headers and arguments. */
export function PairsField({ label, name, noun, initial = {}, suggestions = [] }: PairsFieldProps): VNode {
  const listId = useId();
  const [rows, setRows] = useState(() =>
    Object.entries(initial).map(([key, value], id) => ({ id, key, text: typedText(value) })),
  );
  const add = (): void => setRows([...rows, { id: (rows.at(-1)?.id ?? 0) + 1, key: "", text: "" }]);
  return (
    <fieldset class="field">
      <legend>{label}</legend>
      {rows.map((row) => (
        <div class="pair" key={row.id}>
          <input
            name={`${name}.name`}
            aria-label={`Name of ${noun}`}
            placeholder="Name"
            list={listId}
            defaultValue={row.key}
            autocomplete="off"
            autocapitalize="off"
          />
          <input
            name={`${name}.value`}
            aria-label={`Value of ${noun}`}
            placeholder="Value"
            defaultValue={row.text}
            autocomplete="off"
            autocapitalize="off"
          />
          <button
            type="button"
            class="quiet"
            aria-label={`Remove ${noun}`}
            onClick={() => setRows(rows.filter((other) => other !== row))}
          >
            <Icon name="cross" />
          </button>
        </div>
      ))}
      {rows.length > 0 && (
        <small>Numbers, true, false and JSON keep their type. Put "5" in quotes to make it text.</small>
      )}
      <button type="button" class="quiet" onClick={add}>
        <Icon name="plus" /> Add {noun}
      </button>
      <datalist id={listId}>
        {suggestions.map((suggestion) => (
          <option key={suggestion} value={suggestion} />
        ))}
      </datalist>
    </fieldset>
  );
}

export function FieldGrid({ children }: { children: ComponentChildren }): VNode {
  return <div class="field-grid">{children}</div>;
}
