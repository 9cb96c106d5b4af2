import type { Message } from "../../message/message.ts";
import { Trait } from "../../message/properties.ts";
import type { MessageLog } from "../store.ts";
import { readMessage } from "./log-walk.ts";

export interface OldestMessage {
  readonly publishedMs: number;
  /** Its `timestamp` property. */
  readonly timestamp: bigint | undefined;
  readonly isDeadLetter: boolean;
}

/** Knows a log's oldest message, and reads it from disk only when it has changed. */
export class Oldest {
  readonly #log: MessageLog;
  #seq = 0;
  #knownSeq = -1;
  #known: OldestMessage | undefined;

  constructor(log: MessageLog) {
    this.#log = log;
  }

  /** Undefined for an empty log. If the oldest is on disk, it is the one that `refresh` last found. */
  get message(): OldestMessage | undefined {
    this.#look();
    return this.#known;
  }

  /** Returns a promise if the disk must be read. */
  refresh(): Promise<void> | undefined {
    if (this.#look()) return undefined;
    const seq = this.#seq;
    return readMessage(this.#log, seq).then((message) => message && this.#note(seq, message));
  }

  /** Returns whether what is known is up to date. */
  #look(): boolean {
    const log = this.#log;
    this.#seq = log.nextLive(this.#seq);
    if (log.liveCount === 0) this.#known = undefined;
    if (log.liveCount === 0 || this.#seq === this.#knownSeq) return true;
    const message = log.peek(this.#seq);
    if (message) this.#note(this.#seq, message);
    return message !== undefined;
  }

  #note(seq: number, { publishedMs, timestamp, traits }: Message): void {
    this.#knownSeq = seq;
    this.#known = { publishedMs, timestamp, isDeadLetter: (traits & Trait.deadLettered) !== 0 };
  }
}
