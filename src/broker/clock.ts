/** Time and the event loop, as the broker and the store see them. Tests and the simulator supply their own. */
export interface Clock {
  nowMs(): number;
  /** Calls back once after `delayMs`, or sooner if that is long, and returns a function that cancels the call. */
  after(delayMs: number, callback: () => void): () => void;
  /** Calls back once the input that is waiting now has been handled. */
  defer(callback: () => void): void;
  /** Like `defer`, for a long job between two slices of its work. While clients are busy, it waits longer. */
  giveWay(callback: () => void): void;
}
