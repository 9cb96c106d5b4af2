import { Field, numberOf, stringOf } from "../../message/field-value.ts";
import type { Message } from "../../message/message.ts";
import { type Holder, initialState, outcomeOf } from "../queue/holder.ts";
import { Outbox } from "../queue/outbox.ts";
import { Timeline } from "../queue/timeline.ts";
import type { Services } from "../services.ts";
import { LogKind, type Marks, type MessageLog, State } from "../store.ts";

const DELAY_HEADER = "x-delay";
const DELAY_MAX_MS = 0xffff_ffff;

/** 0 if the message is not to be delayed. */
function delayOf(message: Message): number {
  const header = message.header(DELAY_HEADER);
  const delayMs = Math.trunc(numberOf(header) ?? Number(stringOf(header)));
  return delayMs > 0 && delayMs <= DELAY_MAX_MS ? delayMs : 0;
}

function marksOf(message: Message): Marks {
  return { expiresMs: Infinity, dueMs: message.publishedMs + delayOf(message), priority: 0, group: 0, bodyBytes: 0 };
}

/** Holds the messages of an `x-delayed-message` exchange, and has them routed when they are due. */
export class DelayLine {
  readonly #holder: Holder;
  readonly #log: MessageLog;
  readonly #timeline: Timeline;
  readonly #outbox: Outbox;

  constructor(services: Services, holder: Holder, route: (message: Message) => void) {
    this.#holder = holder;
    const owner = { label: holder.label, marksOf, onLost() {} };
    const log = services.store.openLog({ definitionId: holder.definitionId, kind: LogKind.messages, owner });
    this.#log = log;
    this.#outbox = new Outbox(services, log, (seq, message) => {
      // Negated, as RabbitMQ's plugin does, so that it is not delayed again further on.
      const headers = [[DELAY_HEADER, Field.long(-delayOf(message))]] as const;
      route(services.editor.edit(message, { headers, publishedMs: services.clock.nowMs() }));
      log.settle(seq);
    });
    this.#timeline = new Timeline(services, log, "dueMs", (seq) => {
      if (log.stateOf(seq) & State.out) return;
      log.setState(seq, log.stateOf(seq) | State.out);
      this.#outbox.add(seq, 0);
    });
  }

  restore(): Promise<void> {
    return this.#log.scan(0, Infinity, (seq, _count, marks) => this.#timeline.addMarked(seq, marks?.dueMs ?? 0));
  }

  /** Returns an `Outcome`, or undefined if the message has no delay. */
  hold(message: Message): number | undefined {
    const delayMs = delayOf(message);
    if (delayMs === 0) return undefined;
    const state = initialState(this.#holder, message);
    this.#timeline.addMarked(this.#log.append(message, state), message.publishedMs + delayMs);
    return outcomeOf(state);
  }

  destroy(): void {
    this.#timeline.clear();
    this.#log.drop();
  }
}
