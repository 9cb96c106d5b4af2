import type { LoadedMessages } from "./loaded-messages.ts";

const WINDOW_MIN_BYTES = 8 * 1024;
const WINDOW_MAX_BYTES = 1024 * 1024;

interface Load {
  readonly into: LoadedMessages;
  readonly seqs: readonly number[];
  readonly bytes: number;
}

/** Bounds the messages that all logs have read back, by dropping the oldest loads. */
export class ReadCache {
  readonly #budgetBytes: number;
  readonly #loads = new Set<Load>();
  readonly #loadCounts = new Map<LoadedMessages, number>();
  #bytes = 0;
  #pendingCount = 0;

  constructor(budgetBytes: number) {
    this.#budgetBytes = budgetBytes;
  }

  /** Returns how much this load may read: the more logs are being read, the less, so they do not evict each other. */
  begin(): number {
    const share = this.#budgetBytes / (2 * (this.#loadCounts.size + ++this.#pendingCount));
    return Math.min(WINDOW_MAX_BYTES, Math.max(Math.min(WINDOW_MIN_BYTES, this.#budgetBytes / 4), share));
  }

  end(into: LoadedMessages, seqs: readonly number[], bytes: number): void {
    this.#pendingCount--;
    if (seqs.length === 0) return;
    for (const oldest of this.#loads) {
      if (this.#bytes + bytes <= this.#budgetBytes) break;
      this.#evict(oldest);
    }
    this.#loads.add({ into, seqs, bytes });
    this.#loadCounts.set(into, (this.#loadCounts.get(into) ?? 0) + 1);
    this.#bytes += bytes;
  }

  #evict(load: Load): void {
    const { into, seqs, bytes } = load;
    into.deleteAll(seqs);
    this.#loads.delete(load);
    this.#bytes -= bytes;
    const remaining = (this.#loadCounts.get(into) as number) - 1;
    if (remaining === 0) this.#loadCounts.delete(into);
    else this.#loadCounts.set(into, remaining);
  }
}
