import { type ByteString, bytesEqual } from "../../message/block.ts";
import type { Message } from "../../message/message.ts";
import type { Exchange } from "./exchange.ts";
import type { Target } from "./target.ts";

/** Where an exchange and a routing key lead. */
export class Route {
  readonly address: ByteString;
  readonly exchange: Exchange;
  /** Undefined when they depend on more than the key. */
  readonly targets: readonly Target[] | undefined;
  readonly version: number;

  constructor(address: ByteString, exchange: Exchange, targets: readonly Target[] | undefined, version: number) {
    this.address = address;
    this.exchange = exchange;
    this.targets = targets;
    this.version = version;
  }

  isFor({ block, addressAt, addressBytes }: Message): boolean {
    return bytesEqual(block, addressAt, addressBytes, this.address);
  }
}

// A route weighs as much as this many references to its targets.
const ROUTE_WEIGHT = 24;
const CACHE_MAX_WEIGHT = 32_768 * ROUTE_WEIGHT;
/** Beyond this, an address is kept only when it comes a second time: keys that never repeat would just churn. */
const SELECTIVE_WEIGHT = 1024 * ROUTE_WEIGHT;
const SIGHTING_BITS = 2 ** 20;

function hashAddress({ block: { view }, addressAt, addressBytes }: Message): number {
  const end = addressAt + addressBytes;
  let hash = addressBytes;
  let at = addressAt;
  for (; at + 4 <= end; at += 4) {
    hash = Math.imul(hash ^ view.getInt32(at, true), 0x9e3779b1);
    hash ^= hash >>> 15;
  }
  for (; at < end; at++) hash = Math.imul(hash ^ view.getUint8(at), 0x01000193);
  return Math.imul(hash ^ (hash >>> 16), 0x85ebca6b) >> 2; // Small enough to be a Map key without being boxed.
}

/** Finds routes by the bytes of an address, so a repeated one is never decoded. A collision costs only a miss. */
export class RouteCache {
  /** Routes of an earlier version are stale. */
  version = 0;
  readonly #routes = new Map<number, Route>();
  #weight = 0;
  /** A bit for the hash of each address seen lately. */
  #sightings: Uint8Array | undefined;
  #sightingCount = 0;

  get(message: Message): Route | undefined {
    const route = this.#routes.get(hashAddress(message));
    return route?.isFor(message) ? route : undefined;
  }

  add(message: Message, exchange: Exchange, targets: readonly Target[] | undefined): Route {
    const hash = hashAddress(message);
    // No message has an empty address, so this route serves only the one at hand.
    if (this.#weight > SELECTIVE_WEIGHT && this.#isFirstSighting(hash))
      return new Route("", exchange, targets, this.version);
    if (this.#weight > CACHE_MAX_WEIGHT) this.invalidate();
    const route = new Route(message.address, exchange, targets, this.version);
    this.#routes.set(hash, route);
    this.#weight += ROUTE_WEIGHT + (targets?.length ?? 0);
    return route;
  }

  invalidate(): void {
    this.version++;
    if (this.#weight > 0) this.#routes.clear();
    this.#weight = 0;
  }

  #isFirstSighting(hash: number): boolean {
    this.#sightings ??= new Uint8Array(SIGHTING_BITS / 8);
    const index = (hash & (SIGHTING_BITS - 1)) >> 3;
    const bit = 1 << (hash & 7);
    const bits = this.#sightings[index] as number;
    this.#sightings[index] = bits | bit;
    if (++this.#sightingCount % (SIGHTING_BITS / 16) === 0) this.#sightings.fill(0);
    return (bits & bit) === 0;
  }
}
