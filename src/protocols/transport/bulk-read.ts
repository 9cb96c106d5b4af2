import { readSync } from "node:fs";
import { Socket } from "node:net";
import type { Duplex } from "node:stream";

/** The most that Node reads from a socket at a time. */
export const NODE_READ_BYTES = 64 * 1024;

/** Node documents no way to a socket's descriptor. Its handle has it, except on Windows, where that says -1. */
function plainDescriptorOf(socket: Duplex): number {
  if (!(socket instanceof Socket) || "encrypted" in socket) return -1;
  return (socket as Socket & { _handle: { fd: number } | null })._handle?.fd ?? -1;
}

/**
 * Takes what has arrived on a plain TCP socket, without waiting. Each read makes the kernel acknowledge and wake the
 * sender, so fewer of them move large bodies faster. Undefined leaves the reading to Node, which also reports the end.
 */
export function bulkRead(socket: Duplex, maxBytes: number): Buffer | undefined {
  const descriptor = plainDescriptorOf(socket);
  // What Node has read already must come first.
  if (descriptor < 0 || socket.readableLength > 0 || socket.destroyed) return undefined;
  const buffer = Buffer.allocUnsafeSlow(maxBytes);
  try {
    const bytes = buffer.subarray(0, readSync(descriptor, buffer));
    // A few bytes must not keep all of the buffer alive.
    if (bytes.length > 0) return bytes.length < maxBytes / 2 ? Buffer.from(bytes) : bytes;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "EAGAIN") socket.destroy(error as Error);
  }
  return undefined;
}
