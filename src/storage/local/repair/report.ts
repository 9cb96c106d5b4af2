/** What a look at a data folder found, in sentences for the operator. */
export interface Report {
  /** Synced data that is not as it was written. With none, the folder is sound. */
  readonly damage: string[];
  /** What that costs, and what a repair does about it. */
  readonly consequences: string[];
  /** Worth knowing, but the broker deals with it by itself. */
  readonly notes: string[];
  queueCount: number;
  messageCount: number;
}

export function emptyReport(): Report {
  return { damage: [], consequences: [], notes: [], queueCount: 0, messageCount: 0 };
}

export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

/** Rising numbers, as in "3, 7-9". */
export function inRanges(numbers: readonly number[]): string {
  const parts = numbers.map((number, index) => {
    if (numbers[index - 1] !== number - 1) return `${index > 0 ? ", " : ""}${number}`;
    return numbers[index + 1] === number + 1 ? "" : `-${number}`;
  });
  return parts.join("");
}
