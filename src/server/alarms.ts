import { totalmem } from "node:os";
import { getHeapStatistics } from "node:v8";
import type { Logger } from "../broker/logger.ts";
import type { Shard } from "../storage/shard.ts";

const CHECK_INTERVAL_MS = 100;
const COLLECT_MIN_INTERVAL_MS = 1000;
/** The rest is for the runtime, the page cache and garbage that is yet to be collected. */
const MEMORY_SHARE = 0.6;
const HEAP_SHARE = 0.8;
/** An alarm clears a little short of where it was raised, so that it does not flap. */
const CLEAR_MARGIN = 0.05;

export const CUT_OFF_REASON = "waiting for the database";

export interface AlarmLimits {
  readonly memoryBytes: number;
  readonly diskFreeBytes: number;
}

export function defaultAlarmLimits(): AlarmLimits {
  const availableBytes = Math.min(totalmem(), process.constrainedMemory() || Infinity);
  return { memoryBytes: Math.floor(availableBytes * MEMORY_SHARE), diskFreeBytes: 64 * 1024 * 1024 };
}

/** An idle process collects no garbage, so without this a memory alarm might never clear. */
async function collectGarbage(): Promise<void> {
  const session = new (await import("node:inspector/promises")).Session();
  session.connect();
  await session.post("HeapProfiler.collectGarbage");
  // Disconnecting from inside the inspector's own callback deadlocks.
  await new Promise(setImmediate);
  session.disconnect();
}

/** Watches memory and disk, and says when publishers must be blocked. */
export class Alarms {
  /** In RabbitMQ's words. */
  reason: string | undefined;
  /** As of the last check. */
  diskFreeBytes = Infinity;
  readonly #shard: Shard;
  readonly #limits: AlarmLimits;
  readonly #logger: Logger;
  readonly #onChange: () => void;
  readonly #isCutOff: (() => boolean) | undefined;
  #isMemoryLow = false;
  #isDiskLow = false;
  #mayCollectAtMs = 0;
  #timer: NodeJS.Timeout | undefined;
  #checking: Promise<void> | undefined;

  constructor(shard: Shard, limits: AlarmLimits, logger: Logger, onChange: () => void, isCutOff?: () => boolean) {
    this.#shard = shard;
    this.#limits = limits;
    this.#logger = logger;
    this.#onChange = onChange;
    this.#isCutOff = isCutOff;
  }

  async start(): Promise<void> {
    await this.#check();
    this.#timer = setInterval(() => {
      this.#checking ??= this.#check()
        .catch((error) => this.#logger.error({ err: error }, "cannot check memory and disk"))
        .finally(() => {
          this.#checking = undefined;
        });
    }, CHECK_INTERVAL_MS);
  }

  async stop(): Promise<void> {
    clearInterval(this.#timer);
    await this.#checking;
  }

  async #check(): Promise<void> {
    this.#isMemoryLow = await this.#checkMemory();
    this.#publish();
    const minBytes = this.#limits.diskFreeBytes * (this.#isDiskLow ? 1 + CLEAR_MARGIN : 1);
    this.diskFreeBytes = await this.#shard.freeBytes();
    this.#isDiskLow = this.diskFreeBytes < minBytes || this.#shard.isOutOfSpace;
    this.#publish();
  }

  /** It goes by what is in use rather than by resident size, which need not shrink when memory is freed. */
  #isOverLimit(): boolean {
    const heap = getHeapStatistics();
    const share = this.#isMemoryLow ? 1 - CLEAR_MARGIN : 1;
    return (
      heap.used_heap_size + heap.external_memory > this.#limits.memoryBytes * share ||
      heap.used_heap_size > heap.heap_size_limit * HEAP_SHARE * share
    );
  }

  async #checkMemory(): Promise<boolean> {
    if (!this.#isOverLimit()) return false;
    const beganMs = performance.now();
    if (beganMs < this.#mayCollectAtMs) return true;
    if (this.#shard.memory.bytes > 0) this.#shard.requestCheckpoint();
    await collectGarbage();
    // Collecting stops everything, so it gets a twentieth of the time at most.
    this.#mayCollectAtMs = beganMs + Math.max(COLLECT_MIN_INTERVAL_MS, 20 * (performance.now() - beganMs));
    return this.#isOverLimit();
  }

  #publish(): void {
    const lacking = [this.#isDiskLow && "disk", this.#isMemoryLow && "memory"].filter(Boolean).join(" & ");
    const shortage = lacking ? `low on ${lacking}` : undefined;
    const reason = shortage ?? (this.#isCutOff?.() ? CUT_OFF_REASON : undefined);
    if (reason === this.reason) return;
    this.reason = reason;
    if (reason) this.#logger.warn({ reason }, "publishers are blocked");
    else this.#logger.info({}, "publishers are no longer blocked");
    this.#onChange();
  }
}
