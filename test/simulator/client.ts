import type { Broker } from "../../src/broker/broker.ts";
import type { Verdict } from "../../src/broker/channel/deliveries.ts";
import type { Session } from "../../src/broker/session.ts";
import { EMPTY_TABLE } from "../../src/message/field-value.ts";
import { ClientChannel } from "./client-channel.ts";
import type { Letter } from "./letters.ts";
import { ExchangeModel } from "./model/exchange.ts";
import type { Holder, Model } from "./model/model.ts";
import type { QueueModel } from "./model/queue.ts";
import { WorkQueueModel } from "./model/work-queue.ts";
import { Operator } from "./operator.ts";
import { type ExchangeSpec, exchangeDeclaration, type Plan, type QueueSpec, queueDeclaration } from "./plan.ts";
import type { Random } from "./random.ts";

const VERDICTS: readonly Verdict[] = ["ack", "ack", "ack", "reject", "failed", "returned"];

/** One connection, which does what applications do in a random order. */
export class Client {
  readonly channels: ClientChannel[];
  readonly operator: Operator;
  /** It has outrun the store, and is not read from. */
  isPaused = false;
  readonly #broker: Broker;
  readonly #session: Session;
  readonly #model: Model;
  readonly #plan: Plan;
  readonly #random: Random;
  readonly #actions: [weight: number, act: (channel: ClientChannel) => void][];

  constructor(broker: Broker, session: Session, model: Model, plan: Plan, random: Random) {
    this.#broker = broker;
    this.#session = session;
    this.#model = model;
    this.#plan = plan;
    this.#random = random;
    this.channels = [false, false, true].map((isTransactional) => this.#open(isTransactional));
    this.operator = new Operator(session.vhost, model, plan, random);
    // Without consumers a backlog builds up, and with many the queues stay near empty.
    const appetite = random.pick([0, 0.3, 1, 3]);
    this.#actions = [
      [30, (channel) => this.#publishSome(channel)],
      [25, (channel) => this.#answerSome(channel)],
      [3 * appetite, (channel) => this.#consume(channel)],
      [1 + 4 * appetite, (channel) => this.#get(channel)],
      [4, (channel) => this.#cancel(channel)],
      [10, () => this.#endTransaction()],
      [2, () => this.declareQueue(random.pick(plan.queues))],
      [2, () => this.declareExchange(random.pick(plan.exchanges))],
      [3, () => this.#toggleBinding()],
      [0.6, (channel) => this.#purge(channel)],
      [0.8, () => this.delete(random.pick([...model.queues.values(), ...model.exchanges.values()]))],
      [plan.hasOperator ? 6 : 0, () => this.operator.act()],
      [1, (channel) => this.reopen(channel)],
      [1, (channel) => this.#toggleReading(channel)],
    ];
  }

  act(): void {
    this.#random.weighted(this.#actions)(this.#random.pick(this.channels));
  }

  declareQueue(spec: QueueSpec): void {
    if (this.#model.queues.has(spec.name)) return;
    const incarnation = this.#model.report.trace.length;
    this.#changeTopology(`declare ${spec.name}`, (topology) => {
      this.#model.addQueue(spec, incarnation);
      topology.declareQueue(queueDeclaration(spec, incarnation), false);
    });
  }

  declareExchange(spec: ExchangeSpec): void {
    if (this.#model.exchanges.has(spec.name)) return;
    const incarnation = this.#model.report.trace.length;
    this.#changeTopology(`declare ${spec.name}`, (topology) => {
      this.#model.addExchange(spec, incarnation);
      topology.declareExchange(exchangeDeclaration(spec, incarnation), false);
    });
  }

  delete(holder: Holder | undefined): void {
    if (holder === undefined) return;
    this.#changeTopology(`delete ${holder.name}`, (topology) => {
      this.#model.remove(holder);
      if (holder instanceof ExchangeModel) topology.deleteExchange(holder.name, false);
      else topology.deleteQueue(holder.name, false, false);
    });
  }

  reopen(channel: ClientChannel): void {
    this.#request("close channel", () => channel.close());
    this.channels[this.channels.indexOf(channel)] = this.#open(channel.isTransactional);
  }

  checkAtRest(): void {
    this.#model.report.check(!this.isPaused, "a publisher was never told to go on");
    this.#model.report.check(this.operator.busyCount === 0, "an operator's request never ended");
    for (const channel of this.channels) channel.checkAnswered();
    for (const queue of this.#model.queues.values()) {
      queue.checkAtRest(this.#session.vhost.queueNamed(queue.name).readyCount);
    }
    for (const exchange of this.#model.exchanges.values()) exchange.checkAtRest();
  }

  #open(isTransactional: boolean): ClientChannel {
    return new ClientChannel(this.#broker, this.#session, this.#model, isTransactional);
  }

  #pickQueue(): QueueModel | undefined {
    return this.#random.pick([...this.#model.queues.values()]);
  }

  /** As in the protocols, a request sees the effects of those before it. */
  #request(what: string, send: () => void): void {
    this.#broker.turn.catchUp();
    this.#model.checkAccounted();
    this.#model.report.note("request", what);
    this.#model.atomically(send);
  }

  #changeTopology(what: string, change: (topology: ClientChannel["channel"]["topology"]) => void): void {
    const [channel] = this.channels;
    this.#request(what, () => change(channel.channel.topology));
    if (this.#random.chance(0.3)) return; // With no-wait.
    if (this.#broker.store.hasUnsyncedDefinitions) channel.promiseWhenSynced(this.#model.definedAt);
    else this.#model.ledger.promise(this.#model.definedAt);
  }

  #toggleBinding(): void {
    const exchange = this.#random.pick([...this.#model.exchanges.values()]);
    const queue = this.#pickQueue();
    if (!exchange || !queue || (exchange.bound.has(queue) && this.#random.chance(0.7))) return;
    const verb = exchange.bound.has(queue) ? "unbind" : "bind";
    this.#changeTopology(`${verb} ${exchange.name} to ${queue.name}`, (topology) => {
      this.#model[verb](exchange, queue);
      const ends = { source: exchange.name, destinationKind: "queue", destination: queue.name } as const;
      topology[verb]({ ...ends, key: "", arguments: EMPTY_TABLE });
    });
  }

  #compose(channel: ClientChannel): Letter {
    const random = this.#random;
    const { featureShare, transientShare, largeShare, queues } = this.#plan;
    const maybe = <Value>(...values: Value[]) => random.maybe(featureShare, values);
    const exchange = random.maybe(0.5, [...this.#model.exchanges.keys()]);
    const scheduleMs = maybe(undefined, -5, 3, 50, 2500);
    return {
      id: this.#model.letters.length,
      exchange: exchange ?? "",
      routingKey: random.pick(queues).name,
      bodyBytes: random.between(0, random.chance(largeShare) ? 90_000 : random.pick([40, 400, 3000])),
      isPersistent: !random.chance(transientShare),
      isInTransaction: channel.isTransactional,
      priority: maybe(1, 5, 9) ?? 0,
      ttlMs: maybe(undefined, 0, 20, 2000),
      deliverAtMs: scheduleMs && this.#broker.clock.nowMs() + scheduleMs,
      delayMs: random.pick([undefined, 2, 60, 2500]),
      group: random.pick([undefined, "a", "b", "c"]),
      // One to a transaction, or the model could not tell which of them a recorded key belongs to.
      key: channel.hasUncommittedKey || random.chance(0.4) ? undefined : `key ${random.between(0, 30)}`,
    };
  }

  #publishSome(channel: ClientChannel): void {
    if (this.isPaused) return;
    for (let left = this.#random.pick([1, 1, 4, 16]); left > 0; left--) {
      const letter = this.#compose(channel);
      this.#model.letters.push(letter);
      this.#model.report.note("publish", `${letter.id} to ${letter.exchange || letter.routingKey}`);
      channel.publish(letter);
    }
    const { store } = this.#broker;
    if (!store.isCongested) return;
    this.#model.report.note("congested");
    this.isPaused = true;
    store.whenRelieved(() => {
      this.isPaused = false;
    });
  }

  #answerSome(channel: ClientChannel): void {
    const random = this.#random;
    for (let left = random.pick([1, 4]); left > 0 && channel.unansweredTags.length > 0; left--) {
      const answer = [random.pick(channel.unansweredTags), random.chance(0.3), random.pick(VERDICTS)] as const;
      this.#model.report.note("answer", answer.join(" "));
      channel.answer(...answer);
    }
  }

  #consume(channel: ClientChannel): void {
    const random = this.#random;
    const queue = this.#pickQueue();
    if (queue === undefined) return;
    const isStream = queue.spec.type === "stream";
    const autoAck = !isStream && random.chance(0.2);
    const prefetch = random.pick([1, 4, isStream ? 100 : 0]);
    const fromOffset = random.pick([0, ...queue.entries.keys()]);
    this.#request(`consume ${queue.name}`, () => channel.consume(queue, autoAck, prefetch, fromOffset));
  }

  #cancel(channel: ClientChannel): void {
    const tag = this.#random.pick([...channel.subscribers.keys()]);
    if (tag !== undefined) this.#request(`cancel ${tag}`, () => channel.cancel(tag));
  }

  #get(channel: ClientChannel): void {
    const queue = this.#pickQueue();
    if (queue instanceof WorkQueueModel) {
      this.#request(`get ${queue.name}`, () => channel.get(queue, this.#random.chance(0.3)));
    }
  }

  #purge(channel: ClientChannel): void {
    const queue = this.#pickQueue();
    if (!(queue instanceof WorkQueueModel)) return;
    this.#request(`purge ${queue.name}`, () => {
      queue.isPurging = true;
      channel.channel.topology.queue(queue.name).purge();
      queue.isPurging = false;
    });
    channel.promiseWhenSynced(this.#model.ledger.position);
  }

  #endTransaction(): void {
    const channel = this.channels.find(({ isTransactional }) => isTransactional);
    if (this.#random.chance(0.15)) this.#request("rollback", () => channel.rollback());
    else this.#request("commit", () => channel.commit());
  }

  #toggleReading(channel: ClientChannel): void {
    channel.isCongested = !channel.isCongested && this.#random.chance(0.5);
    if (!channel.isCongested) channel.channel.resume();
  }
}
