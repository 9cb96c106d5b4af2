import type { VNode } from "preact";
import { exchangePath, pathOf, queuePath, type Resource } from "../api/paths.ts";
import type { Details, Fields } from "../api/shapes.ts";
import { hrefOf } from "../app/address.ts";
import { exchangeLabel, formatCount, formatRate, formatRelative, formatTime, formatValue } from "../format.ts";

export function QueueLink({ vhost, name }: Resource): VNode {
  return (
    <a href={hrefOf(queuePath({ vhost, name }))} title={name}>
      {name}
    </a>
  );
}

export function ExchangeLink({ vhost, name }: Resource): VNode {
  return (
    <a href={hrefOf(exchangePath({ vhost, name }))} title={name}>
      {exchangeLabel(name)}
    </a>
  );
}

export function ConnectionLink({ name, label }: { name: string; label?: string }): VNode {
  return <a href={hrefOf(pathOf("connections", name))}>{label || name}</a>;
}

// Zeroes are faint, so that the eye finds what is happening.
export function Count({ value = 0 }: { value?: number }): VNode {
  return <span class={value === 0 ? "faint" : undefined}>{formatCount(value)}</span>;
}

export function Rate({ of, format = formatRate }: { of: Details | undefined; format?(rate: number): string }): VNode {
  return <span class={of?.rate ? undefined : "faint"}>{format(of?.rate ?? 0)}</span>;
}

export function When({ ms }: { ms: number }): VNode {
  return <span title={formatTime(ms)}>{formatRelative(ms)}</span>;
}

/** A routing key or a pattern, which may be empty. */
export function Key({ value }: { value: string }): VNode {
  return value === "" ? <span class="faint">(empty)</span> : <code>{value}</code>;
}

export function InlineFields({ fields }: { fields: Fields }): VNode {
  return (
    <span class="chips">
      {Object.entries(fields).map(([name, value]) => (
        <code key={name}>
          {name}: {formatValue(value)}
        </code>
      ))}
    </span>
  );
}

export function FieldList({ fields }: { fields: Fields }): VNode {
  return (
    <dl class="field-list">
      {Object.entries(fields).map(([name, value]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{formatValue(value)}</dd>
        </div>
      ))}
    </dl>
  );
}
