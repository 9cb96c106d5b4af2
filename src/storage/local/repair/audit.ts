import { type Definition, decodeDefinition } from "../../../broker/definitions.ts";
import { bindingIdentity } from "../../../broker/routing/bindings.ts";
import { LogKind } from "../../../broker/store.ts";
import type { Chunk } from "../../chunk-files.ts";
import { hasMarks } from "../../chunk-format.ts";
import { definitionIdOf, logIdOf } from "../../definition-changes.ts";
import { RecordWriter } from "../../journal-records.ts";
import type { Log } from "../../log.ts";
import type { Segment } from "../../segment.ts";
import type { Shard } from "../../shard.ts";
import { LOST_AND_FOUND_VHOST, lostAndFoundQueue } from "./contents.ts";
import { counted, inRanges, type Report } from "./report.ts";

function labelOf(kind: string, name: string, vhost: string): string {
  return `${kind} '${name}' in vhost '${vhost}'`;
}

function describe(definition: Definition): string {
  if (definition.kind !== "binding") return labelOf(definition.kind, definition.name, definition.vhost);
  const { source, destinationKind, destination, vhost, key } = definition;
  return `binding '${key}' from exchange '${source}' to ${labelOf(destinationKind, destination, vhost)}`;
}

/** Goes through a recovered shard, reads every stored message, and works out the changes that make it sound. */
export class Audit {
  readonly corrections = new RecordWriter();
  readonly damagedFileIds = new Set<number>();
  readonly #shard: Shard;
  readonly #report: Report;
  readonly #definitions: Map<number, Definition>;

  constructor(shard: Shard, report: Report) {
    this.#shard = shard;
    this.#report = report;
    this.#definitions = new Map([...shard.takeDefinitions()].map(([id, json]) => [id, decodeDefinition(json)]));
  }

  /** `missing` are the segments whose file is gone. */
  async run(missing: readonly Segment[]): Promise<void> {
    this.#shard.reader.stopRetrying();
    for (const segment of missing) this.#reportLost(segment, segment.liveSeqs());
    this.#checkDefinitions();
    for (const log of this.#shard.logs.values()) {
      if (log.liveCount > 0 && (this.#definitions.has(definitionIdOf(log.id)) || this.#adopt(log)))
        await this.#read(log);
    }
    this.#report.queueCount = [...this.#definitions.values()].filter(({ kind }) => kind === "queue").length;
    if (this.corrections.length > 0 && this.#report.damage.length === 0) {
      this.#report.damage.push("The stored definitions do not agree with each other, or with the messages.");
    }
  }

  /** A lost delete leaves two definitions of one thing, and a lost declare leaves bindings that lead nowhere. */
  #checkDefinitions(): void {
    const latest = new Map<string, number>();
    const identityOf = (kind: string, name: string, vhost: string): string => JSON.stringify([kind, name, vhost]);
    for (const [id, definition] of this.#definitions) {
      const identity =
        definition.kind === "binding"
          ? identityOf("binding", JSON.stringify([definition.source, bindingIdentity(definition)]), definition.vhost)
          : identityOf(definition.kind, definition.name, definition.vhost);
      const earlier = latest.get(identity);
      if (earlier !== undefined) this.#remove(earlier, "it had been deleted and declared again");
      latest.set(identity, id);
    }
    for (const [id, definition] of this.#definitions) {
      if (definition.kind !== "binding") continue;
      // Definitions are restored in order, so its ends must be older. Built-in exchanges have no definition.
      const isThere = (kind: string, name: string): boolean =>
        (latest.get(identityOf(kind, name, definition.vhost)) ?? Infinity) < id ||
        (kind === "exchange" && name.startsWith("amq."));
      if (isThere("exchange", definition.source) && isThere(definition.destinationKind, definition.destination))
        continue;
      this.#remove(id, "one of its ends is lost");
    }
  }

  #remove(id: number, why: string): void {
    this.#report.consequences.push(`The ${describe(this.#definitions.get(id) as Definition)} is dropped: ${why}.`);
    this.#definitions.delete(id);
    for (const kind of Object.values(LogKind)) this.#shard.logs.get(logIdOf(id, kind))?.drop();
    this.corrections.undefine(id);
  }

  /** Gives a log whose definition is lost a new one, if it holds messages rather than deduplication keys. */
  #adopt(log: Log): boolean {
    const id = definitionIdOf(log.id);
    if (log.id !== logIdOf(id, LogKind.messages)) return this.#discard(log);
    const name = `queue-${id}`;
    this.#definitions.set(id, decodeDefinition(lostAndFoundQueue(name)));
    this.corrections.define(id, lostAndFoundQueue(name));
    const keys = this.#shard.logs.get(logIdOf(id, LogKind.keys));
    if (keys) this.#discard(keys);
    this.#report.consequences.push(
      `Queue '${name}' in vhost '${LOST_AND_FOUND_VHOST}' takes ${counted(log.liveCount, "message")} of a queue whose ` +
        "definition is lost.",
    );
    return true;
  }

  #discard(log: Log): false {
    this.corrections.settle(log.id, 0, log.nextSeq);
    log.drop();
    return false;
  }

  async #read(log: Log): Promise<void> {
    const { reader, chunks } = this.#shard;
    let intactCount = log.liveCount;
    for (const segment of log.extents) {
      const { chunk } = segment;
      if (chunk === undefined) continue;
      const path = chunks.nameOf(chunk.file.id);
      const seqs = segment.liveSeqs();
      const messages = await reader.readMessages(chunk, seqs);
      const damaged = seqs.filter((_, index) => messages[index] === undefined);
      if (hasMarks(chunk) && (await reader.readMarks(chunk)) === undefined) {
        this.#report.notes.push(
          `${path} has a damaged index at offset ${chunk.indexAt}, which the broker can rebuild.`,
        );
      }
      if (damaged.length === 0) continue;
      intactCount -= damaged.length;
      this.damagedFileIds.add(chunk.file.id);
      this.#report.damage.push(`${path} is damaged in the chunk whose index is at offset ${chunk.indexAt}`);
      this.#reportLost(segment, damaged);
      for (const seq of damaged) this.corrections.settle(log.id, seq, seq + 1);
    }
    if (log.id === logIdOf(definitionIdOf(log.id), LogKind.messages)) this.#report.messageCount += intactCount;
  }

  #reportLost({ logId, chunk }: Segment, seqs: readonly number[]): void {
    const id = definitionIdOf(logId);
    const definition = this.#definitions.get(id);
    const what = counted(seqs.length, logId === logIdOf(id, LogKind.messages) ? "message" : "deduplication key");
    const where = this.#shard.chunks.nameOf((chunk as Chunk).file.id);
    this.#report.consequences.push(
      `Lost: ${what} of ${definition ? describe(definition) : "an unknown queue"} (numbered ${inRanges(seqs)}) in ${where}.`,
    );
  }
}
