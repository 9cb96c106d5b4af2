import { type Backend, DamageError } from "./backend.ts";
import { type CheckpointRow, decodeJsonRow, decodeSegmentRow, parseRowKey } from "./catalog-rows.ts";
import { ChunkFile } from "./chunk-files.ts";
import { type DefinitionChanges, definitionIdOf, logIdsOf } from "./definition-changes.ts";
import { type Changes, readRecords } from "./journal-records.ts";
import { Log } from "./log.ts";
import type { LogContext } from "./log-context.ts";

/** Rebuilds a shard from its catalog and the journal after it. It reads no chunk, and writes nothing of its own. */
export class Recovery {
  readonly definitions = new Map<number, string>();
  readonly #context: LogContext;
  readonly #backend: Backend;
  readonly #definitionChanges: DefinitionChanges;
  /** By log. A settle can name messages that were never written, and can come before the publish of earlier ones. */
  readonly #settledEndSeqs = new Map<number, number>();

  constructor(context: LogContext, backend: Backend, definitionChanges: DefinitionChanges) {
    this.#context = context;
    this.#backend = backend;
    this.#definitionChanges = definitionChanges;
  }

  async run(): Promise<void> {
    const { journal, logs } = this.#context;
    const checkpoint = this.#readCatalog(await this.#backend.catalog.load());
    await this.#reconcileFiles();
    const changes = this.#replayer();
    let isUnclean = checkpoint?.isFinal === false;
    await this.#backend.journal.replay(checkpoint?.position, (records) => {
      isUnclean = true;
      journal.unmarkedBytes += this.#backend.journal.storedBytes(records.length);
      readRecords(records, changes);
    });
    // Or a repair that replays too much would apply these settles to new messages.
    for (const [logId, endSeq] of this.#settledEndSeqs) {
      if (this.definitions.has(definitionIdOf(logId))) this.#log(logId).skipTo(endSeq);
    }
    if (isUnclean) for (const log of logs.values()) log.flagAllDelivered();
  }

  #log(id: number): Log {
    const { logs } = this.#context;
    const log = logs.get(id) ?? new Log(id, this.#context);
    logs.set(id, log);
    return log;
  }

  #readCatalog(rows: Map<string, Buffer>): CheckpointRow | undefined {
    const { files, logs } = this.#context;
    const fileOf = (id: number, bytes: number): ChunkFile => files.get(id) ?? files.add(new ChunkFile(id, bytes));
    let checkpoint: CheckpointRow | undefined;
    for (const [key, value] of rows) {
      const { kind, id, firstSeq } = parseRowKey(key);
      if (kind === "checkpoint") checkpoint = decodeJsonRow<CheckpointRow>(value);
      else if (kind === "definition") this.definitions.set(id, value.toString());
      else if (kind === "log") this.#log(id).nextSeq = decodeJsonRow<number>(value);
      else if (kind === "segment") this.#log(id).adopt(decodeSegmentRow(id, firstSeq, value, fileOf));
      else throw new Error(`the catalog has a row of the unknown kind '${key}'`);
    }
    for (const log of logs.values()) log.segments.items.sort((a, b) => a.firstSeq - b.firstSeq);
    files.nextId = Math.max(files.nextId, checkpoint?.nextFileId ?? 0);
    this.#definitionChanges.nextId = checkpoint?.nextDefinitionId ?? 1;
    return checkpoint;
  }

  /** A file that the catalog does not name held transient messages, or was left by a crash. It counts as dead. */
  async #reconcileFiles(): Promise<void> {
    const { files, chunks } = this.#context;
    const present = new Set(await chunks.list());
    for (const id of files.ids) {
      if (!present.has(id)) throw new DamageError(chunks.nameOf(id), 0, "the catalog refers to it, but it is missing");
    }
    for (const id of present) if (!files.get(id)) files.add(new ChunkFile(id, 0));
  }

  #replayer(): Changes {
    const { logs } = this.#context;
    return {
      define: (id, definition) => {
        this.definitions.set(id, definition);
        this.#definitionChanges.add(id, definition);
      },
      undefine: (id) => {
        this.definitions.delete(id);
        this.#definitionChanges.remove(id);
        for (const logId of logIdsOf(id)) logs.get(logId)?.drop();
      },
      publish: (logId, seq, message) => this.#log(logId).applyPublish(seq, message),
      settle: (logId, fromSeq, endSeq) => {
        logs.get(logId)?.applySettle(fromSeq, endSeq);
        this.#settledEndSeqs.set(logId, Math.max(endSeq, this.#settledEndSeqs.get(logId) ?? 0));
      },
      attempts: (logId, seq, attempts) => logs.get(logId)?.applyAttempts(seq, attempts),
    };
  }
}
