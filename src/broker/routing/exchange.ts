import type { Message } from "../../message/message.ts";
import { assertSame, assertSameArguments } from "../arguments.ts";
import type { ExchangeDeclaration } from "../definitions.ts";
import { Deduplicator } from "../queue/deduplicator.ts";
import type { AppliedPolicy } from "../queue/effective-settings.ts";
import { newTraffic } from "../stats/traffic.ts";
import type { VirtualHost } from "../virtual-host.ts";
import type { Binding } from "./bindings.ts";
import { DelayLine } from "./delay-line.ts";
import type { ExchangeSettings } from "./exchange-settings.ts";
import type { Router } from "./router.ts";
import { Outcome, type Target } from "./target.ts";

export class Exchange implements Target {
  readonly kind = "exchange";
  readonly name: string;
  readonly label: string;
  readonly vhost: VirtualHost;
  readonly declaration: ExchangeDeclaration;
  readonly definitionId: number | undefined;
  readonly router: Router;
  /** It deduplicates or delays, so routing stops here and each message is handed to `accept`. */
  readonly isGate: boolean;
  /** Bindings from it, by what makes them distinct. */
  readonly outgoing = new Map<string, Binding>();
  readonly incoming = new Set<Binding>();
  readonly traffic = newTraffic();
  policy: AppliedPolicy | undefined;
  alternate: string | undefined;
  routingStamp = 0;
  deliveryStamp = 0;
  readonly #ownAlternate: string | undefined;
  readonly #deduplicator: Deduplicator | undefined;
  readonly #delayLine: DelayLine | undefined;
  #isDeleted = false;

  constructor(
    vhost: VirtualHost,
    declaration: ExchangeDeclaration,
    settings: ExchangeSettings,
    definitionId: number | undefined,
  ) {
    this.vhost = vhost;
    this.name = declaration.name;
    this.label = vhost.labelOf("exchange", declaration.name);
    this.declaration = declaration;
    this.definitionId = definitionId;
    this.router = settings.router;
    this.alternate = settings.alternate;
    this.#ownAlternate = settings.alternate;
    const { services, postman } = vhost;
    this.#deduplicator = settings.deduplication && new Deduplicator(services, this, settings.deduplication);
    this.#delayLine = settings.delays
      ? new DelayLine(services, this, (message) => {
          const outcome = postman.deliver(postman.targetsBehind(this, message), message);
          if (outcome === Outcome.unrouted) postman.unroutable.record(message, undefined);
        })
      : undefined;
    this.isGate = settings.delays || settings.deduplication !== undefined;
  }

  get isStored(): boolean {
    return this.declaration.durable;
  }

  async restore(): Promise<void> {
    await this.#deduplicator?.restore();
    await this.#delayLine?.restore();
  }

  /** The exchange's own argument prevails, and the default exchange takes no policy. */
  applyPolicy(policy: AppliedPolicy | undefined): void {
    if (policy === this.policy || this.name === "") return;
    const offered = policy?.definition["alternate-exchange"];
    this.policy = policy;
    this.alternate = this.#ownAlternate ?? (typeof offered === "string" ? offered : undefined);
    this.vhost.postman.routes.invalidate();
  }

  assertEquivalent(other: ExchangeDeclaration): void {
    const own = this.declaration;
    assertSame(this.label, "type", other.type, own.type);
    assertSame(this.label, "durable", other.durable, own.durable);
    assertSame(this.label, "auto_delete", other.autoDelete, own.autoDelete);
    assertSame(this.label, "internal", other.internal, own.internal);
    assertSameArguments(this.label, ["alternate-exchange"], other.arguments, own.arguments);
  }

  hasRoomFor(): boolean {
    return true;
  }

  accept(message: Message): number {
    // A transaction may have been routed here before the delete.
    if (this.#isDeleted) return Outcome.unrouted;
    return this.#deduplicator ? this.#deduplicator.filter(message, this.#pass) : this.#pass(message);
  }

  destroy(): void {
    this.#isDeleted = true;
    this.#deduplicator?.destroy();
    this.#delayLine?.destroy();
  }

  readonly #pass = (message: Message): number => {
    const postman = this.vhost.postman;
    return this.#delayLine?.hold(message) ?? postman.continueDelivery(postman.targetsBehind(this, message), message);
  };
}
