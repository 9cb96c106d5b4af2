import { type ByteString, toByteString, toText } from "../../message/block.ts";
import type { Message } from "../../message/message.ts";
import { Trait } from "../../message/properties.ts";
import { NumberDeque } from "../collections/number-deque.ts";
import { Outcome } from "../routing/target.ts";
import { Counter, count } from "../stats/traffic.ts";
import type { MessageLog } from "../store.ts";
import type { Timer } from "../timers.ts";
import { DEATH_REASONS, type DeathReason, DeathRecorder } from "./death-history.ts";
import { Outbox } from "./outbox.ts";
import type { Queue } from "./queue.ts";
import type { DeadLetterSettings } from "./queue-settings.ts";

// Held messages are all tried again in order, so the wait grows with their number.
const RETRY_MIN_MS = 1000;
const RETRY_MAX_MS = 180_000;
const RETRY_MS_PER_MESSAGE = 0.1;

/** Moves a queue's dead messages to its dead-letter exchange. The publish and the settle share a journal batch. */
export class DeadLetters {
  /** If the queue loses its dead-letter exchange, those on their way keep the last one. */
  settings: DeadLetterSettings;
  readonly #queue: Queue;
  readonly #queueName: ByteString;
  readonly #recorder: DeathRecorder;
  readonly #outbox: Outbox;
  /** Pairs of a sequence number and a reason, which no target would take. */
  readonly #held = new NumberDeque();
  readonly #retryTimer: Timer;
  #hasWarned = false;

  constructor(queue: Queue, log: MessageLog, settings: DeadLetterSettings) {
    const services = queue.vhost.services;
    this.#queue = queue;
    this.#queueName = toByteString(queue.name);
    this.#recorder = new DeathRecorder(this.#queueName);
    this.settings = settings;
    this.#outbox = new Outbox(services, log, (seq, message, reason) => {
      if (this.#publish(message, DEATH_REASONS[reason] as DeathReason) || !this.settings.atLeastOnce) queue.ack(seq);
      else this.#hold(seq, reason);
    });
    this.#retryTimer = services.timers.create(() => {
      while (this.#held.length > 0) this.#outbox.add(this.#held.shift(), this.#held.shift());
    });
  }

  /** Messages that wait for a target, and so count toward the queue's length. */
  get heldCount(): number {
    return this.settings.atLeastOnce ? this.#held.length / 2 + this.#outbox.length : 0;
  }

  /** The message must be out. */
  add(seq: number, reason: DeathReason): void {
    count(this.#queue.traffic, Counter.dead_letter);
    count(this.#queue.vhost.traffic, Counter.dead_letter);
    this.#outbox.add(seq, DEATH_REASONS.indexOf(reason));
  }

  destroy(): void {
    this.#retryTimer.cancel();
  }

  /** Returns false if there was nowhere for it to go. */
  #publish(message: Message, reason: DeathReason): boolean {
    const { services, postman, queues } = this.#queue.vhost;
    const { exchange, routingKey, atLeastOnce } = this.settings;
    const nowMs = services.clock.nowMs();
    const { headers, cycleQueues } = this.#recorder.record(message, reason, nowMs);
    const lost = Trait.expires | (routingKey === undefined ? 0 : Trait.copied);
    const gained = Trait.deadLettered | (this.#queue.settings.type === "quorum" ? Trait.persistent : 0);
    const copy = services.editor.edit(message, {
      address: [exchange, routingKey ?? message.routingKey],
      headers,
      dropExpiration: true,
      traits: (message.traits & ~lost) | gained,
      publishedMs: nowMs,
    });

    const route = postman.routeOf(copy);
    const targets = route ? postman.targetsOf(route, copy) : [];
    const visited = cycleQueues
      .map((name) => (name === this.#queueName ? this.#queue : queues.get(toText(name))))
      .filter((queue) => queue !== undefined);
    const open = targets.filter((target) => !visited.includes(target as Queue));
    // Asked first, or each retry would give another copy to the targets that do have room.
    if (atLeastOnce && !open.every((target) => target.hasRoomFor(copy))) return false;
    const outcome = postman.deliver(open, copy, visited);
    const isCycle = targets.length > 0 && open.length === 0;
    return isCycle || (outcome & (Outcome.routed | Outcome.refused)) === Outcome.routed;
  }

  #hold(seq: number, reason: number): void {
    if (this.#held.length === 0) {
      const { clock, logger } = this.#queue.vhost.services;
      const waitMs = Math.min(RETRY_MAX_MS, Math.max(RETRY_MIN_MS, this.heldCount * RETRY_MS_PER_MESSAGE));
      this.#retryTimer.set(clock.nowMs() + waitMs);
      if (!this.#hasWarned) logger.warn({ queue: this.#queue.label }, "holding dead letters until a target takes them");
      this.#hasWarned = true;
    }
    this.#held.push(seq);
    this.#held.push(reason);
  }
}
