import { decodeDefinition } from "../../src/broker/definitions.ts";
import type { LogFields, Logger } from "../../src/broker/logger.ts";
import { sentenceOf } from "../../src/broker/queue/sentence.ts";
import { type Attempts, LogKind, type LogOptions, type MessageLog } from "../../src/broker/store.ts";
import { definitionIdOf, logIdOf } from "../../src/storage/definition-changes.ts";
import type { Shard } from "../../src/storage/shard.ts";
import { InjectedError } from "./machine/disk.ts";
import { describeDeclaration, type Model } from "./model/model.ts";
import type { Entry, Shelf } from "./model/shelf.ts";

function describeAttempts(attempts: Attempts | undefined): string {
  if (attempts === undefined) return "present";
  return sentenceOf(attempts) ? "condemned" : `returned ${attempts.count} times, due ${attempts.dueMs}`;
}

/** Tells the model what a broker does to its store and writes to its log, and changes nothing. */
export class Observer implements Logger {
  /** Each may cost one message. */
  flippedBits = 0;
  readonly #model: Model;
  readonly #damaged = new Set<string>();
  #isNextSettleDamage = false;

  constructor(model: Model) {
    this.#model = model;
  }

  info(): void {}

  warn(_fields: LogFields, message: string): void {
    this.#model.report.note(message);
  }

  error({ err }: LogFields, message: string): void {
    if (message.startsWith("corrupt message")) this.#isNextSettleDamage = true;
    else if (err instanceof InjectedError) this.#model.report.note(message);
    else this.#model.report.violation ??= new Error(`the broker logged "${message}": ${err}`, { cause: err });
  }

  /** Has the model check what a shard has just recovered, and then follow its logs. */
  attach(shard: Shard, wasClean: boolean): void {
    const definitions = shard.takeDefinitions();
    shard.takeDefinitions = () => definitions;
    this.#model.recover(this.#inventory(shard, definitions), wasClean);
    const openLog = shard.openLog.bind(shard);
    shard.openLog = (options) => this.#watch(openLog(options), this.#shelfFor(options));
  }

  /** It reads no message, so the broker starts as cold as it would have. Bodies are checked as they are delivered. */
  #inventory(shard: Shard, definitions: ReadonlyMap<number, string>): Map<string, string> {
    const found = new Map<string, string>();
    const add = (key: string, text: string): void => {
      this.#model.report.check(!found.has(key), `${key} was recovered twice`);
      found.set(key, text);
    };
    const names = new Map<number, string>();
    for (const [id, json] of definitions) {
      const definition = decodeDefinition(json);
      if (definition.kind === "binding") add(`${definition.source} to ${definition.destination}`, "bound");
      else add(definition.name, describeDeclaration(definition));
      if (definition.kind !== "binding") names.set(id, definition.name);
    }
    for (const [logId, log] of shard.logs) {
      const id = definitionIdOf(logId);
      const name = `${names.get(id)}${logId === logIdOf(id, LogKind.keys) ? "/keys" : ""}`;
      for (let seq = log.nextLive(0); seq < log.nextSeq; seq = log.nextLive(seq + 1)) {
        add(`${name}#${seq}`, describeAttempts(log.attemptsOf(seq)));
      }
    }
    return found;
  }

  #shelfFor({ owner, kind }: LogOptions): Shelf<Entry> {
    const [, name] = /'(\w+)'/.exec(owner.label);
    const holder = this.#model.queues.get(name) ?? this.#model.exchanges.get(name);
    return kind === LogKind.keys ? holder.keys : holder;
  }

  #watch(log: MessageLog, shelf: Shelf<Entry>): MessageLog {
    const { append, settle, purge } = log;
    log.append = (message, state) => {
      const seq = append.call(log, message, state);
      shelf.onAppend(seq, message, state);
      return seq;
    };
    log.settle = (seq) => {
      settle.call(log, seq);
      const entry = shelf.entries.get(seq);
      if (this.#isNextSettleDamage) this.#onDamage(shelf, entry);
      else if (entry) shelf.onSettle(entry);
      this.#model.afterRemoval();
    };
    log.purge = (endSeq) => {
      const out = purge.call(log, endSeq);
      shelf.onPurge([...shelf.entries.values()].filter(({ seq }) => seq < endSeq && !out.includes(seq)));
      this.#model.afterRemoval();
      return out;
    };
    return log;
  }

  #onDamage(shelf: Shelf<Entry>, entry: Entry): void {
    const { report } = this.#model;
    this.#isNextSettleDamage = false;
    report.note("set aside", `${shelf.name} ${entry.tag}`);
    report.check(this.#damaged.add(entry.tag).size <= this.flippedBits, `${entry.tag} was set aside, but was intact`);
    shelf.onDamage(entry);
  }
}
