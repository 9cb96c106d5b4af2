import type { Message } from "../../message/message.ts";
import { State } from "../store.ts";
import { readMessage, walkLog } from "./log-walk.ts";
import { readyMsOf } from "./marks.ts";
import type { Queue } from "./queue.ts";

export type MessageState = "ready" | "unacked" | "scheduled";

/** A page ends early past this many bytes of messages. */
const PAGE_MAX_BYTES = 32 * 1024 * 1024;

export interface BrowseRequest {
  readonly state: MessageState | "all";
  readonly fromSeq: number;
  readonly limit: number;
  /** Text that the body, the routing key, a property or a header must hold. */
  readonly contains: string;
  /** Ends the page where the search has got to. */
  isCalledOff(): boolean;
}

export interface Browsed {
  readonly id: string;
  readonly message: Message;
  readonly state: MessageState;
  readonly redelivered: boolean;
  readonly deliveryCount: number;
  /** When a scheduled message becomes ready. */
  readonly dueMs: number | undefined;
}

function stateNameOf(state: number): MessageState {
  if (state & State.out) return "unacked";
  return state & State.waiting ? "scheduled" : "ready";
}

/** With the time in it, since a queue that is deleted and declared again uses the same sequence numbers. */
function idOf(seq: number, { publishedMs }: Message): string {
  return `${seq}-${Math.floor(publishedMs).toString(36)}`;
}

export function seqOfId(id: string): number | undefined {
  const digits = /^(\d{1,15})-/.exec(id)?.[1];
  return digits === undefined ? undefined : Number(digits);
}

export function hasId(id: string, seq: number, message: Message): boolean {
  return id === idOf(seq, message);
}

function holds(message: Message, text: Buffer): boolean {
  const { block, addressAt, addressBytes, propertiesAt, propertiesBytes } = message;
  const pieces = message.bodyPieces();
  return [
    block.bytes.subarray(addressAt, addressAt + addressBytes),
    block.bytes.subarray(propertiesAt, propertiesAt + propertiesBytes),
    pieces.length === 1 ? (pieces[0] as Buffer) : Buffer.concat(pieces),
  ].some((part) => part.includes(text));
}

/** Reads messages in the order they came, and changes nothing. `nextSeq` is where to go on, unless that was all. */
export async function browse(queue: Queue, request: BrowseRequest): Promise<{ items: Browsed[]; nextSeq?: number }> {
  const { log } = queue;
  const text = Buffer.from(request.contains);
  const items: Browsed[] = [];
  const counts = { all: log.liveCount, ready: queue.readyCount, scheduled: queue.scheduledCount };
  const unacked = counts.all - counts.ready - counts.scheduled;
  // Or asking a deep queue for what it has none of would go through all of it.
  if ({ ...counts, unacked }[request.state] === 0) return { items };

  const endSeq = log.nextSeq;
  let bytes = 0;
  const nextSeq = await walkLog(queue.vhost.services, log, {
    fromSeq: request.fromSeq,
    endSeq,
    wants: (_seq, state) => request.state === "all" || stateNameOf(state) === request.state,
    isCalledOff: request.isCalledOff,
    visit(seq, message) {
      if (items.length === request.limit || bytes > PAGE_MAX_BYTES) return false;
      if (text.length > 0 && !holds(message, text)) return true;
      const state = stateNameOf(log.stateOf(seq));
      const attempts = log.attemptsOf(seq);
      bytes += message.totalBytes;
      items.push({
        id: idOf(seq, message),
        message,
        state,
        redelivered: state === "unacked" ? attempts !== undefined : (log.stateOf(seq) & State.delivered) !== 0,
        deliveryCount: attempts?.count ?? 0,
        dueMs: state === "scheduled" ? attempts?.dueMs || readyMsOf(message) : undefined,
      });
      return true;
    },
  });
  return nextSeq < endSeq ? { items, nextSeq } : { items };
}

export async function findMessage(queue: Queue, id: string): Promise<{ seq: number; message: Message } | undefined> {
  const seq = seqOfId(id);
  if (seq === undefined) return undefined;
  const message = await readMessage(queue.log, seq);
  return message && hasId(id, seq, message) ? { seq, message } : undefined;
}

/** One that a consumer holds stays: it may be at work on it. */
export async function removeMessage(queue: Queue, id: string): Promise<"removed" | "unacked" | "missing"> {
  const seq = (await findMessage(queue, id))?.seq;
  if (seq === undefined) return "missing";
  const state = queue.log.stateOf(seq);
  if (state & State.settled) return "missing";
  if (state & State.out) return "unacked";
  queue.remove(seq);
  return "removed";
}
