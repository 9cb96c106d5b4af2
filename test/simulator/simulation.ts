import { Directory } from "../../src/broker/access/directory.ts";
import { seedDirectory } from "../../src/broker/access/first-start.ts";
import { Broker } from "../../src/broker/broker.ts";
import { DEFAULT_LIMITS } from "../../src/broker/limits.ts";
import type { Session } from "../../src/broker/session.ts";
import { NoSpaceError } from "../../src/storage/backend.ts";
import { JOURNAL_NAMES } from "../../src/storage/local/journal-format.ts";
import { localBackend } from "../../src/storage/local/local-backend.ts";
import { CHUNK_NAMES } from "../../src/storage/local/local-chunks.ts";
import { memoryDirectoryStore } from "../../src/storage/memory/memory-directory.ts";
import { Shard } from "../../src/storage/shard.ts";
import { Client } from "./client.ts";
import { Catalog } from "./machine/catalog.ts";
import { Disk, InjectedError } from "./machine/disk.ts";
import { EventLoop } from "./machine/event-loop.ts";
import { Model } from "./model/model.ts";
import { Observer } from "./observer.ts";
import { choosePlan, type Plan } from "./plan.ts";
import { Random } from "./random.ts";
import { Report } from "./report.ts";

const STEPS = 300;
/** The one in use, the spare, and after a clean start the one that the last checkpoint points into. */
const JOURNAL_FILES_MAX = 3;
const FLIPPED_BITS_MAX = 3;
/** Longer than the store waits before it tries again or tidies up. */
const UPKEEP_MS = 1100;
const FAULT_SITES = [/./, /./, /journal-\d/, /journal-next/, /chunks/, /catalog/, /directory|rename|remove/, /sync/];

interface Running {
  readonly shard: Shard;
  readonly broker: Broker;
  readonly session: Session;
  readonly client: Client;
}

function isInjected(error: unknown): boolean {
  return error instanceof InjectedError || (error instanceof Error && isInjected(error.cause));
}

/** One seed's run: a broker is used, broken and restarted, and in the end drained. */
class Simulation {
  readonly report = new Report();
  readonly #random: Random;
  readonly #plan: Plan;
  readonly #loop: EventLoop;
  readonly #disk: Disk;
  readonly #catalog: Catalog;
  readonly #model: Model;
  readonly #observer: Observer;
  #directory: Directory;
  #running: Running | undefined;
  #hasFailed = false;
  #wasClean = true;

  constructor(seed: number) {
    this.#random = new Random(seed);
    this.#plan = choosePlan(this.#random);
    this.#loop = new EventLoop(this.#random, this.report);
    this.#disk = new Disk(this.#loop, this.#random, this.report);
    this.#catalog = new Catalog(this.#disk, this.#random);
    this.#model = new Model(this.#loop, this.report);
    this.#observer = new Observer(this.#model);
    this.#loop.afterEvent = () => this.#model.checkAccounted();
    this.report.note("plan", JSON.stringify(this.#plan));
  }

  async run(): Promise<void> {
    const random = this.#random;
    const disturbances: [number, () => unknown][] = [
      [50, () => {}],
      [120, () => this.#loop.runEvents(random.between(1, 12))],
      [14, () => this.#loop.runFor(random.pick([1, 15, 70, UPKEEP_MS]))],
      [4, () => this.#checkAtRest()],
      [4, () => this.#running.shard.freeBytes()], // As the disk alarm does, which is what grows the ballast.
      [random.pick([0, 2, 5]), () => this.#armFault()],
      [random.pick([0, 1]), () => this.#loop.halt()],
      [random.pick([0, 1]), () => this.#stop()],
      [random.pick([0, 0, 2]), () => this.#fillDisk()],
      [this.#plan.hasBitRot ? 2 : 0, () => this.#flipBit()],
    ];
    this.#directory = await Directory.open({
      store: memoryDirectoryStore(),
      clock: this.#loop,
      logger: this.#observer,
    });
    await seedDirectory(this.#directory);
    await this.#keepRunning();
    this.#declareAll();
    for (let step = 0; step < STEPS; step++) {
      this.#running.client.act();
      await this.#loop.runEvents(0);
      await random.weighted(disturbances)();
      await this.#keepRunning();
    }
    this.#disk.fault = undefined;
    this.#disk.capacityBytes = Infinity;
    await this.#checkAtRest();
    await this.#keepRunning();
    await this.#drain();
    await this.#checkNothingIsLeft();
  }

  #declareAll(): void {
    for (const spec of this.#plan.queues) this.#running.client.declareQueue(spec);
    for (const spec of this.#plan.exchanges) this.#running.client.declareExchange(spec);
  }

  #armFault(): void {
    const random = this.#random;
    const kind = random.chance(0.7) ? "crash" : "error";
    this.#disk.fault ??= { kind, at: random.pick(FAULT_SITES), stepsLeft: random.between(0, random.pick([3, 20])) };
  }

  #fillDisk(): void {
    this.#disk.capacityBytes = this.#disk.usedBytes + this.#random.pick([0, 3000, 40_000]);
    this.report.note("disk fills");
  }

  #flipBit(): void {
    const id = this.#random.pick(CHUNK_NAMES.among([...this.#disk.names.keys()]));
    const inode = this.#disk.names.get(CHUNK_NAMES.of(id));
    if (!inode?.size || this.#observer.flippedBits === FLIPPED_BITS_MAX) return;
    this.#observer.flippedBits++;
    inode.flipBit(this.#random.between(0, inode.size - 1), this.#random.between(0, 7));
    this.report.note("bit flips", CHUNK_NAMES.of(id));
  }

  /** Runs the loop until a promise settles or the process dies. */
  async #complete<Value>(what: string, work: Promise<Value>): Promise<Value | undefined> {
    let isSettled = false;
    const outcome = work.finally(() => {
      isSettled = true;
    });
    outcome.catch(() => {});
    await this.#loop.runUntil(what, () => isSettled);
    return this.#loop.isHalted ? undefined : outcome;
  }

  async #keepRunning(): Promise<void> {
    while (this.#running === undefined || this.#loop.isHalted || this.#hasFailed) {
      if (this.#running && !this.#loop.isHalted) await this.#stop();
      this.#reboot();
      await this.#start();
    }
  }

  #reboot(): void {
    const random = this.#random;
    const isPowerCut = random.chance(0.6);
    if (isPowerCut) {
      this.#disk.cutPower();
      this.#catalog.cutPower();
    }
    this.report.note(isPowerCut ? "power cut" : "process ends");
    this.#disk.openFiles.clear();
    this.#loop.reboot(random.pick([0, 30, 5000]));
    this.#running = undefined;
    this.#hasFailed = false;
    if (random.chance(0.25) && this.#model.letters.length > 0 && !this.#wasClean) this.#armFault();
  }

  async #start(): Promise<void> {
    const { budgets } = this.#plan;
    const [clock, logger] = [this.#loop, this.#observer];
    const backend = localBackend({ files: this.#disk, catalog: this.#catalog, logger, budgets });
    const onFailure = (error: Error): void => {
      this.#hasFailed = true;
      const isFullAtClose = this.#running?.broker.isStopping && this.#disk.capacityBytes < Infinity;
      if (!isInjected(error) && !isFullAtClose) this.report.violation ??= error;
      this.report.note("storage failure");
    };
    const wasClean = this.#wasClean;
    this.#wasClean = false;
    let shard: Shard | undefined;
    try {
      shard = await this.#complete("recovery", Shard.open({ backend, clock, logger, budgets, onFailure }));
    } catch (error) {
      if (!isInjected(error) && !(error instanceof NoSpaceError)) throw error;
      if (error instanceof NoSpaceError) this.#disk.capacityBytes = Infinity;
      this.report.note("start fails");
    }
    if (shard === undefined) return;

    this.report.note("recovered");
    this.#observer.attach(shard, wasClean);
    const directory = this.#directory;
    const parts = { clock, store: shard, logger, limits: DEFAULT_LIMITS, directory, exchangeTypes: {} };
    const broker = await this.#complete("the broker to open", Broker.open(parts));
    if (broker === undefined) return;
    shard.start();
    const session = broker.openSession("/", directory.records.get("user", "guest"));
    const client = new Client(broker, session, this.#model, this.#plan, this.#random);
    this.#running = { shard, broker, session, client };
  }

  /** In the order that the server does it. */
  async #stop(): Promise<void> {
    const { shard, broker, session, client } = this.#running;
    const stop = async (): Promise<void> => {
      broker.beginStopping();
      for (const channel of client.channels) channel.isCongested = true;
      broker.turn.catchUp();
      await shard.beginClosing();
      session.close();
      broker.stop();
      await shard.close();
    };
    const { position } = this.#model.ledger;
    await this.#complete("the broker to stop", stop());
    if (this.#loop.isHalted) return;
    if (!this.#hasFailed) this.#model.ledger.promise(position);
    this.#wasClean = !this.#hasFailed && this.#disk.capacityBytes === Infinity;
    this.report.note(this.#wasClean ? "clean stop" : "unclean stop");
    await this.#loop.runUntil("the last reads", () => this.#loop.isIdle);
    if (this.#loop.isHalted) return;
    this.report.check(this.#disk.openFiles.size === 0, "a file is still open after the stop");
    this.report.check(this.#loop.pendingCount === 0, "a timer is still set after the stop");
    this.#loop.halt();
  }

  /** Gives the broker room and time to finish what it is doing. Returns false if it broke down instead. */
  async #rest(durationMs: number): Promise<boolean> {
    const { shard } = this.#running;
    this.#disk.capacityBytes = Infinity;
    await this.#loop.runFor(durationMs);
    const isAtRest = (): boolean => this.#loop.isIdle && !shard.isBusy && !shard.isOutOfSpace;
    await this.#loop.runUntil("the broker to come to rest", () => this.#hasFailed || isAtRest());
    return !this.#loop.isHalted && !this.#hasFailed;
  }

  async #checkAtRest(): Promise<void> {
    if (await this.#rest(0)) this.#running.client.checkAtRest();
  }

  /** Everything that the model still holds must come out, intact and in order. */
  async #drain(): Promise<void> {
    const { client } = this.#running;
    const holders = () => [...this.#model.queues.values(), ...this.#model.exchanges.values()];
    this.#declareAll();
    // Without its limits, a queue has room for any dead letter that is being held for it.
    for (const queue of this.#model.queues.values()) {
      client.operator.change(queue, { ...queue.spec, maxLength: undefined, maxBytes: undefined }, false);
    }
    for (const channel of client.channels) client.reopen(channel);
    const [channel] = client.channels;
    for (const queue of this.#model.queues.values()) channel.consume(queue, false, 1000, 0);
    for (let quietRounds = 0; holders().some(({ spec, entries }) => spec.type !== "stream" && entries.size > 0); ) {
      await this.#rest(quietRounds === 0 ? 0 : UPKEEP_MS);
      client.checkAtRest();
      const lastTag = channel.unansweredTags.at(-1);
      if (lastTag) channel.answer(lastTag, true, "ack");
      quietRounds = lastTag ? 0 : quietRounds + 1;
      this.report.check(quietRounds < 15, "some messages never came out");
    }
    await this.#checkAtRest();
  }

  async #checkNothingIsLeft(): Promise<void> {
    const { client, shard } = this.#running;
    const { report } = this;
    const holders = [...this.#model.queues.values(), ...this.#model.exchanges.values()];
    for (const holder of holders) if (holder.entries.size > 0 || holder.keys) client.delete(holder);
    await this.#rest(3 * UPKEEP_MS);
    const names = [...this.#disk.names.keys()];
    report.check(shard.memory.bytes === 0, `${shard.memory.bytes} bytes of memory are still counted`);
    report.check(CHUNK_NAMES.among(names).length === 0, `chunks are left: ${names}`);
    report.check(JOURNAL_NAMES.among(names).length <= JOURNAL_FILES_MAX, `journal files are left: ${names}`);

    for (const holder of holders) if (!holder.isDeleted) client.delete(holder);
    await this.#stop();
    const keys = [...this.#catalog.rows.keys()];
    report.check(keys.join() === "checkpoint", `the catalog still has ${keys}`);
  }
}

/** The report has a `violation` if a promise was broken. */
export async function simulate(seed: number): Promise<Report> {
  const simulation = new Simulation(seed);
  await simulation.run().catch((error) => {
    simulation.report.violation ??= error;
  });
  return simulation.report;
}
