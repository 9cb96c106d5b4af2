import type { Message } from "../../message/message.ts";
import { NumberDeque } from "../collections/number-deque.ts";
import type { Services } from "../services.ts";
import { type MessageLog, State } from "../store.ts";
import { Task } from "../turn.ts";
import { ReadAhead } from "./read-ahead.ts";

const SENDS_PER_TURN = 2048;

export type Send = (seq: number, message: Message, tag: number) => void;

/**
 * Messages on their way from a log to other queues, in order. It reads them back from disk as needed, and goes no
 * faster than the store. They stay in the log until `send` settles them, so a crash in between loses nothing.
 */
export class Outbox {
  readonly #services: Services;
  readonly #log: MessageLog;
  readonly #send: Send;
  readonly #seqs = new NumberDeque();
  readonly #tags = new NumberDeque();
  readonly #readAhead: ReadAhead;
  readonly #task = new Task(() => this.#run());
  #isWaitingForStore = false;

  constructor(services: Services, log: MessageLog, send: Send) {
    this.#services = services;
    this.#log = log;
    this.#send = send;
    const upcoming = (want: (seq: number) => boolean): void => {
      for (let i = 0; i < this.#seqs.length && want(this.#seqs.at(i)); ) i++;
    };
    this.#readAhead = new ReadAhead(services, log, upcoming, () => this.#run());
  }

  get length(): number {
    return this.#seqs.length;
  }

  /** `tag` is given back to `send`. */
  add(seq: number, tag: number): void {
    if (this.#seqs.length === 0) this.#services.turn.soon(this.#task);
    this.#seqs.push(seq);
    this.#tags.push(tag);
  }

  #run(): void {
    const { store, turn } = this.#services;
    // What a send adds, as in a cycle of full queues, waits for the next turn.
    for (let budget = Math.min(this.#seqs.length, SENDS_PER_TURN); budget > 0; budget--) {
      if (this.#services.isStopping) return;
      if (store.isCongested) {
        this.#waitForStore();
        return;
      }
      const seq = this.#seqs.at(0);
      const message = this.#log.peek(seq);
      if (message === undefined && (this.#log.stateOf(seq) & State.settled) === 0) {
        void this.#readAhead.fetch();
        return;
      }
      try {
        if (message) this.#send(seq, message, this.#tags.at(0));
      } catch (error) {
        this.#services.reportBug(error);
      }
      this.#seqs.shift();
      this.#tags.shift();
      this.#readAhead.noteTaken();
    }
    if (this.#seqs.length > 0) turn.nextTurn(this.#task);
  }

  #waitForStore(): void {
    if (this.#isWaitingForStore) return;
    this.#isWaitingForStore = true;
    this.#services.store.whenRelieved(() => {
      this.#isWaitingForStore = false;
      this.#services.turn.soon(this.#task);
    });
  }
}
