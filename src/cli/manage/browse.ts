import type { Api } from "../remote/api.ts";
import type { Pairs } from "../remote/flags.ts";
import type { Place } from "../remote/place.ts";

const PAGE_MAX = 100;

export interface QueuedMessage {
  readonly id: string;
  readonly exchange: string;
  readonly routing_key: string;
  readonly redelivered: boolean;
  readonly properties: Pairs & { readonly headers?: Pairs };
  readonly payload: string;
  readonly payload_bytes: number;
  readonly payload_encoding: "string" | "base64";
}

interface Page {
  readonly items: QueuedMessage[];
  readonly next_cursor: string | null;
}

/** Up to `count` of a queue's messages, which stay as they are. */
export async function* browse(api: Api, queue: Place, count: number): AsyncIterable<QueuedMessage> {
  let cursor: string | null | undefined;
  for (let left = count; left > 0 && cursor !== null; ) {
    const page: Page = await api.get(queue.at("messages").with({ limit: Math.min(left, PAGE_MAX), cursor }));
    yield* page.items;
    left -= page.items.length;
    cursor = page.next_cursor;
  }
}
