import { toText } from "../../message/block.ts";
import { AmqpError, preconditionFailed } from "../../message/errors.ts";
import { type FieldTable, stringOf } from "../../message/field-value.ts";
import type { Message } from "../../message/message.ts";
import { Trait } from "../../message/properties.ts";
import { State } from "../store.ts";
import { hasId, seqOfId } from "./browse.ts";
import { walkLog } from "./log-walk.ts";
import type { Queue } from "./queue.ts";

const REASONS_MAX = 20;

export interface RedriveRequest {
  /** Only these messages. Otherwise, those that are ready when it begins. */
  readonly ids: readonly string[] | undefined;
  readonly limit: number;
  /** Otherwise each goes to the queue where it last died. */
  readonly to: Queue | undefined;
  /** Throws an `AmqpError` unless messages may be put in this queue. */
  assertAllowed(queueName: string): void;
  isCalledOff(): boolean;
}

export interface Redriven {
  moved: number;
  /** How many stayed, for each reason. */
  readonly skipped: Map<string, { readonly error: AmqpError; count: number }>;
}

function lastDeathOf(message: Message): FieldTable | undefined {
  const history = message.header("x-death");
  const [last] = history?.type === "array" ? history.value : [];
  return last?.type === "table" ? last.value : undefined;
}

/** Consumers go by the exchange and key that it was published with, which dead-lettering replaced. */
function addressAt(death: FieldTable | undefined): [string, string] | undefined {
  const exchange = stringOf(death?.get("exchange"));
  const keys = death?.get("routing-keys");
  const key = stringOf(keys?.type === "array" ? keys.value[0] : undefined);
  if (exchange === undefined || key === undefined) return undefined;
  return exchange.length <= 0xff && key.length <= 0xff ? [exchange, key] : undefined;
}

/** The arrival and the removal are made in one synchronous run, so a crash leaves it in exactly one of the queues. */
function move(source: Queue, seq: number, message: Message, request: RedriveRequest): void {
  const { vhost } = source;
  const death = lastDeathOf(message);
  const diedIn = stringOf(death?.get("queue"));
  if (request.to === undefined && diedIn === undefined) {
    throw preconditionFailed("the message is not a dead letter: say which queue to move it to");
  }
  const name = request.to?.name ?? toText(diedIn as string);
  request.assertAllowed(name);
  const target = vhost.queueNamed(name);
  const address = addressAt(death);
  // A quorum queue keeps every message durably, whatever its delivery mode, and the move must not undo that.
  const gained = source.settings.type === "quorum" ? Trait.persistent : 0;
  const copy = vhost.services.editor.edit(message, {
    ...(address && { address }),
    // Its history stays readable but starts afresh at the next death, or that could be taken for a cycle and dropped.
    traits: (message.traits & ~Trait.deadLettered) | gained,
    publishedMs: vhost.services.clock.nowMs(),
  });
  if (!target.readmit(copy)) throw preconditionFailed(`${target.label} is full`);
  // A queue that is its own target may have delivered the original meanwhile.
  if ((source.log.stateOf(seq) & (State.out | State.settled)) === 0) source.remove(seq);
}

/** Sends dead letters back, no faster than the store. A message that cannot go stays where it is. */
export async function redrive(source: Queue, request: RedriveRequest): Promise<Redriven> {
  if (source.settings.type === "stream") throw preconditionFailed(`messages cannot be moved out of ${source.label}`);
  if (request.to === source) throw preconditionFailed(`messages cannot be moved from ${source.label} to itself`);
  const { services } = source.vhost;
  const result: Redriven = { moved: 0, skipped: new Map() };
  const idOfSeq = request.ids && new Map(request.ids.map((id) => [seqOfId(id) ?? -1, id]));
  const seqs = idOfSeq && Float64Array.from(idOfSeq.keys()).sort();
  const endSeq = Math.min(source.log.nextSeq, seqs ? (seqs.at(-1) ?? -1) + 1 : Infinity);
  const isOver = (): boolean => result.moved >= request.limit || services.isStopping || request.isCalledOff();

  const visit = (seq: number, message: Message): boolean => {
    if (result.moved >= request.limit || services.store.isCongested) return false;
    if (idOfSeq && !hasId(idOfSeq.get(seq) as string, seq, message)) return true;
    try {
      move(source, seq, message, request);
      result.moved++;
    } catch (error) {
      if (!(error instanceof AmqpError)) throw error;
      const reason = result.skipped.size < REASONS_MAX || result.skipped.has(error.detail) ? error.detail : "others";
      result.skipped.set(reason, { error, count: (result.skipped.get(reason)?.count ?? 0) + 1 });
    }
    return true;
  };
  const wants = (seq: number, state: number): boolean =>
    (state & State.out) === 0 && (idOfSeq ? idOfSeq.has(seq) : (state & State.waiting) === 0);

  for (let fromSeq = Math.max(0, seqs?.[0] ?? 0); fromSeq < endSeq && !isOver(); ) {
    await new Promise<void>((resolve) => services.store.whenRelieved(resolve));
    fromSeq = await walkLog(services, source.log, { fromSeq, endSeq, wants, visit, isCalledOff: isOver });
  }
  return result;
}
