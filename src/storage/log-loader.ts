import { type LogOwner, type Marks, type ScanVisitor, State, type Upcoming } from "../broker/store.ts";
import type { Message } from "../message/message.ts";
import type { Chunk } from "./chunk-files.ts";
import { getMarks, hasMarks } from "./chunk-format.ts";
import { LoadedMessages } from "./loaded-messages.ts";
import type { Log } from "./log.ts";
import type { LogContext } from "./log-context.ts";
import { MESSAGE_OVERHEAD_BYTES } from "./memory-account.ts";
import type { Segment } from "./segment.ts";

const LOOKAHEAD_MAX_MESSAGES = 8192;
const SCAN_AHEAD_SEGMENTS = 8;

type MarksOf = (seq: number) => Marks | undefined;

/** Reads a log's stored messages and marks back, and deals with those that turn out to be damaged. */
export class LogLoader {
  readonly loaded = new LoadedMessages();
  readonly #log: Log;
  readonly #context: LogContext;

  constructor(log: Log, context: LogContext) {
    this.#log = log;
    this.#context = context;
  }

  async load(upcoming: Upcoming): Promise<number> {
    const cache = this.#context.cache;
    const wanted = [...this.#choose(upcoming, cache.begin())];
    const results = await Promise.all(wanted.map(([chunk, seqs]) => this.read(chunk, seqs)));
    // Many times faster than `flatMap`.
    const seqs = ([] as number[]).concat(...wanted.map(([, ofChunk]) => ofChunk));
    let bytes = 0;
    for (const messages of results) {
      for (const message of messages) bytes += (message?.totalBytes ?? 0) + MESSAGE_OVERHEAD_BYTES;
    }
    cache.end(this.loaded, seqs, bytes);
    let position = 0;
    for (const messages of results) {
      for (const message of messages) {
        const seq = seqs[position++] as number;
        if (message && this.#log.stateOf(seq) !== State.settled) this.loaded.set(seq, message);
      }
    }
    return seqs.length;
  }

  /** Where it resolves to undefined, the message was damaged, and has been reported and settled. */
  async read(chunk: Chunk, seqs: readonly number[]): Promise<(Message | undefined)[]> {
    const messages = await this.#context.reader.readMessages(chunk, seqs);
    const damaged = seqs.filter((seq, index) => !messages[index] && this.#log.stateOf(seq) !== State.settled);
    if (damaged.length > 0) await this.#giveUp(chunk, damaged);
    return messages;
  }

  async scan(fromSeq: number, endSeq: number, visit: ScanVisitor): Promise<void> {
    const log = this.#log;
    const reads = new Map<Segment, Promise<MarksOf>>();
    for (let seq = log.nextLive(fromSeq); seq < endSeq; seq = log.nextLive(seq)) {
      const segment = log.segments.find(seq) as Segment;
      const end = Math.min(endSeq, segment.endSeq);
      const { chunk } = segment;
      if (chunk && !hasMarks(chunk) && segment.commonState !== undefined && !segment.attempts) {
        visit(seq, end - seq, undefined);
        seq = end;
        continue;
      }
      if (chunk && hasMarks(chunk)) this.#readMarksAhead(seq, endSeq, reads);
      const marksOf = reads.has(segment)
        ? await (reads.get(segment) as Promise<MarksOf>)
        : this.#residentMarks(segment);
      reads.delete(segment);
      for (; seq < end; seq++) if (log.stateOf(seq) !== State.settled) visit(seq, 1, marksOf(seq));
    }
  }

  get #owner(): LogOwner {
    return this.#log.owner as LogOwner;
  }

  #choose(upcoming: Upcoming, windowBytes: number): Map<Chunk, number[]> {
    const wanted = new Map<Chunk, number[]>();
    let bytes = 0;
    let looked = 0;
    let lastChunk: Chunk | undefined;
    let seqs: number[] = [];
    upcoming((seq) => {
      const segment = this.#log.segments.find(seq);
      if (segment?.chunk && segment.stateOf(seq) !== State.settled && !this.loaded.get(seq)) {
        if (segment.chunk !== lastChunk) {
          lastChunk = segment.chunk;
          seqs = wanted.get(lastChunk) ?? [];
          wanted.set(lastChunk, seqs);
        }
        seqs.push(seq);
        bytes += segment.bytes / segment.chunk.messageCount + MESSAGE_OVERHEAD_BYTES;
      }
      return bytes < windowBytes && ++looked < LOOKAHEAD_MAX_MESSAGES;
    });
    return wanted;
  }

  #readMarksAhead(fromSeq: number, endSeq: number, reads: Map<Segment, Promise<MarksOf>>): void {
    const first = this.#log.segments.indexFrom(fromSeq);
    for (const segment of this.#log.extents.slice(first, first + SCAN_AHEAD_SEGMENTS)) {
      const { chunk } = segment;
      if (segment.firstSeq >= endSeq || !chunk || !hasMarks(chunk) || reads.has(segment)) continue;
      const read = this.#storedMarks(segment, chunk);
      // Its failure is reported if the scan gets that far.
      read.catch(() => {});
      reads.set(segment, read);
    }
  }

  #residentMarks({ messages, firstSeq }: Segment): MarksOf {
    return (seq) => {
      const message = messages[seq - firstSeq];
      return message && this.#owner.marksOf(message);
    };
  }

  async #storedMarks(segment: Segment, chunk: Chunk): Promise<MarksOf> {
    // Held across both reads, in case a compaction takes the segment away in between.
    chunk.file.readers++;
    try {
      const view = await this.#context.reader.readMarks(chunk);
      if (view) return (seq) => getMarks(view, seq - chunk.firstSeq);
      this.#context.logger.warn(this.#describe(chunk), "corrupt chunk index: rebuilding it from the messages");
      const seqs = segment.liveSeqs();
      const messages = seqs.length > 0 ? await this.#context.reader.readMessages(chunk, seqs) : [];
      const marks = new Map(seqs.map((seq, index) => [seq, messages[index] && this.#owner.marksOf(messages[index])]));
      return (seq) => marks.get(seq);
    } finally {
      chunk.file.readers--;
    }
  }

  async #giveUp(chunk: Chunk, seqs: readonly number[]): Promise<void> {
    const { chunks, logger } = this.#context;
    const { file } = chunk;
    if (!file.isSetAside) {
      file.isSetAside = true;
      file.readers++;
      await chunks
        .setAside(file.id)
        .catch((error) => logger.error({ err: error }, "cannot keep a copy of a damaged file"));
      file.readers--;
    }
    for (const seq of seqs) {
      const state = this.#log.stateOf(seq);
      if (state === State.settled) continue;
      logger.error({ ...this.#describe(chunk), seq }, "corrupt message set aside: it will not be delivered");
      this.#log.settle(seq);
      this.#owner.onLost(seq, state);
    }
  }

  #describe({ file }: Chunk): Record<string, string> {
    return { queue: this.#owner.label, file: this.#context.chunks.nameOf(file.id) };
  }
}
