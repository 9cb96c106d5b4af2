import type { Message } from "../message/message.ts";

/** A message's object, and the slack that a garbage-collected heap needs for it. */
export const MESSAGE_OVERHEAD_BYTES = 400;
const BLOCK_OVERHEAD_BYTES = 400;
const SLOT_BYTES = 16;

/** Counts the memory that resident messages keep alive: whole read buffers, not just their own part of them. */
export class MemoryAccount {
  bytes = 0;

  hold(message: Message): void {
    if (message.holders++ > 0) return;
    this.bytes += ownBytes(message);
    if (message.block.holders++ === 0) this.bytes += message.block.size + BLOCK_OVERHEAD_BYTES;
  }

  release(message: Message): void {
    if (--message.holders > 0) return;
    this.bytes -= ownBytes(message);
    if (--message.block.holders === 0) this.bytes -= message.block.size + BLOCK_OVERHEAD_BYTES;
  }

  countSlots(change: number): void {
    this.bytes += change * SLOT_BYTES;
  }
}

function ownBytes(message: Message): number {
  return message.pieces === undefined ? MESSAGE_OVERHEAD_BYTES : MESSAGE_OVERHEAD_BYTES + message.bodyBytes;
}
