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

function hashAddress({ block: { view }, addressAt, addressBytes }: Message): number {
  const end = addressAt + addressBytes;
  let hash = addressBytes;
  let at = addressAt;
  for (; at + 4 <= end; at += 4) {
    hash = Math.imul(hash ^ view.getInt32(at, true), 0x9e3779b1);
    hash ^= hash >>> 15;
  }
  for (; at < end; at++) hash = Math.imul(hash ^ view.getUint8(at), 0x01000193);
  return hash >> 2; // Small enough to be a Map key without being boxed.
}

/** Finds routes by the bytes of an address, so a repeated one is never decoded. A collision costs only a miss. */
export class RouteCache {
  /** Routes of an earlier version are stale. */
  version = 0;
  readonly #routes = new Map<number, Route>();
  #weight = 0;

  get(message: Message): Route | undefined {
    const route = this.#routes.get(hashAddress(message));
    return route?.isFor(message) ? route : undefined;
  }

  add(message: Message, exchange: Exchange, targets: readonly Target[] | undefined): Route {
    if (this.#weight > CACHE_MAX_WEIGHT) this.invalidate();
    const { block, addressAt, addressBytes } = message;
    const address = block.bytes.toString("latin1", addressAt, addressAt + addressBytes);
    const route = new Route(address, exchange, targets, this.version);
    this.#routes.set(hashAddress(message), route);
    this.#weight += ROUTE_WEIGHT + (targets?.length ?? 0);
    return route;
  }

  invalidate(): void {
    this.version++;
    if (this.#weight > 0) this.#routes.clear();
    this.#weight = 0;
  }
}
