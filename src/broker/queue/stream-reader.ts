import { Field, integerOf, stringOf } from "../../message/field-value.ts";
import type { Message } from "../../message/message.ts";
import { type Arguments, parseInterval } from "../arguments.ts";
import type { Services } from "../services.ts";
import type { MessageLog } from "../store.ts";
import { Task } from "../turn.ts";
import type { Consumer } from "./consumer.ts";
import { ReadAhead } from "./read-ahead.ts";

const OFFSET = "x-stream-offset";
const SKIPS_PER_TURN = 8192;

export interface Stream {
  readonly log: MessageLog;
  /** Readers stop here, so none sees a message that a crash could take back. */
  readonly syncedEndSeq: number;
  readonly isPaused: boolean;
}

function readStart(args: Arguments, { log, syncedEndSeq }: Stream, nowMs: number): { seq: number; sinceMs: number } {
  const field = args.table.get(OFFSET) ?? Field.string("next");
  const text = stringOf(field) ?? "";
  const named = new Map([
    ["first", 0],
    ["last", syncedEndSeq - 1],
    ["next", log.nextSeq],
  ]);
  const offset = integerOf(field) ?? named.get(text);
  if (offset !== undefined) return { seq: Math.max(0, Math.min(offset, log.nextSeq)), sinceMs: 0 };

  const sinceMs = field.type === "timestamp" ? Number(field.value) * 1000 : nowMs - (parseInterval(text) ?? Number.NaN);
  if (Number.isNaN(sinceMs)) throw args.invalid(OFFSET, `{invalid_stream_offset_arg,{${field.type},${field.value}}}`);
  const seq = log.extents.find(({ newestMs }) => newestMs >= sinceMs)?.firstSeq;
  return seq === undefined ? { seq: log.nextSeq, sinceMs: 0 } : { seq, sinceMs };
}

function readFilter(args: Arguments): ((message: Message) => boolean) | undefined {
  const field = args.table.get("x-stream-filter");
  const matchesUnfiltered = args.boolean("x-stream-match-unfiltered");
  if (field === undefined) return undefined;
  const values = new Set((field.type === "array" ? field.value : [field]).map(stringOf));
  if (values.has(undefined)) throw args.invalid("x-stream-filter", '"expected a string or an array of strings"');
  return (message) => {
    const value = stringOf(message.header("x-stream-filter-value"));
    return value === undefined ? matchesUnfiltered : values.has(value);
  };
}

/** One consumer's position in a stream. */
export class StreamReader {
  readonly task = new Task(() => this.#read());
  readonly #services: Services;
  readonly #stream: Stream;
  readonly #consumer: Consumer;
  readonly #readAhead: ReadAhead;
  readonly #filter: ((message: Message) => boolean) | undefined;
  #seq: number;
  #sinceMs: number;

  constructor(services: Services, stream: Stream, consumer: Consumer, args: Arguments) {
    const start = readStart(args, stream, services.clock.nowMs());
    this.#services = services;
    this.#stream = stream;
    this.#consumer = consumer;
    this.#filter = readFilter(args);
    this.#seq = start.seq;
    this.#sinceMs = start.sinceMs;
    const upcoming = (want: (seq: number) => boolean): void => {
      for (let seq = this.#seq; seq < stream.syncedEndSeq && want(seq); ) seq++;
    };
    this.#readAhead = new ReadAhead(services, stream.log, upcoming, this.task.run);
  }

  #read(): void {
    const { log, syncedEndSeq, isPaused } = this.#stream;
    const consumer = this.#consumer;
    for (let skips = 0; skips < SKIPS_PER_TURN; ) {
      this.#seq = log.nextLive(this.#seq);
      if (this.#seq >= syncedEndSeq || isPaused || consumer.isCancelled || !consumer.checkRoom()) return;
      const message = log.peek(this.#seq);
      if (message === undefined) {
        void this.#readAhead.fetch();
        return;
      }
      const seq = this.#seq++;
      if (message.publishedMs >= this.#sinceMs) this.#sinceMs = 0;
      if (this.#sinceMs === 0 && this.#filter?.(message) !== false) {
        const numbered = this.#services.editor.edit(message, { headers: [[OFFSET, Field.long(seq)]] });
        consumer.deliveries.send(consumer, seq, false, numbered);
      } else skips++;
      this.#readAhead.noteTaken();
    }
    this.#services.turn.nextTurn(this.task);
  }
}
