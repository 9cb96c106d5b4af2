import { integerOf } from "../../../src/message/field-value.ts";
import type { Message } from "../../../src/message/message.ts";
import { originOf } from "../letters.ts";
import { type Handout, QueueModel, type Reader } from "./queue.ts";
import { type Entry, tagOf } from "./shelf.ts";

/** More than the store adds to a message. */
const RECORD_OVERHEAD_BYTES = 32;

interface Event extends Entry {
  readonly bytes: number;
  readonly arrivedMs: number;
}

function bytesOf(events: readonly Event[]): number {
  return events.reduce((sum, { bytes }) => sum + bytes, 0);
}

export class StreamModel extends QueueModel<Event> {
  /** An extent is measured with the messages that it has lost: to damage, or before a restart regrouped them. */
  #lostBytes = 0;
  #trimmedBytes = 0;

  override afterRestart(): void {
    this.#lostBytes += this.#trimmedBytes;
    this.#trimmedBytes = 0;
  }

  onAppend(seq: number, message: Message): void {
    const tag = tagOf(this.world.identify(message).id, originOf(message));
    const bytes = message.totalBytes + RECORD_OVERHEAD_BYTES;
    this.add({ seq, tag, isDurable: true, position: 0, bytes, arrivedMs: this.nowMs }, this.arrivalOf(message));
  }

  onSettle({ tag }: Event): void {
    this.fail(`lost ${tag}`);
  }

  override onDamage(event: Event): void {
    this.#lostBytes += event.bytes;
    super.onDamage(event);
  }

  override onPurge(removed: readonly Event[]): void {
    if (removed.length === 0) return;
    const { maxBytes = Infinity, maxAgeMs = Infinity } = this.spec;
    const totalBytes = bytesOf([...this.entries.values()]) + this.#lostBytes;
    const areOld = removed.every(({ arrivedMs }) => arrivedMs + maxAgeMs <= this.nowMs);
    this.check(areOld || totalBytes > maxBytes, `dropped ${removed.at(-1).tag} too soon`);
    this.check(removed.length < this.entries.size, "dropped its newest message");
    for (const event of removed) this.remove(event);
    this.#trimmedBytes += bytesOf(removed);
    this.world.report.note("stream trimmed", this.name);
  }

  onDeliver(reader: Reader, message: Message): Handout {
    const tag = tagOf(this.world.identify(message).id, originOf(message));
    const next = this.#nextFor(reader);
    this.check(!this.isPaused, `delivered ${tag} while paused`);
    this.check(next?.tag === tag, `gave a reader ${tag} instead of ${next?.tag}`);
    this.check(integerOf(message.header("x-stream-offset")) === next.seq, `changed the offset of ${tag}`);
    reader.nextOffset = next.seq + 1;
    // Readers see only what is synced.
    this.world.ledger.promise(next.position);
    this.world.report.note("stream read", `${this.name} ${tag}`);
    return { answer() {} };
  }

  checkAtRest(readyCount: number): void {
    this.check(readyCount === this.entries.size, `counts ${readyCount} messages, not ${this.entries.size}`);
    const isAnyWaiting = [...this.readers].some((reader) => reader.hasRoom && this.#nextFor(reader));
    this.check(this.isPaused || !isAnyWaiting, "keeps a reader waiting");
  }

  protected mayRefuse(): boolean {
    return false;
  }

  #nextFor({ nextOffset }: Reader): Event | undefined {
    for (const event of this.entries.values()) if (event.seq >= nextOffset) return event;
    return undefined;
  }
}
