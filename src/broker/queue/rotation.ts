import type { Consumer } from "./consumer.ts";

/** Chooses the consumer for each message of a queue. */
export interface Rotation {
  add(consumer: Consumer): void;
  remove(consumer: Consumer): void;
  /** A parked consumer may have room again. */
  resume(consumer: Consumer): void;
  /** The consumer whose turn it is, if any has room. */
  peek(): Consumer | undefined;
  /** The consumer that `peek` returned has been given a message. */
  advance(consumer: Consumer): void;
}

interface Level {
  readonly priority: number;
  members: number;
  /** A ring of the members that are not parked. */
  first: Consumer | undefined;
}

/** The highest priority first, and equals in turn. Full consumers leave the ring, so they cost nothing to pass over. */
export class RoundRobin implements Rotation {
  /** Highest first. */
  readonly #levels: Level[] = [];

  add(consumer: Consumer): void {
    if (!this.#levels.some(({ priority }) => priority === consumer.priority)) {
      this.#levels.push({ priority: consumer.priority, members: 0, first: undefined });
      this.#levels.sort((a, b) => b.priority - a.priority);
    }
    this.#levelOf(consumer).members++;
    this.resume(consumer);
  }

  remove(consumer: Consumer): void {
    const level = this.#levelOf(consumer);
    if (!consumer.isParked) unlink(level, consumer);
    if (--level.members === 0) this.#levels.splice(this.#levels.indexOf(level), 1);
  }

  resume(consumer: Consumer): void {
    const level = this.#levelOf(consumer);
    const first = level.first ?? consumer;
    consumer.isParked = false;
    consumer.previous = first.previous;
    consumer.next = first;
    first.previous.next = consumer;
    first.previous = consumer;
    level.first = first;
  }

  peek(): Consumer | undefined {
    const levels = this.#levels;
    for (let i = 0; i < levels.length; i++) {
      const level = levels[i] as Level;
      for (let consumer = level.first; consumer !== undefined; consumer = level.first) {
        if (consumer.checkRoom()) return consumer;
        unlink(level, consumer);
      }
    }
    return undefined;
  }

  advance(consumer: Consumer): void {
    if (consumer.next !== consumer) this.#levelOf(consumer).first = consumer.next;
  }

  #levelOf({ priority }: Consumer): Level {
    let index = 0;
    while ((this.#levels[index] as Level).priority !== priority) index++;
    return this.#levels[index] as Level;
  }
}

function unlink(level: Level, consumer: Consumer): void {
  if (level.first === consumer) level.first = consumer.next === consumer ? undefined : consumer.next;
  consumer.previous.next = consumer.next;
  consumer.next.previous = consumer.previous;
  consumer.previous = consumer;
  consumer.next = consumer;
}
