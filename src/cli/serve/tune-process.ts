import { setFlagsFromString } from "node:v8";

const KEPT_FREE_BYTES = 48 * 1024 * 1024;

/**
 * Suits the runtime to a stream of short-lived read buffers. These settings are process-wide, so an embedded broker
 * goes without them.
 */
export function tuneProcess(): void {
  // Buffers freed in the background count as live until the next collection, and that makes every other one a full one.
  setFlagsFromString("--no-concurrent-array-buffer-sweeping");
  // Once it has freed a block, glibc keeps twice that size for reuse (see mallopt). Otherwise it would hand the pages
  // of each collection back, and fault them in again. This block is never touched, so it takes no memory.
  Buffer.allocUnsafeSlow(KEPT_FREE_BYTES / 2);
}
