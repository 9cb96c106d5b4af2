import { AmqpError, preconditionFailed } from "../../message/errors.ts";
import type { Message } from "../../message/message.ts";
import type { Arguments } from "../arguments.ts";
import { Outcome } from "../routing/target.ts";
import { Counter, count } from "../stats/traffic.ts";
import { State } from "../store.ts";
import type { Timer } from "../timers.ts";
import { Task } from "../turn.ts";
import type { Consumer } from "./consumer.ts";
import { outcomeOf } from "./holder.ts";
import { Queue, type QueueBirth } from "./queue.ts";
import { refuseForeign } from "./queue-settings.ts";
import { type Stream, StreamReader } from "./stream-reader.ts";

/** A queue that reading does not empty. A message's offset is its sequence number. */
export class StreamQueue extends Queue implements Stream {
  syncedEndSeq: number;
  readonly #readers = new Map<Consumer, StreamReader>();
  readonly #syncTask = new Task(() => this.#publishWhenSynced());
  readonly #ageTimer: Timer;
  #newestExtentSeq = -1;

  constructor(birth: QueueBirth) {
    super(birth);
    this.syncedEndSeq = this.log.nextSeq;
    this.#ageTimer = birth.vhost.services.timers.create(() => this.#applyRetention());
  }

  get readyCount(): number {
    return this.log.liveCount;
  }

  get isEmpty(): boolean {
    return this.log.liveCount === 0;
  }

  async restore(): Promise<void> {
    this.#applyRetention();
  }

  hasRoomFor(): boolean {
    return true;
  }

  accept(message: Message): number {
    if (this.isDeleted) return Outcome.unrouted;
    count(this.traffic, Counter.publish);
    this.log.append(message, State.ready);
    this.vhost.services.turn.soon(this.#syncTask);
    return outcomeOf(State.ready);
  }

  readmit(message: Message): boolean {
    return this.accept(message) !== Outcome.unrouted;
  }

  remove(): never {
    throw new AmqpError("NOT_IMPLEMENTED", `single messages cannot be removed from stream ${this.label}`);
  }

  get(): never {
    throw new AmqpError("NOT_IMPLEMENTED", `basic.get not supported by stream queues ${this.label}`);
  }

  purge(): never {
    throw new AmqpError("NOT_IMPLEMENTED", `queue.purge not supported by stream queues ${this.label}`);
  }

  resume(consumer: Consumer, now: boolean): void {
    const { task } = this.#readers.get(consumer) as StreamReader;
    consumer.isParked = false;
    if (now) task.run();
    else this.vhost.services.turn.soon(task);
  }

  // Any answer from a reader only makes room for the next message.
  ack(): void {}
  reject(): void {}
  requeue(): void {}
  touch(): void {}

  protected applySettings(): void {
    this.#applyRetention();
  }

  protected wake(): void {
    for (const [consumer, reader] of this.#readers) if (!consumer.isParked) this.vhost.services.turn.soon(reader.task);
  }

  protected attach(consumer: Consumer, args: Arguments): void {
    if (consumer.autoAck) {
      throw new AmqpError("NOT_IMPLEMENTED", `automatic acknowledgement not supported by stream ${this.label}`);
    }
    if (consumer.prefetch === 0)
      throw preconditionFailed(`consumer prefetch count is not set for stream ${this.label}`);
    refuseForeign(args, "stream", ["x-priority"]);
    this.#readers.set(consumer, new StreamReader(this.vhost.services, this, consumer, args));
    this.resume(consumer, false);
  }

  protected detach(consumer: Consumer): void {
    this.#readers.delete(consumer);
  }

  protected dropMessages(): void {
    this.#ageTimer.cancel();
    this.log.drop();
  }

  #publishWhenSynced(): void {
    const endSeq = this.log.nextSeq;
    if (this.log.extents.at(-1)?.firstSeq !== this.#newestExtentSeq) this.#applyRetention();
    this.vhost.services.store.whenSynced(() => {
      this.syncedEndSeq = endSeq;
      this.wake();
    });
  }

  /** As in RabbitMQ, whole extents go, and the newest always stays. */
  #applyRetention(): void {
    const { maxAgeMs, maxLengthBytes } = this.settings;
    const extents = this.log.extents;
    this.#newestExtentSeq = extents.at(-1)?.firstSeq ?? -1;
    if (maxAgeMs === Infinity && maxLengthBytes === Infinity) return;
    const nowMs = this.vhost.services.clock.nowMs();
    let bytes = extents.reduce((sum, extent) => sum + extent.bytes, 0);
    let keptFromSeq = 0;
    for (const extent of extents.slice(0, -1)) {
      if (bytes <= maxLengthBytes && extent.newestMs + maxAgeMs > nowMs) {
        this.#ageTimer.set(extent.newestMs + maxAgeMs);
        break;
      }
      bytes -= extent.bytes;
      keptFromSeq = extent.endSeq;
    }
    this.log.purge(keptFromSeq);
  }
}
