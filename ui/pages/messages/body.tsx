import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import type { Message } from "../../api/shapes.ts";
import { formatBytes } from "../../format.ts";
import { hexDump, layOutJson } from "./lay-out.ts";

export const BODY_SHOWN_BYTES = 64 * 1024;

/** Control characters other than tabs and line ends. A body with one is binary, even if it is valid UTF-8. */
const CONTROL = /[^\P{Cc}\t\r\n]/u;

export const isBinary = ({ payload, payload_encoding }: Message): boolean =>
  payload_encoding === "base64" || CONTROL.test(payload);

function bytesOf({ payload, payload_encoding }: Message): Uint8Array {
  if (payload_encoding === "string") return new TextEncoder().encode(payload);
  return Uint8Array.from(atob(payload), (character) => character.charCodeAt(0));
}

function layOut(message: Message): VNode {
  if (isBinary(message)) return <pre class="hex">{hexDump(bytesOf(message))}</pre>;
  const pieces = layOutJson(message.payload);
  return (
    <pre>
      {pieces?.map(({ text, kind }) => (kind ? <span class={`json-${kind}`}>{text}</span> : text)) ?? message.payload}
    </pre>
  );
}

export function Body({ message }: { message: Message }): VNode {
  const laidOut = useMemo(() => layOut(message), [message]);
  if (message.payload_bytes === 0) return <p class="hint">The body is empty.</p>;
  return (
    <div class="message-body">
      {laidOut}
      {message.payload_bytes > BODY_SHOWN_BYTES && (
        <p class="hint">
          This is the first {formatBytes(BODY_SHOWN_BYTES)} of {formatBytes(message.payload_bytes)}.
        </p>
      )}
    </div>
  );
}
