import { bytesEqual, toByteString, toText } from "../../message/block.ts";
import type { Message } from "../../message/message.ts";
import { Trait } from "../../message/properties.ts";
import type { VirtualHost } from "../virtual-host.ts";
import type { Destination } from "./bindings.ts";
import type { Exchange } from "./exchange.ts";
import { type Route, RouteCache } from "./route-cache.ts";
import type { RouterBinding } from "./router.ts";
import { routingKeysOf } from "./routing-keys.ts";
import { Outcome, type Target } from "./target.ts";
import { Unroutable } from "./unroutable.ts";

/** Works out which queues of a virtual host a message goes to, and gives each of them one copy. */
export class Postman {
  readonly routes = new RouteCache();
  readonly unroutable = new Unroutable();
  readonly #vhost: VirtualHost;
  #deliveryStamp = 0;
  #lastExchange = { name: "", bytes: "" };

  // The walk in progress.
  #routingStamp = 0;
  #found: Target[] = [];
  #exchanges: Exchange[] = [];
  #hasMatched = false;
  #wasByKeyAlone = true;

  constructor(vhost: VirtualHost) {
    this.#vhost = vhost;
  }

  /** Undefined if the message's exchange does not exist. */
  routeOf(message: Message): Route | undefined {
    const cached = this.routes.get(message);
    if (cached) return cached;
    const exchange = this.#vhost.exchanges.get(this.#exchangeNameOf(message));
    if (exchange === undefined) return undefined;
    const targets = this.#targetsFrom(exchange, [message.routingKey], message);
    return this.routes.add(message, exchange, this.#wasByKeyAlone ? targets : undefined);
  }

  targetsOf(route: Route, message: Message): readonly Target[] {
    if (route.targets !== undefined && (message.traits & Trait.copied) === 0) return route.targets;
    return this.#targetsFrom(route.exchange, routingKeysOf(message), message);
  }

  /** Where a gate's own bindings lead. */
  targetsBehind(gate: Exchange, message: Message): readonly Target[] {
    return this.#walk(gate, routingKeysOf(message), message);
  }

  /** Returns the combined `Outcome`. Queues in `except` get no copy. */
  deliver(targets: readonly Target[], message: Message, except?: readonly Target[]): number {
    this.#deliveryStamp++;
    if (except) for (const target of except) target.deliveryStamp = this.#deliveryStamp;
    return this.continueDelivery(targets, message);
  }

  continueDelivery(targets: readonly Target[], message: Message): number {
    const stamp = this.#deliveryStamp;
    let outcome: number = Outcome.unrouted;
    for (let i = 0; i < targets.length; i++) {
      const target = targets[i] as Target;
      if (target.deliveryStamp === stamp) continue;
      target.deliveryStamp = stamp;
      outcome |= target.accept(message);
    }
    return outcome;
  }

  /** Keys vary far more than exchanges do, so the last name is not decoded again. */
  #exchangeNameOf(message: Message): string {
    const { block, addressAt } = message;
    if (!bytesEqual(block, addressAt + 1, block.view.getUint8(addressAt), this.#lastExchange.bytes)) {
      const name = message.exchange;
      this.#lastExchange = { name, bytes: toByteString(name) };
    }
    return this.#lastExchange.name;
  }

  #targetsFrom(exchange: Exchange, keys: readonly string[], message: Message): readonly Target[] {
    this.#wasByKeyAlone = true;
    return exchange.isGate ? [exchange] : this.#walk(exchange, keys, message);
  }

  #walk(first: Exchange, keys: readonly string[], message: Message): readonly Target[] {
    const { queues, exchanges } = this.#vhost;
    first.routingStamp = ++this.#routingStamp;
    this.#found = [];
    this.#exchanges = [first];
    for (const exchange of this.#exchanges) {
      this.#hasMatched = false;
      for (const key of keys) {
        if (exchange.name === "") this.#reach(queues.get(toText(key)));
        else exchange.router.route(key, message, this.#onMatch);
      }
      if (!exchange.router.routesByKeyAlone) this.#wasByKeyAlone = false;
      if (!this.#hasMatched && exchange.alternate !== undefined) this.#reach(exchanges.get(exchange.alternate));
    }
    return this.#found;
  }

  readonly #onMatch = (binding: RouterBinding): void => {
    this.#hasMatched = true;
    this.#reach(binding.destination as Destination);
  };

  #reach(destination: Destination | undefined): void {
    if (destination === undefined || destination.routingStamp === this.#routingStamp) return;
    destination.routingStamp = this.#routingStamp;
    if (destination.kind === "exchange" && !destination.isGate) this.#exchanges.push(destination);
    else this.#found.push(destination);
  }
}
