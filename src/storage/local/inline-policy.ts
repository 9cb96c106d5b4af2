const INLINE_MAX_BYTES = 32 * 1024;
const INLINE_MAX_MS = 0.5;

/**
 * Decides when to sync on the event loop itself, which spares a publisher that waits for each confirm two thread
 * hand-overs. It does so only for a small batch, on a disk that has been quick, when the loop has had nothing else to do.
 */
export class InlinePolicy {
  #typicalMs = 0;
  #beganMs = 0;
  #isSmall = false;
  #idleMsBefore = 0;

  begin(isAwaited: boolean, bytes: number): boolean {
    const idleMs = performance.nodeTiming.idleTime;
    const hasIdled = idleMs > this.#idleMsBefore;
    this.#idleMsBefore = idleMs;
    this.#isSmall = bytes <= INLINE_MAX_BYTES;
    this.#beganMs = performance.now();
    return isAwaited && this.#isSmall && hasIdled && this.#typicalMs < INLINE_MAX_MS;
  }

  end(): void {
    if (this.#isSmall) this.#typicalMs += (performance.now() - this.#beganMs - this.#typicalMs) / 16;
  }
}
