import { type ByteString, toByteString, toText } from "../../message/block.ts";
import { AmqpError, preconditionFailed } from "../../message/errors.ts";
import type { Message } from "../../message/message.ts";
import { Property, Trait } from "../../message/properties.ts";
import { deliverAtMsOf, expirationMsOf } from "../queue/marks.ts";
import type { Exchange } from "../routing/exchange.ts";
import type { Postman } from "../routing/postman.ts";
import type { Route } from "../routing/route-cache.ts";
import { routingKeysOf } from "../routing/routing-keys.ts";
import { Outcome, type Target } from "../routing/target.ts";
import type { Origin } from "../routing/unroutable.ts";
import type { Services } from "../services.ts";
import type { Session } from "../session.ts";
import { Counter, count, type Traffic } from "../stats/traffic.ts";
import { withoutBlindCopies } from "./deliveries.ts";

const CHECKED_TRAITS = Trait.expires | Trait.scheduled | Trait.claimsUser | Trait.wantsDirectReply | Trait.copied;

export interface ReturnSink {
  /** A mandatory message reached no queue. */
  returned(message: Message): void;
}

export function assertSizeAllowed(bodyBytes: number, { limits }: Services): void {
  if (bodyBytes <= limits.messageBytes) return;
  throw preconditionFailed(`message size ${bodyBytes} is larger than configured max size ${limits.messageBytes}`);
}

/** The publishing half of a channel: checks a message, finds its queues and hands it over. */
export class Publisher {
  /** The queue behind this channel's direct reply-to consumer, if it has one. */
  replyQueueName: ByteString | undefined;
  readonly #session: Session;
  readonly #services: Services;
  readonly #postman: Postman;
  readonly #sink: ReturnSink;
  readonly #traffic: Traffic;
  readonly #origin: Origin;
  /** The user is known to be allowed this one. */
  #lastRoute: Route | undefined;

  constructor(session: Session, traffic: Traffic, sink: ReturnSink) {
    this.#session = session;
    this.#services = session.vhost.services;
    this.#postman = session.vhost.postman;
    this.#sink = sink;
    this.#traffic = traffic;
    this.#origin = { user: session.user.name, connection: session.client?.name };
  }

  /** Returns the message as it is to be queued, or throws. */
  check(message: Message): Message {
    assertSizeAllowed(message.bodyBytes, this.#services);
    return message.traits & CHECKED_TRAITS ? this.#checkProperties(message) : message;
  }

  route(message: Message): Route {
    let route = this.#lastRoute;
    if (route === undefined || route.version !== this.#postman.routes.version || !route.isFor(message)) {
      route = this.#findRoute(message);
      this.#lastRoute = route;
    }
    return route;
  }

  /** Returns an `Outcome`. */
  deliver(message: Message, exchange: Exchange, targets: readonly Target[], mandatory: boolean): number {
    const outcome = this.#postman.deliver(targets, message);
    this.#tally(exchange, Counter.publish);
    if (outcome & Outcome.routed) return outcome;
    this.#tally(exchange, mandatory ? Counter.return_unroutable : Counter.drop_unroutable);
    if (mandatory) this.#sink.returned(withoutBlindCopies(this.#services, message));
    else this.#postman.unroutable.record(message, this.#origin);
    return outcome;
  }

  /** Checks the user's permissions for a message afresh, with every one of its routing keys. */
  authorize(message: Message): void {
    const { rights, vhost } = this.#session;
    rights.assertMay("write", "exchange", message.exchange);
    const exchange = vhost.exchanges.get(message.exchange);
    for (const key of routingKeysOf(message)) rights.assertMayUseKey("write", exchange, key);
  }

  forgetRoute(): void {
    this.#lastRoute = undefined;
  }

  #tally(exchange: Exchange, counter: number): void {
    count(this.#traffic, counter);
    count(exchange.traffic, counter);
    count(exchange.vhost.traffic, counter);
  }

  #findRoute(message: Message): Route {
    const { rights, vhost } = this.#session;
    const route = this.#postman.routeOf(message);
    if (route === undefined) {
      rights.assertMay("write", "exchange", message.exchange);
      throw vhost.notFound("exchange", message.exchange);
    }
    if (!rights.writesAnywhere) rights.assertMayPublish(route, message);
    if (!route.exchange.declaration.internal) return route;
    throw new AmqpError("ACCESS_REFUSED", `cannot publish to internal ${route.exchange.label}`);
  }

  #checkProperties(message: Message): Message {
    const { traits } = message;
    const { rights } = this.#session;
    if (traits & Trait.expires) expirationMsOf(message);
    if (traits & Trait.scheduled) deliverAtMsOf(message);
    if (traits & Trait.copied && rights.hasTopicRules) this.authorize(message);
    if (traits & Trait.claimsUser && !rights.mayImpersonate) {
      const claimed = message.stringProperty(Property.userId) as ByteString;
      const user = this.#session.user.name;
      if (claimed !== toByteString(user)) {
        throw preconditionFailed(`user_id property set to '${toText(claimed)}' but authenticated user was '${user}'`);
      }
    }
    if ((traits & Trait.wantsDirectReply) === 0) return message;
    if (this.replyQueueName === undefined) throw preconditionFailed("fast reply consumer does not exist");
    return this.#services.editor.edit(message, { replyTo: this.replyQueueName });
  }
}
