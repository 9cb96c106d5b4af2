import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { type Database, isPassing, type Statement } from "./database.ts";

const RETRY_MS = 200;

/** A shard's writes form two sequences, so that a checkpoint does not hold the journal up. */
export type Lane = "journal" | "checkpoint";

/** Another node has taken the shard, or the database no longer has what it had acknowledged. */
export class FencedError extends Error {}

/** A shard, and the tenure that it had when it was last looked at. */
export interface Vacancy {
  readonly id: number;
  readonly tenure: string | null;
}

/** Changes for `write`: named queries of a `WITH`, which must act only on the rows of `fence (shard, seq)`. */
export interface Write extends Statement {
  /** From `$5` on. */
  readonly values: unknown[];
}

// The holder is checked here, on the database's clock, however old the view was that led to the claim.
const CLAIM = `
  WITH claimed AS (
    INSERT INTO leveret.shards AS shard VALUES ($1, $2, $3)
    ON CONFLICT (id) DO UPDATE SET holder = $2, tenure = $3
    WHERE shard.tenure IS NOT DISTINCT FROM $4 AND NOT EXISTS (
      SELECT FROM leveret.nodes WHERE id = shard.holder AND id <> $2 AND expires_at > clock_timestamp())
    RETURNING id)
  INSERT INTO leveret.fences SELECT id, unnest(ARRAY['journal', 'checkpoint']), $3 FROM claimed
  ON CONFLICT (shard, lane) DO UPDATE SET tenure = $3
  RETURNING lane, seq::float8`;

// An update, because a mere `WHERE EXISTS` reads a snapshot, and lets the old holder write during a takeover.
const FENCE = "UPDATE leveret.fences SET seq = $4::bigint WHERE shard = $1 AND lane = $2 AND tenure = $3";

/**
 * One node's hold on one shard, from its claim to the next. Every write moves a fence row on by one, in the same
 * statement. So it happens exactly once however often it is sent, and never after another node's claim.
 */
export class Tenure {
  readonly shardId: number;
  /** Random, since a counter could repeat itself in a database that was restored. */
  readonly id: string;
  /** Called with the cause when the database stops answering, and with nothing when it answers again. */
  onOutage: (cause?: Error) => void = () => {};
  /** Called when a write has shown that the tenure is over. */
  onFenced: () => void = () => {};
  readonly #database: Database;
  readonly #seqs: Map<Lane, number>;
  readonly #lastWrites = new Map<Lane, Promise<void>>();
  readonly #interrupts = new Set<(cause: Error) => void>();
  #stalledCount = 0;
  #endCause: Error | undefined;

  private constructor(database: Database, shardId: number, id: string, seqs: Map<Lane, number>) {
    this.#database = database;
    this.shardId = shardId;
    this.id = id;
    this.#seqs = seqs;
  }

  /** Resolves to undefined if the shard has changed hands since it was seen, or another holder's lease is running. */
  static async claim(database: Database, shard: Vacancy, nodeId: string): Promise<Tenure | undefined> {
    const id = randomUUID();
    const values = [shard.id, nodeId, id, shard.tenure];
    const fences = await database.query<{ lane: Lane; seq: number }>({ text: CLAIM, values });
    if (fences.length === 0) return undefined;
    return new Tenure(database, shard.id, id, new Map(fences.map(({ lane, seq }) => [lane, seq])));
  }

  /** A read or a write is waiting for the database. */
  get isStalled(): boolean {
    return this.#stalledCount > 0;
  }

  get hasEnded(): boolean {
    return this.#endCause !== undefined;
  }

  /** The number of the lane's last write. */
  seqOf(lane: Lane): number {
    return this.#seqs.get(lane) as number;
  }

  /** `$1` is the shard. An outage is waited out. */
  read<Row extends object>(statement: Statement): Promise<Row[]> {
    const values = [this.shardId, ...(statement.values ?? [])];
    return this.#persist(() => this.#database.query<Row>({ ...statement, values }));
  }

  /** Resolves once it is committed, on the standby too. An outage is waited out. After a failure, the lane is shut. */
  write(lane: Lane, write: Write): Promise<void> {
    const written = (this.#lastWrites.get(lane) ?? Promise.resolve()).then(() => this.#writeNext(lane, write));
    this.#lastWrites.set(lane, written);
    return written;
  }

  /** Reads are not fenced. This shows that nothing written before it has been lost, or changed by another holder. */
  verify(lane: Lane): Promise<void> {
    return this.write(lane, { text: "nothing AS (SELECT)", values: [] });
  }

  /** Rejects everything in progress and to come, even a write that the database goes on to commit. */
  end(cause: Error): void {
    this.#endCause ??= cause;
    for (const interrupt of this.#interrupts) interrupt(cause);
  }

  /** Ends it, and lets another node claim the shard without waiting for the lease. */
  async release(): Promise<void> {
    this.end(new Error("the shard was given up"));
    const text = "UPDATE leveret.shards SET holder = NULL WHERE id = $1 AND tenure = $2";
    await this.#database.query({ text, values: [this.shardId, this.id] });
  }

  async #writeNext(lane: Lane, write: Write): Promise<void> {
    const { query } = this.#database;
    const seq = this.seqOf(lane) + 1;
    const fence = [this.shardId, lane, this.id, seq];
    const text = `WITH fence AS (${FENCE} AND seq = $4 - 1 RETURNING shard, seq), ${write.text} SELECT FROM fence`;
    const rows = await this.#persist(async () => {
      const written = await query({ ...write, text, values: [...fence, ...write.values] });
      // An earlier try may have been committed unseen. Finding it does not show that the standby has it, but a
      // commit that comes after it does.
      return written.length > 0 ? written : query({ text: `${FENCE} AND seq = $4 RETURNING seq`, values: fence });
    });
    if (rows.length === 0) {
      const error = new FencedError(`shard ${this.shardId} has another holder, or the database has lost writes to it`);
      this.end(error);
      this.onFenced();
      throw error;
    }
    this.#seqs.set(lane, seq);
  }

  async #persist<Result>(attempt: () => Promise<Result>): Promise<Result> {
    let isStalled = false;
    try {
      for (;;) {
        try {
          return await this.#unlessEnded(attempt);
        } catch (error) {
          if (this.#endCause || !isPassing(error)) throw error;
          if (!isStalled && this.#stalledCount++ === 0) this.onOutage(error as Error);
          isStalled = true;
        }
        await this.#unlessEnded(() => sleep(RETRY_MS));
      }
    } finally {
      if (isStalled && --this.#stalledCount === 0 && !this.#endCause) this.onOutage();
    }
  }

  #unlessEnded<Result>(start: () => Promise<Result>): Promise<Result> {
    if (this.#endCause) return Promise.reject(this.#endCause);
    return new Promise((resolve, reject) => {
      this.#interrupts.add(reject);
      start()
        .then(resolve, reject)
        .finally(() => this.#interrupts.delete(reject));
    });
  }
}
