import type { Clock } from "../../../src/broker/clock.ts";
import { Field, type FieldTable, identityOf } from "../../../src/message/field-value.ts";
import type { Message } from "../../../src/message/message.ts";
import { idOf, isIntact, type Letter } from "../letters.ts";
import { type ExchangeSpec, exchangeDeclaration, type QueueSpec, queueDeclaration } from "../plan.ts";
import type { Report } from "../report.ts";
import { ExchangeModel } from "./exchange.ts";
import { Ledger } from "./ledger.ts";
import type { QueueModel } from "./queue.ts";
import type { Arrival, World } from "./shelf.ts";
import { StreamModel } from "./stream.ts";
import { WorkQueueModel } from "./work-queue.ts";

export type Holder = QueueModel | ExchangeModel;

export function describeDeclaration(declaration: { arguments: FieldTable; isPaused?: boolean }): string {
  return identityOf(Field.table(declaration.arguments)) + (declaration.isPaused ? " paused" : "");
}

/** What the broker should hold: its definitions, and through them everything else. */
export class Model implements World {
  readonly clock: Clock;
  readonly report: Report;
  readonly ledger: Ledger;
  readonly arrivals: Arrival[] = [];
  readonly letters: Letter[] = [];
  readonly queues = new Map<string, QueueModel>();
  readonly exchanges = new Map<string, ExchangeModel>();
  /** The position in the ledger that a `declare-ok` vouches for. */
  definedAt = 0;
  #isInOperation = false;

  constructor(clock: Clock, report: Report) {
    this.clock = clock;
    this.report = report;
    this.ledger = new Ledger(report);
  }

  identify(message: Message): Letter {
    const letter = this.letters[idOf(message)];
    this.report.check(letter, `message ${idOf(message)} was never published`);
    this.report.check(isIntact(message, letter), `message ${letter.id} is not as it was published`);
    return letter;
  }

  targetsOf({ exchange, routingKey }: Letter): Holder[] {
    return exchange === "" ? [this.queues.get(routingKey)].filter(Boolean) : this.exchanges.get(exchange).targets;
  }

  /** Runs a client's request, all of whose effects must survive a crash together. */
  atomically<Value>(operation: () => Value): Value {
    this.#isInOperation = true;
    const value = operation();
    this.#isInOperation = false;
    this.checkAccounted();
    return value;
  }

  /** The broker has removed something of its own accord, which completes a move unless it is part of one. */
  afterRemoval(): void {
    if (!this.#isInOperation && this.arrivals.length === 0) this.ledger.endStep();
  }

  checkAccounted(): void {
    const [stray] = this.arrivals;
    if (stray) this.report.fail(`${stray.tag} appeared in ${stray.shelf.name} for no reason`);
    this.ledger.endStep();
  }

  addQueue(spec: QueueSpec, incarnation: number): void {
    const queue = new (spec.type === "stream" ? StreamModel : WorkQueueModel)(this, spec, incarnation);
    this.queues.set(queue.name, queue);
    this.changeQueue(queue, spec, false);
  }

  changeQueue(queue: QueueModel, spec: QueueSpec, isPaused: boolean): void {
    queue.change(spec, isPaused);
    const revive = (): void => {
      queue.reset();
      queue.change(spec, isPaused);
      this.queues.set(queue.name, queue);
    };
    const text = describeDeclaration({ ...queueDeclaration(spec, queue.incarnation), isPaused });
    if (spec.isDurable) this.#define(queue.name, { text, revive });
  }

  addExchange(spec: ExchangeSpec, incarnation: number): void {
    const exchange = new ExchangeModel(this, spec, this.exchanges);
    const revive = (): void => {
      exchange.reset();
      this.exchanges.set(exchange.name, exchange);
    };
    revive();
    this.#define(exchange.name, { text: describeDeclaration(exchangeDeclaration(spec, incarnation)), revive });
  }

  remove(holder: Holder): void {
    for (const exchange of this.exchanges.values()) {
      for (const queue of exchange.bound) if (exchange === holder || queue === holder) this.unbind(exchange, queue);
    }
    holder.destroy();
    this.queues.delete(holder.name);
    this.exchanges.delete(holder.name);
    if (holder instanceof ExchangeModel || holder.spec.isDurable) this.#define(holder.name, undefined);
  }

  bind(exchange: ExchangeModel, queue: QueueModel): void {
    const revive = (): void => void exchange.bound.add(queue);
    revive();
    if (queue.spec.isDurable) this.#define(`${exchange.name} to ${queue.name}`, { text: "bound", revive });
  }

  unbind(exchange: ExchangeModel, queue: QueueModel): void {
    exchange.bound.delete(queue);
    if (queue.spec.isDurable) this.#define(`${exchange.name} to ${queue.name}`, undefined);
  }

  /** Checks what a store has recovered, and goes on from there. */
  recover(found: ReadonlyMap<string, string>, wasClean: boolean): void {
    this.queues.clear();
    this.exchanges.clear();
    this.definedAt = 0;
    this.ledger.recover(found);
    for (const queue of this.queues.values()) queue.afterRestart(wasClean);
  }

  #define(...change: Parameters<Ledger["record"]>): void {
    this.ledger.record(...change);
    this.definedAt = this.ledger.position;
  }
}
