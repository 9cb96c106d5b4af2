import type { ComponentChildren, VNode } from "preact";
import { useState } from "preact/hooks";
import type { Message } from "../../api/shapes.ts";
import { Icon } from "../../components/icon.tsx";
import { Badge } from "../../components/page.tsx";
import { FieldList, When } from "../../components/values.tsx";
import { exchangeLabel, formatBytes, formatTime } from "../../format.ts";
import { Body, isBinary } from "./body.tsx";
import { deathsOf, History } from "./deaths.tsx";

const PREVIEW_CHARACTERS = 200;
const DEATH_HEADER = /^x-(death$|(first|last)-death-)/;

interface MessageRowProps {
  readonly message: Message;
  readonly vhost: string;
  /** Undefined where messages cannot be selected. */
  readonly isSelected: boolean | undefined;
  /** What can be done with this one message. */
  readonly children: ComponentChildren;
  onToggle(): void;
}

function Facts({ message }: { message: Message }): VNode {
  const { headers = {}, ...properties } = message.properties;
  const envelope = {
    exchange: exchangeLabel(message.exchange),
    "routing key": message.routing_key,
    ...(message.enqueued_at && { queued: formatTime(message.enqueued_at) }),
    ...(message.due_at && { due: formatTime(message.due_at) }),
    ...(message.delivery_count && { deliveries: message.delivery_count }),
  };
  const { own = [], deaths } = Object.groupBy(Object.entries(headers), ([name]) =>
    DEATH_HEADER.test(name) ? "deaths" : "own",
  );
  return (
    <div>
      <h3>Properties</h3>
      <FieldList fields={{ ...envelope, ...properties }} />
      {own.length > 0 && <h3>Headers</h3>}
      <FieldList fields={Object.fromEntries(own)} />
      {deaths && (
        <details>
          <summary>Dead-letter headers</summary>
          <FieldList fields={Object.fromEntries(deaths)} />
        </details>
      )}
    </div>
  );
}

export function MessageRow({ message, vhost, isSelected, children, onToggle }: MessageRowProps): VNode {
  const [isOpen, setOpen] = useState(false);
  const [death] = deathsOf(message);
  const timeMs = message.due_at ?? message.enqueued_at;
  return (
    <li class="message">
      <div class="message-line">
        {isSelected !== undefined && (
          <input type="checkbox" aria-label={`Select message ${message.id}`} checked={isSelected} onChange={onToggle} />
        )}
        <button type="button" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
          <Icon name="chevron" />
          <span class="clipped key minor">{message.routing_key}</span>
          <code class="clipped preview">
            {isBinary(message) ? "(binary)" : message.payload.slice(0, PREVIEW_CHARACTERS)}
          </code>
          {death && <Badge tone="warning">{death.reason.replace("_", " ")}</Badge>}
          {message.redelivered && <Badge>redelivered</Badge>}
          <span class="size minor">{formatBytes(message.payload_bytes)}</span>
          {timeMs && (
            <span class="time minor">
              <When ms={timeMs} />
            </span>
          )}
        </button>
      </div>
      {isOpen && (
        <div class="message-detail">
          <History message={message} vhost={vhost} />
          <div class="columns">
            <div>
              <h3>Body</h3>
              <Body message={message} />
            </div>
            <Facts message={message} />
          </div>
          <div class="actions">{children}</div>
        </div>
      )}
    </li>
  );
}
