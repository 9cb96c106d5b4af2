const MIB = 1024 * 1024;

export interface Budgets {
  /** Messages in memory that are not in a chunk yet. Passing it starts a checkpoint. */
  readonly memoryBytes: number;
  /** Journal written since the last checkpoint, which is also what a recovery replays. */
  readonly journalBytes: number;
  /** Messages read back from chunks. */
  readonly cacheBytes: number;
  readonly segmentSlots: number;
  /** Past this, the next chunk goes in a new file. Offsets in a file have 32 bits. */
  readonly chunkFileBytes: number;
}

export const DEFAULT_BUDGETS: Budgets = {
  memoryBytes: 40 * MIB,
  journalBytes: 32 * MIB,
  cacheBytes: 12 * MIB,
  segmentSlots: 4096,
  chunkFileBytes: 1024 * MIB,
};

/** How far past a budget publishers may go while a checkpoint catches up. */
export const OVERDRAFT = 1.5;
