import { PUBLISH_WINDOW_BYTES } from "../protocols/native/wire/limits.ts";
import { Budget } from "./budget.ts";
import type { Call } from "./call.ts";
import type { Lane } from "./lane.ts";
import type { Link } from "./link.ts";
import type { Platform } from "./platform.ts";
import { Rooms } from "./rooms.ts";

const REQUEST_ID_MAX = 0x7fff_ffff;

/** Merges the lanes of a connection onto its link, with one write a tick, and holds them back when need be. */
export class Trunk {
  readonly budget: Budget;
  readonly rooms = new Rooms();
  /** Undefined while the connection is down. */
  link: Link | undefined;
  /** The broker has asked for no more publishes. */
  isBlocked = false;
  readonly #platform: Platform;
  readonly #due = new Set<Lane>();
  /** Longest waiting first. */
  readonly #stalled = new Set<Lane>();
  #isFlushScheduled = false;
  #publishBytesInFlight = 0;
  #lastRequestId = 0;

  constructor(platform: Platform, maxBufferedBytes: number) {
    this.#platform = platform;
    this.budget = new Budget(maxBufferedBytes);
  }

  nextRequestId(): number {
    this.#lastRequestId = (this.#lastRequestId % REQUEST_ID_MAX) + 1;
    return this.#lastRequestId;
  }

  flushSoon(lane: Lane): void {
    this.#due.add(lane);
    this.#scheduleFlush();
  }

  /** For a full batch, which has nothing to gain by waiting. */
  sendNow(lane: Lane): void {
    if (this.#stalled.has(lane)) return;
    this.#pump(lane);
    this.link?.flush();
  }

  /** Lanes that were held back try again. */
  resume(): void {
    if (this.#stalled.size > 0) this.#scheduleFlush();
  }

  /** Returns false if the call must wait. */
  offer(call: Call): boolean {
    if (this.link === undefined) return false;
    if (call.publishBytes > 0) {
      if (this.isBlocked || this.#publishBytesInFlight >= PUBLISH_WINDOW_BYTES) return false;
      this.#publishBytesInFlight += call.publishBytes;
    }
    for (const piece of call.pieces) this.link.add(piece);
    return true;
  }

  /** A call that was offered is answered, or never will be. */
  onLanded(call: Call): void {
    if (call.publishBytes === 0) return;
    this.#publishBytesInFlight -= call.publishBytes;
    this.resume();
  }

  #scheduleFlush(): void {
    if (this.#isFlushScheduled) return;
    this.#isFlushScheduled = true;
    this.#platform.afterTick(this.#flush);
  }

  readonly #flush = (): void => {
    this.#isFlushScheduled = false;
    for (const lane of this.#due) lane.seal();
    for (const lane of this.#stalled.size === 0 ? this.#due : new Set([...this.#stalled, ...this.#due]))
      this.#pump(lane);
    this.#due.clear();
    this.link?.flush();
  };

  /** A lane that sends anything goes to the back, so that a busy one cannot keep the window to itself. */
  #pump(lane: Lane): void {
    const before = this.#publishBytesInFlight;
    const isDone = lane.pump();
    if (isDone || this.#publishBytesInFlight !== before) this.#stalled.delete(lane);
    if (!isDone) this.#stalled.add(lane);
  }
}
