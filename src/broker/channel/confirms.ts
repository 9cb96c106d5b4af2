import { Outcome } from "../routing/target.ts";
import type { Services } from "../services.ts";
import { Task } from "../turn.ts";

export interface ConfirmSink {
  /** Answers publish number `upTo`, or with `multiple`, all that are unanswered up to it. */
  confirm(upTo: number, multiple: boolean, accepted: boolean): void;
}

/** Answers a channel's publishes in order, a turn's worth at a time, and never before they are synced. */
export class Confirms {
  readonly #services: Services;
  readonly #sink: ConfirmSink;
  readonly #onAccepted: (count: number) => void;
  readonly #task = new Task(() => this.#closeGroup());
  #published = 0;
  #answered = 0;
  #outcomes = 0;
  #refused: number[] = [];
  #groupsAwaitingSync = 0;
  #isClosed = false;

  constructor(services: Services, sink: ConfirmSink, onAccepted: (count: number) => void) {
    this.#services = services;
    this.#sink = sink;
    this.#onAccepted = onAccepted;
  }

  get unansweredCount(): number {
    return this.#published - this.#answered;
  }

  record(outcome: number): void {
    this.#published++;
    this.#outcomes |= outcome;
    if (outcome & Outcome.refused) this.#refused.push(this.#published);
    this.#services.turn.soon(this.#task);
  }

  /** Answers now what can be, so that it comes before whatever the channel sends next. */
  flush(): void {
    if (this.#published > this.#answered) this.#closeGroup();
  }

  close(): void {
    this.#isClosed = true;
  }

  #closeGroup(): void {
    const upTo = this.#published;
    const refused = this.#refused.splice(0);
    const mustWait = (this.#outcomes & Outcome.mustSync) !== 0 || this.#groupsAwaitingSync > 0;
    this.#outcomes = 0;
    if (!mustWait) {
      this.#answer(upTo, refused);
      return;
    }
    this.#groupsAwaitingSync++;
    this.#services.store.whenSynced(() => {
      this.#groupsAwaitingSync--;
      this.#answer(upTo, refused);
    });
  }

  #answer(upTo: number, refused: readonly number[]): void {
    if (this.#isClosed) return;
    refused.forEach((number, index) => {
      if (refused[index - 1] !== number - 1) this.#send(number - 1, true);
      if (refused[index + 1] !== number + 1) this.#send(number, false);
    });
    this.#send(upTo, true);
  }

  #send(upTo: number, accepted: boolean): void {
    if (upTo <= this.#answered) return;
    this.#sink.confirm(upTo, upTo - this.#answered > 1, accepted);
    if (accepted) this.#onAccepted(upTo - this.#answered);
    this.#answered = upTo;
  }
}
