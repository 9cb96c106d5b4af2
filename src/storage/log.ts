import {
  type Attempts,
  type LogOwner,
  type MessageLog,
  type ScanVisitor,
  State,
  type Upcoming,
} from "../broker/store.ts";
import type { Message } from "../message/message.ts";
import type { Chunk } from "./chunk-files.ts";
import type { WrittenChunk } from "./chunk-writer.ts";
import type { Gatherer } from "./journal.ts";
import type { RecordWriter } from "./journal-records.ts";
import type { LogContext } from "./log-context.ts";
import { LogLoader } from "./log-loader.ts";
import { recordBytesOf } from "./message-record.ts";
import { Segment } from "./segment.ts";
import { SegmentList } from "./segment-list.ts";

const SEGMENT_MAX_BYTES = 2 * 1024 * 1024;
const REUSED_SEGMENT_MAX_SLOTS = 64;
const DEEP_BACKLOG_SEGMENTS = 16;

/** One queue's messages. The newest segments are resident; a checkpoint turns them into stored ones. */
export class Log implements MessageLog, Gatherer {
  readonly id: number;
  readonly segments = new SegmentList();
  /** Undefined for a recovered log until its queue is restored. */
  owner: LogOwner | undefined;
  segmentMaxBytes = SEGMENT_MAX_BYTES;
  nextSeq = 0;
  liveCount = 0;
  readonly #context: LogContext;
  #loader: LogLoader | undefined;
  /** The segment being appended to. */
  #tail: Segment | undefined;
  /** An emptied tail, kept because a queue whose consumers keep up empties after every message. */
  #spare: Segment | undefined;
  // Neighbouring settles share one journal record.
  #settledFromSeq = 0;
  #settledEndSeq = 0;

  constructor(id: number, context: LogContext) {
    this.id = id;
    this.#context = context;
  }

  get isDurable(): boolean {
    return this.id > 0;
  }

  get extents(): readonly Segment[] {
    return this.segments.items;
  }

  append(message: Message, state: number): number {
    const context = this.#context;
    const seq = this.nextSeq;
    const isJournaled = (state & State.transient) === 0 && this.id > 0;
    this.#push(message, isJournaled ? state : state | State.transient);
    if (isJournaled && state & State.out) context.journal.publishDelivered(this, seq, message);
    else if (isJournaled) context.journal.change().publish(this.id, seq, message);
    if (context.memory.bytes > context.budgets.memoryBytes) context.requestCheckpoint();
    return seq;
  }

  stateOf(seq: number): number {
    const segment = this.segments.find(seq);
    return segment === undefined ? State.settled : segment.stateOf(seq);
  }

  setState(seq: number, state: number): void {
    const segment = this.segments.find(seq) as Segment;
    segment.setState(seq, state);
    if (segment.chunk !== undefined && state & State.delivered) this.#noteChanged(segment);
  }

  nextLive(fromSeq: number): number {
    if (this.stateOf(fromSeq) !== State.settled) return fromSeq;
    const segments = this.segments.items;
    for (let index = this.segments.indexFrom(fromSeq); index < segments.length; index++) {
      const segment = segments[index] as Segment;
      for (let seq = Math.max(fromSeq, segment.firstSeq); seq < segment.endSeq; seq++) {
        if (segment.stateOf(seq) !== State.settled) return seq;
      }
    }
    return this.nextSeq;
  }

  peek(seq: number): Message | undefined {
    const segment = this.segments.find(seq);
    if (segment === undefined) return undefined;
    return segment.chunk === undefined ? segment.messages[seq - segment.firstSeq] : this.#loader?.loaded.get(seq);
  }

  load(upcoming: Upcoming): Promise<number> {
    return this.loader.load(upcoming);
  }

  scan(fromSeq: number, endSeq: number, visit: ScanVisitor): Promise<void> {
    return this.liveCount === 0 ? Promise.resolve() : this.loader.scan(fromSeq, Math.min(endSeq, this.nextSeq), visit);
  }

  get loader(): LogLoader {
    this.#loader ??= new LogLoader(this, this.#context);
    return this.#loader;
  }

  attemptsOf(seq: number): Attempts | undefined {
    return this.segments.find(seq)?.attempts?.get(seq);
  }

  recordAttempts(seq: number, attempts: Attempts): void {
    if ((this.stateOf(seq) & State.transient) === 0) this.#context.journal.change().attempts(this.id, seq, attempts);
    this.applyAttempts(seq, attempts);
  }

  settle(seq: number): void {
    const segment = this.segments.find(seq);
    const state = segment === undefined ? State.settled : segment.stateOf(seq);
    if (segment === undefined || state === State.settled) return;
    if ((state & State.transient) === 0) this.#journalSettle(seq);
    this.#clearSlot(segment, seq);
    if (segment.liveCount > 0) return;
    this.segments.remove(segment);
    this.#retire(segment);
  }

  purge(endSeq: number): number[] {
    const liveBefore = this.liveCount;
    const end = Math.min(endSeq, this.nextSeq);
    const out = this.applySettle(0, end);
    if (!this.isDurable || this.liveCount === liveBefore) return out;
    let fromSeq = 0;
    for (const stop of [...out, end]) {
      if (stop > fromSeq) this.#context.journal.settle(this.id, fromSeq, stop);
      fromSeq = stop + 1;
    }
    return out;
  }

  drop(): void {
    for (const segment of this.segments.items) this.#retire(segment);
    this.segments.replace(0, this.segments.items.length, []);
    this.#loader?.loaded.clear();
    this.#context.grownLogs.delete(this);
    this.#context.logs.delete(this.id);
  }

  flushInto(records: RecordWriter): void {
    records.settle(this.id, this.#settledFromSeq, this.#settledEndSeq);
    this.#settledEndSeq = 0;
  }

  /** Takes in a segment from the catalog. */
  adopt(segment: Segment): void {
    this.segments.items.push(segment);
    this.liveCount += segment.liveCount;
    this.#context.files.attach(segment, segment.chunk as Chunk);
    this.#context.files.noteShrunk((segment.chunk as Chunk).file);
  }

  /** Replays a publish. Messages that are not in the journal leave gaps before it. */
  applyPublish(seq: number, message: Message): void {
    if (seq < this.nextSeq) throw new Error(`the journal repeats message ${seq} of log ${this.id}`);
    if (seq - (this.#tail?.firstSeq ?? 0) >= this.#context.budgets.segmentSlots) this.seal();
    for (const tail = this.#tail; tail && tail.endSeq < seq; this.#context.memory.holdSlot()) {
      tail.push(undefined, State.settled);
    }
    this.nextSeq = seq;
    this.#push(message, State.ready);
  }

  /** Keeps numbers below this one from being used again. */
  skipTo(seq: number): void {
    if (seq <= this.nextSeq) return;
    this.seal();
    this.nextSeq = seq;
    this.#context.grownLogs.add(this);
  }

  /** Settles a range without journaling it, but for messages that are out, which it returns. */
  applySettle(fromSeq: number, endSeq: number): number[] {
    const out: number[] = [];
    const kept: Segment[] = [];
    const segments = this.segments.items;
    const first = this.segments.indexFrom(fromSeq);
    let index = first;
    for (let segment = segments[index]; segment && segment.firstSeq < endSeq; segment = segments[++index]) {
      const isWhole = segment.firstSeq >= fromSeq && segment.endSeq <= endSeq && !segment.hasAny(State.out);
      for (let seq = Math.max(fromSeq, segment.firstSeq); !isWhole && seq < Math.min(endSeq, segment.endSeq); seq++) {
        const state = segment.stateOf(seq);
        if (state & State.out) out.push(seq);
        else if (state !== State.settled) this.#clearSlot(segment, seq);
      }
      if (isWhole || segment.liveCount === 0) this.#retire(segment);
      else kept.push(segment);
    }
    if (kept.length < index - first) this.segments.replace(first, index - first, kept);
    return out;
  }

  applyAttempts(seq: number, attempts: Attempts): void {
    const segment = this.segments.find(seq);
    if (segment === undefined || segment.stateOf(seq) === State.settled) return;
    segment.attempts = (segment.attempts ?? new Map<number, Attempts>()).set(seq, attempts);
    if (segment.chunk !== undefined) this.#noteChanged(segment);
  }

  /** After a crash, any message may have been delivered. */
  flagAllDelivered(): void {
    for (const segment of this.segments.items) {
      if (segment.flagAll(State.delivered) && segment.chunk) this.#noteChanged(segment);
    }
  }

  /** Later messages go in a new segment. */
  seal(): void {
    this.#tail = undefined;
    this.#spare = undefined;
  }

  /** Swaps the segments in a range for one whose messages have been written to a chunk. */
  replaceWithChunk(fromSeq: number, endSeq: number, { chunk, recordBytes, newestMs }: WrittenChunk): void {
    const stored = new Segment(this.id, chunk.firstSeq);
    stored.chunk = chunk;
    stored.newestMs = newestMs;
    // Taken now rather than when it was written, since consumers have gone on meanwhile.
    while (stored.slotCount < chunk.slotCount) stored.pushRun(this.stateOf(stored.endSeq), 1);

    const first = this.segments.indexFrom(fromSeq);
    let count = 0;
    for (let old = this.extents[first]; old && old.firstSeq < endSeq; old = this.extents[first + ++count]) {
      if (old.attempts?.size) stored.attempts = new Map([...(stored.attempts ?? []), ...old.attempts]);
      if (old.chunk) old.chunk.file.mayBeHollowed = false;
      // Not all that was written, or a stream that has been trimmed since would count as larger than it is.
      stored.bytes = Math.min(recordBytes, stored.bytes + old.bytes);
      this.#retire(old);
    }
    this.segments.replace(first, count, stored.liveCount > 0 ? [stored] : []);
    if (stored.liveCount === 0) return;
    this.liveCount += stored.liveCount;
    this.#context.files.attach(stored, chunk);
    this.#noteChanged(stored);
  }

  #push(message: Message, state: number): void {
    const { memory, budgets } = this.#context;
    let tail = this.#tail;
    if (tail === undefined || tail.slotCount >= budgets.segmentSlots || tail.bytes > this.segmentMaxBytes) {
      tail = this.#startSegment();
    }
    tail.push(message, state);
    tail.bytes += recordBytesOf(message);
    tail.newestMs = message.publishedMs;
    memory.hold(message);
    memory.holdSlot();
    this.nextSeq++;
    this.liveCount++;
  }

  #startSegment(): Segment {
    // A spare is dropped at each checkpoint, so a log that has one is known to have grown.
    if (this.#spare === undefined) this.#context.grownLogs.add(this);
    const isDeep = this.liveCount >= DEEP_BACKLOG_SEGMENTS * this.#context.budgets.segmentSlots;
    if (isDeep && this.#tail) this.#context.memory.surcharge(this.#tail);
    const segment = this.#spare ?? new Segment(this.id, 0);
    segment.firstSeq = this.nextSeq;
    segment.slotCount = 0;
    segment.bytes = 0;
    this.#spare = undefined;
    this.#tail = segment;
    this.segments.items.push(segment);
    return segment;
  }

  #journalSettle(seq: number): void {
    if (this.#settledEndSeq === 0) this.#context.journal.gather(this);
    else if (seq === this.#settledEndSeq) {
      this.#settledEndSeq++;
      return;
    } else this.#context.journal.settle(this.id, this.#settledFromSeq, this.#settledEndSeq);
    this.#settledFromSeq = seq;
    this.#settledEndSeq = seq + 1;
  }

  #clearSlot(segment: Segment, seq: number): void {
    segment.setState(seq, State.settled);
    segment.liveCount--;
    segment.attempts?.delete(seq);
    this.liveCount--;
    if (segment.chunk === undefined) {
      const slot = seq - segment.firstSeq;
      this.#context.memory.release(segment.messages[slot] as Message);
      segment.messages[slot] = undefined;
    } else {
      this.#loader?.loaded.delete(seq);
      this.#noteChanged(segment);
    }
  }

  /** Gives back what a segment holds. The caller takes it off the list. */
  #retire(segment: Segment): void {
    const { memory, files, draft } = this.#context;
    const wasEmpty = segment.liveCount === 0;
    this.liveCount -= segment.liveCount;
    segment.liveCount = 0;
    if (segment.chunk !== undefined) {
      files.detach(segment, segment.chunk);
      draft.noteRemoved(segment);
      this.#context.requestUpkeep();
      return;
    }
    memory.releaseSlots(segment);
    if (!wasEmpty) for (const message of segment.messages.splice(0)) if (message) memory.release(message);
    if (segment !== this.#tail) return;
    this.#tail = undefined;
    if (wasEmpty && segment.messages.length <= REUSED_SEGMENT_MAX_SLOTS) this.#spare = segment;
  }

  #noteChanged(segment: Segment): void {
    const { draft, files } = this.#context;
    if (!draft.noteChanged(segment) || segment.chunk === undefined) return;
    files.noteShrunk(segment.chunk.file);
    this.#context.requestUpkeep();
  }
}
