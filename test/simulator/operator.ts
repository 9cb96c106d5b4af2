import { browse, removeMessage } from "../../src/broker/queue/browse.ts";
import { LIVE_ARGUMENTS } from "../../src/broker/queue/effective-settings.ts";
import type { Queue } from "../../src/broker/queue/queue.ts";
import { redrive } from "../../src/broker/queue/redrive.ts";
import type { VirtualHost } from "../../src/broker/virtual-host.ts";
import { originOf } from "./letters.ts";
import type { Model } from "./model/model.ts";
import type { QueueModel } from "./model/queue.ts";
import { tagOf } from "./model/shelf.ts";
import { WorkQueueModel } from "./model/work-queue.ts";
import { chooseArguments, type Plan, type QueueSpec, queueDeclaration } from "./plan.ts";
import type { Random } from "./random.ts";

const VOID = { type: "void", value: null } as const;

/** Does to live queues what the management API can: browse, remove, redrive, pause and change arguments. */
export class Operator {
  /** Requests that are under way. */
  busyCount = 0;
  readonly #vhost: VirtualHost;
  readonly #model: Model;
  readonly #plan: Plan;
  readonly #random: Random;

  constructor(vhost: VirtualHost, model: Model, plan: Plan, random: Random) {
    this.#vhost = vhost;
    this.#model = model;
    this.#plan = plan;
    this.#random = random;
  }

  act(): void {
    const random = this.#random;
    const queue = random.pick([...this.#model.queues.values()]);
    if (queue === undefined) return;
    const { queues, featureShare } = this.#plan;
    const later = queues.map(({ name }) => name).filter((name) => name > queue.name);
    const actions = [
      () => this.#inBackground(this.#browse(queue)),
      () => this.#inBackground(this.#removeOne(queue)),
      () => this.#inBackground(this.#redriveSome(queue)),
      () => this.change(queue, chooseArguments(random, queue.spec, later, featureShare), queue.isPaused),
      () => this.change(queue, queue.spec, !queue.isPaused && random.chance(0.5)),
    ];
    random.pick(actions)();
  }

  change(queue: QueueModel, spec: QueueSpec, isPaused: boolean): void {
    const real = this.#realOf(queue);
    const wanted = queueDeclaration(spec, queue.incarnation).arguments;
    this.#model.report.note("change", JSON.stringify({ ...spec, isPaused }));
    this.#model.atomically(() => {
      this.#model.changeQueue(queue, spec, isPaused);
      real.changeArguments(new Map(LIVE_ARGUMENTS.map((name) => [name, wanted.get(name) ?? VOID])));
      real.setPaused(isPaused);
    });
  }

  #realOf(queue: QueueModel): Queue {
    return this.#vhost.queueNamed(queue.name);
  }

  #inBackground(request: Promise<unknown>): void {
    this.busyCount++;
    request.then(
      () => this.busyCount--,
      (error) => {
        this.#model.report.violation ??= error;
      },
    );
  }

  /** It must show, intact, every message that was there all along. */
  async #browse(queue: QueueModel) {
    const { report } = this.#model;
    const before = [...queue.entries.values()];
    const request = { state: "all", fromSeq: 0, limit: Infinity, contains: "", isCalledOff: () => false } as const;
    const { items, nextSeq } = await browse(this.#realOf(queue), request);
    if (nextSeq !== undefined) return []; // The broker is stopping.
    const found = items.map(({ id, message }) => {
      const letter = this.#model.identify(message);
      return { id, letter, tag: tagOf(letter.id, originOf(message)) };
    });
    const tags = new Set(found.map(({ tag }) => tag));
    const hidden = before.find(({ seq, tag }) => queue.entries.has(seq) && !tags.has(tag));
    report.check(hidden === undefined, `browsing ${queue.name} missed ${hidden?.tag}`);
    report.note("browsed", `${queue.name} ${found.length}`);
    return found;
  }

  async #removeOne(queue: QueueModel): Promise<void> {
    const item = this.#random.pick(await this.#browse(queue));
    if (!(item && queue instanceof WorkQueueModel) || queue.isDeleted) return;
    await this.#ordering(queue, [item.tag], undefined, (real) => removeMessage(real, item.id));
  }

  async #redriveSome(queue: QueueModel): Promise<void> {
    // Only letters of which there is one copy, or two could meet that the model cannot tell apart.
    const items = (await this.#browse(queue)).filter(({ letter }) => !letter.exchange && this.#random.chance(0.5));
    const target = this.#random.pick([...this.#model.queues.values()].filter((other) => other !== queue));
    if (!(target && queue instanceof WorkQueueModel) || queue.isDeleted) return;
    const request = { ids: items.map(({ id }) => id), limit: Infinity, assertAllowed() {}, isCalledOff: () => false };
    const tags = items.map(({ tag }) => tag);
    await this.#ordering(queue, tags, target.name, (real) => redrive(real, { ...request, to: this.#realOf(target) }));
  }

  /** Tells the model which messages may be taken, and where to, for as long as the request lasts. */
  async #ordering(queue: WorkQueueModel, tags: string[], to: string | undefined, send: (real: Queue) => unknown) {
    if (queue.order !== undefined) return;
    const real = this.#realOf(queue);
    const order = { tags, to, isBeingCarriedOut: false };
    queue.order = order;
    real.remove = (seq) => {
      order.isBeingCarriedOut = true;
      Object.getPrototypeOf(real).remove.call(real, seq);
      order.isBeingCarriedOut = false;
    };
    await send(real);
    queue.order = undefined;
  }
}
