import type { Message } from "../message/message.ts";

/** What a log remembers about each message. Only `settled` and `delivered` outlive a restart. */
export const State = {
  ready: 0,
  settled: 1,
  transient: 2,
  /** It has been, or may have been, delivered before. */
  delivered: 4,
  /** With a consumer, or on its way to another queue. */
  out: 8,
  /** Scheduled, or waiting for a retry. */
  waiting: 16,
  /** It expired while it was out. */
  overdue: 32,
  /** Behind another message of its group. */
  behind: 64,
} as const;

/** What a queue must know to order a message. Stored apart from the message, so it can be read without it. */
export interface Marks {
  /** By its own time to live, not its queue's. Infinity if it has none. */
  readonly expiresMs: number;
  /** 0 if it is not scheduled. */
  readonly dueMs: number;
  readonly priority: number;
  /** A hash of its group's name, or 0. */
  readonly group: number;
  readonly bodyBytes: number;
}

/** How often a message has been returned, and when it may go out again (0: at once). */
export interface Attempts {
  /** Negative once the message is condemned: see queue/sentence.ts. */
  readonly count: number;
  readonly dueMs: number;
}

/** A run of sequence numbers that the log stores, and can drop, together. */
export interface Extent {
  readonly firstSeq: number;
  readonly endSeq: number;
  readonly bytes: number;
  readonly newestMs: number;
}

export interface LogOwner {
  readonly label: string;
  /** Asked again at checkpoints. Its values must depend only on the message and on settings that never change. */
  marksOf(message: Message): Marks | undefined;
  /** The message is damaged on disk. It has been settled; `state` is what it was before. */
  onLost(seq: number, state: number): void;
}

/** Calls `want` with sequence numbers in the order they will be needed, until it returns false. */
export type Upcoming = (want: (seq: number) => boolean) => void;

/** `count` is more than 1 only for neighbours that have neither marks nor attempts. */
export type ScanVisitor = (seq: number, count: number, marks: Marks | undefined) => void;

/** One queue's messages by sequence number, wherever they are. It has no opinion on the order of delivery. */
export interface MessageLog {
  readonly nextSeq: number;
  /** Messages that are not settled. */
  readonly liveCount: number;
  readonly extents: readonly Extent[];
  /** Returns the message's sequence number. It is journaled unless `state` or the log is transient. */
  append(message: Message, state: number): number;
  stateOf(seq: number): number;
  setState(seq: number, state: number): void;
  /** The first message at or after `seq` that is not settled, or `nextSeq`. */
  nextLive(seq: number): number;
  /** The message, if it is in memory. */
  peek(seq: number): Message | undefined;
  /** Brings the first of the upcoming messages into memory, and as many more as suit. Resolves to how many. */
  load(upcoming: Upcoming): Promise<number>;
  /** Visits the live messages of a range in order, without reading their bodies. */
  scan(fromSeq: number, endSeq: number, visit: ScanVisitor): Promise<void>;
  attemptsOf(seq: number): Attempts | undefined;
  recordAttempts(seq: number, attempts: Attempts): void;
  settle(seq: number): void;
  /** Settles everything below `endSeq` that is not out, and returns the sequence numbers that are. */
  purge(endSeq: number): number[];
  /** Forgets everything. Removing the definition is what makes that durable. */
  drop(): void;
}

/** A definition may own one log of each kind. */
export const LogKind = { messages: 0, keys: 1 } as const;

export interface LogOptions {
  /** The definition that the log belongs to, or undefined if it ends with the process. */
  readonly definitionId: number | undefined;
  readonly kind: number;
  readonly owner: LogOwner;
  readonly extentMaxBytes?: number | undefined;
}

/** Where a broker keeps things. Changes made in one synchronous run of code survive a crash together or not at all. */
export interface Store {
  /** The definitions found at start-up, oldest first. */
  takeDefinitions(): Map<number, string>;
  /** Stores a definition and returns its id. */
  define(definition: string): number;
  /** Replaces a definition, and leaves its logs as they are. */
  redefine(id: number, definition: string): void;
  /** Removes a definition and its logs. */
  undefine(id: number): void;
  openLog(options: LogOptions): MessageLog;
  /** Calls back, in order of asking, once every change so far is synced: at once if it already is. */
  whenSynced(callback: () => void): void;
  readonly hasUnsyncedDefinitions: boolean;
  /** Messages are arriving faster than they can be written. Whoever adds them should wait. */
  readonly isCongested: boolean;
  whenRelieved(callback: () => void): void;
}
