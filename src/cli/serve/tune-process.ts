import { getHeapStatistics, setFlagsFromString } from "node:v8";

const KEPT_FREE_BYTES = 48 * 1024 * 1024;
const SMALL_HEAP_BYTES = 48 * 1024 * 1024;
/** The most that V8 ever chooses by itself. */
const SMALL_HEAP_GROWTH_PERCENT = 300;
const SETTLE_MS = 10_000;
const HEAP_CHECK_INTERVAL_MS = 100;

/** V8 counts buffers against a limit that is a multiple of the heap, so a small heap is fully collected far too often. */
function giveSmallHeapRoom(): void {
  let percent = 0; // V8 decides.
  let smallFromMs = 0;
  setInterval(() => {
    // A heap that has just been large is likely to grow again, and would then take too much.
    if (getHeapStatistics().total_heap_size > SMALL_HEAP_BYTES) smallFromMs = performance.now() + SETTLE_MS;
    const wanted = performance.now() < smallFromMs ? 0 : SMALL_HEAP_GROWTH_PERCENT;
    if (wanted !== percent) setFlagsFromString(`--heap-growing-percent=${wanted}`);
    percent = wanted;
  }, HEAP_CHECK_INTERVAL_MS).unref();
}

/**
 * Suits the runtime to a stream of short-lived read buffers. These settings are process-wide, so an embedded broker
 * goes without them.
 */
export function tuneProcess(): void {
  // Buffers freed in the background count as live until the next collection, and that makes every other one a full one.
  setFlagsFromString("--no-concurrent-array-buffer-sweeping");
  giveSmallHeapRoom();
  // Once it has freed a block, glibc keeps twice that size for reuse (see mallopt). Otherwise it would hand the pages
  // of each collection back, and fault them in again. This block is never touched, so it takes no memory.
  Buffer.allocUnsafeSlow(KEPT_FREE_BYTES / 2);
}
