const TICKS_PER_INTERVAL = 2;
const SILENT_INTERVALS_MAX = 2;

export interface HeartbeatPeer {
  /** Numbers that change whenever anything is read or written. */
  readonly readCount: number;
  readonly writeCount: number;
  /** The broker has stopped reading by its own choice, so silence proves nothing. */
  readonly isMuted: boolean;
  sendHeartbeat(): void;
  onSilence(): void;
}

/** Starts heartbeats in both directions, and returns what stops them. It counts ticks, so a clock change is harmless. */
export function startHeartbeat(peer: HeartbeatPeer, intervalMs: number): () => void {
  let { readCount, writeCount } = peer;
  let silentTicks = 0;
  const timer = setInterval(() => {
    silentTicks = peer.readCount === readCount && !peer.isMuted ? silentTicks + 1 : 0;
    if (peer.writeCount === writeCount) peer.sendHeartbeat();
    ({ readCount, writeCount } = peer);
    if (silentTicks >= TICKS_PER_INTERVAL * SILENT_INTERVALS_MAX) peer.onSilence();
  }, intervalMs / TICKS_PER_INTERVAL);
  return () => clearInterval(timer);
}
