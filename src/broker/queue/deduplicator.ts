import { createHash } from "node:crypto";
import { Arena, writeByteString } from "../../message/block.ts";
import { identityOf, integerOf, stringOf } from "../../message/field-value.ts";
import { Message } from "../../message/message.ts";
import { type Arguments, DURATION_MAX_MS } from "../arguments.ts";
import { KeyWindow } from "../collections/key-window.ts";
import { NumberDeque } from "../collections/number-deque.ts";
import { Outcome } from "../routing/target.ts";
import type { Services } from "../services.ts";
import { LogKind, type MessageLog, State } from "../store.ts";
import type { Holder } from "./holder.ts";

const KEY_HEADER = "x-deduplication-header";
const DEFAULT_CACHE_SIZE = 1_000_000;
const CACHE_SIZE_MAX = 50_000_000;
const KEY_MAX_BYTES = 64; // Longer keys are kept as a digest, so the cache's memory depends on its size alone.

// A key is stored as a message with no address or properties, whose time is when the key is forgotten.
const EMPTY_ADDRESS_BYTES = 2;
const EMPTY_HEAD_BYTES = 4;

export interface DeduplicationSettings {
  readonly cacheSize: number;
  readonly ttlMs: number;
}

export function readDeduplication(args: Arguments, isImplied: boolean): DeduplicationSettings | undefined {
  // RabbitMQ's plugin takes numbers in strings too.
  const positive = (name: string, max: number): number | undefined => {
    const value = Number(stringOf(args.table.get(name)));
    return Number.isInteger(value) && value > 0 && value <= max ? value : args.integer(name, 1, max);
  };
  if (!args.boolean("x-message-deduplication") && !isImplied) return undefined;
  return {
    cacheSize: positive("x-cache-size", CACHE_SIZE_MAX) ?? DEFAULT_CACHE_SIZE,
    ttlMs: positive("x-cache-ttl", DURATION_MAX_MS) ?? Infinity,
  };
}

function keyOf(message: Message): string | undefined {
  const header = message.header(KEY_HEADER);
  if (header === undefined || header.type === "void") return undefined;
  const key = header.type === "longstr" ? header.value : `\0${identityOf(header)}`;
  return key.length > KEY_MAX_BYTES ? createHash("sha256").update(key, "latin1").digest("binary") : key;
}

/** Drops messages whose key it has seen. Keys go in a log of their own, in the same batch as their message. */
export class Deduplicator {
  readonly #services: Services;
  readonly #settings: DeduplicationSettings;
  readonly #log: MessageLog;
  readonly #arena = new Arena();
  /** A key's number is its sequence number in the log. */
  readonly #keys = new KeyWindow();
  /** When each is forgotten. */
  readonly #untilMs = new NumberDeque();

  constructor(services: Services, { label, definitionId }: Holder, settings: DeduplicationSettings) {
    this.#services = services;
    this.#settings = settings;
    const owner = { label: `the deduplication keys of ${label}`, marksOf: () => undefined, onLost() {} };
    this.#log = services.store.openLog({ definitionId, kind: LogKind.keys, owner });
    this.#keys.first = this.#log.nextLive(0);
  }

  async restore(): Promise<void> {
    const log = this.#log;
    for (let seq = log.nextLive(0); seq < log.nextSeq; seq = log.nextLive(seq + 1)) {
      while (log.peek(seq) === undefined && (log.stateOf(seq) & State.settled) === 0) {
        await log.load((want) => {
          for (let next = seq; next < log.nextSeq && want(next); ) next++;
        });
      }
      const stored = log.peek(seq);
      if (stored === undefined) continue;
      const key = stored.block.bytes.toString("latin1", stored.bodyAt, stored.bodyAt + stored.bodyBytes);
      this.#remember(key, seq, stored.publishedMs);
    }
  }

  /** Passes the message on unless it is a duplicate, and returns the `Outcome`. */
  filter(message: Message, pass: (message: Message) => number): number {
    const key = keyOf(message);
    if (key === undefined) return pass(message);
    const nowMs = this.#services.clock.nowMs();
    const index = this.#keys.indexOf(key);
    // The original may still be on its way to the disk.
    if (index >= 0 && this.#untilMs.at(index) > nowMs) {
      return Outcome.routed | Outcome.mustSync;
    }
    const outcome = pass(message);
    if ((outcome & (Outcome.routed | Outcome.refused)) !== Outcome.routed) return outcome;

    const ownTtlMs = integerOf(message.header("x-cache-ttl")) ?? 0;
    const untilMs = nowMs + (ownTtlMs > 0 ? ownTtlMs : this.#settings.ttlMs);
    // A key that outlived its message would turn the resend away.
    const state = outcome & Outcome.mustSync ? State.ready : State.transient;
    this.#remember(key, this.#log.append(this.#encode(key, untilMs), state), untilMs);
    this.#trim(nowMs);
    return outcome;
  }

  destroy(): void {
    this.#log.drop();
  }

  #encode(key: string, untilMs: number): Message {
    const at = this.#arena.reserve(EMPTY_HEAD_BYTES + key.length);
    const block = this.#arena.block;
    block.view.setUint32(at, 0);
    writeByteString(block, at + EMPTY_HEAD_BYTES, key);
    return new Message(
      block,
      at,
      at + EMPTY_ADDRESS_BYTES,
      2,
      at + EMPTY_HEAD_BYTES,
      key.length,
      undefined,
      0,
      untilMs,
    );
  }

  #remember(key: string, seq: number, untilMs: number): void {
    const keys = this.#keys;
    const earlier = keys.indexOf(key);
    if (earlier >= 0) {
      keys.erase(earlier);
      this.#untilMs.set(earlier, 0);
      this.#log.settle(keys.first + earlier);
    }
    // Transient keys leave gaps in a log that has been through a restart.
    while (keys.first + keys.length < seq) {
      keys.push(undefined);
      this.#untilMs.push(0);
    }
    keys.push(key);
    this.#untilMs.push(untilMs);
  }

  #trim(nowMs: number): void {
    const keys = this.#keys;
    while (keys.length > this.#settings.cacheSize || (keys.length > 0 && this.#untilMs.at(0) <= nowMs)) {
      this.#log.settle(keys.first);
      keys.shift();
      this.#untilMs.shift();
    }
  }
}
