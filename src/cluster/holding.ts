import { setTimeout as sleep } from "node:timers/promises";
import type { Logger } from "../broker/logger.ts";
import type { Database } from "../storage/postgres/database.ts";
import { FencedError, Tenure } from "../storage/postgres/tenure.ts";
import { endWritesOf, type ShardView } from "./leases.ts";

/** The wait after a failure. It doubles while the shard can be claimed but not opened, as when it is damaged. */
const RETRY_MIN_MS = 1000;
const RETRY_MAX_MS = 30_000;

/** A shard that is being served. */
export interface Service {
  /** Resolves once it has stopped, on request or because its storage failed. */
  readonly stopped: Promise<unknown>;
  stop(): Promise<void>;
}

export interface HoldingParts<Served extends Service> {
  readonly database: Database;
  readonly nodeId: string;
  readonly logger: Logger;
  /** Recovers the shard and serves it. Stopping it must release the tenure. */
  open(tenure: Tenure): Promise<Served>;
  /** The shard has been claimed, or has been closed. */
  onMoved(): void;
}

/** One shard on this node, from the attempt to claim it until it is closed. */
export class Holding<Served extends Service> {
  /** Resolves to the `failedOpens` for this node's next attempt, once it is time for that. Never rejects. */
  readonly ended: Promise<number>;
  tenure: Tenure | undefined;
  /** Set while it takes clients. */
  served: Served | undefined;
  readonly #parts: HoldingParts<Served>;
  readonly #leaving = new AbortController();

  /** `failedOpens` is how many times in a row this node has claimed the shard and could not open it. */
  constructor(parts: HoldingParts<Served>, shard: ShardView, failedOpens: number) {
    this.#parts = parts;
    this.ended = this.#hold(shard).then(
      () => 0,
      (error: Error) => this.#backOff(shard, error, this.tenure === undefined ? 0 : failedOpens + 1),
    );
  }

  get isLeaving(): boolean {
    return this.#leaving.signal.aborted;
  }

  /** Closes it in good order, unless that would mean waiting for the database. */
  giveUp(): void {
    this.#leaving.abort();
    if (this.tenure?.isStalled) this.tenure.end(new Error("the database is unreachable"));
    // A failure has been logged where it happened.
    this.served?.stop().catch(() => {});
    this.served = undefined;
  }

  /** Another node has it, or may have. Nothing is confirmed from here on. */
  lose(): void {
    if (!this.isLeaving) this.#parts.logger.warn({ shard: this.tenure?.shardId }, "lost the lease of a shard");
    this.tenure?.end(new FencedError("the lease was lost"));
    this.giveUp();
  }

  async #hold(shard: ShardView): Promise<void> {
    const { database, nodeId, logger, onMoved } = this.#parts;
    if (shard.holder !== null && shard.holder !== nodeId) await endWritesOf(database, shard.holder);
    const tenure = await Tenure.claim(database, shard, nodeId);
    if (tenure === undefined) return;
    if (this.isLeaving) return tenure.release();
    this.tenure = tenure;
    onMoved();
    tenure.onOutage = (cause) => this.#noteOutage(shard, cause);
    tenure.onFenced = () => this.lose();

    const served = await this.#parts.open(tenure);
    this.served = served;
    if (this.isLeaving) this.giveUp();
    else logger.info({ shard: shard.id }, "serving a shard");
    await served.stopped;
    this.served = undefined;
    onMoved();
    logger.info({ shard: shard.id }, "no longer serving a shard");
  }

  /** Another node's claim cuts the wait short, so that it cannot delay a takeover from that node. */
  async #backOff({ id }: ShardView, { message }: Error, failedOpens: number): Promise<number> {
    if (this.isLeaving) return 0;
    const retryMs = Math.min(RETRY_MIN_MS * 2 ** Math.max(0, failedOpens - 1), RETRY_MAX_MS);
    this.#parts.logger.error({ shard: id, reason: message, retryMs }, "cannot take a shard; trying again");
    return sleep(retryMs, failedOpens, { signal: this.#leaving.signal }).catch(() => 0);
  }

  #noteOutage({ id }: ShardView, cause: Error | undefined): void {
    if (cause) this.#parts.logger.warn({ shard: id, reason: cause.message }, "a shard is waiting for the database");
    if (this.isLeaving) this.giveUp();
  }
}
