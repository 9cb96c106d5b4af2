import type { Message } from "../message/message.ts";
import type { Segment } from "./segment.ts";

/** A message's object, and the slack that a garbage-collected heap needs for it. */
export const MESSAGE_OVERHEAD_BYTES = 400;
const BLOCK_OVERHEAD_BYTES = 400;
const SLOT_BYTES = 16;
const BACKLOG_SURCHARGE_BYTES = 2000;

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

  holdSlot(): void {
    this.bytes += SLOT_BYTES;
  }

  /**
   * For a full segment behind a deep backlog. Its messages will not be consumed soon, so they are made to count for
   * more: written out early, they are garbage while still young, which takes less time and half the memory.
   */
  surcharge(segment: Segment): void {
    const sharers = segment.messages[segment.slotCount - 1]?.holders ?? 1;
    segment.surchargeBytes = Math.floor((segment.liveCount * BACKLOG_SURCHARGE_BYTES) / sharers);
    this.bytes += segment.surchargeBytes;
  }

  releaseSlots(segment: Segment): void {
    this.bytes -= segment.slotCount * SLOT_BYTES + segment.surchargeBytes;
  }
}

function ownBytes(message: Message): number {
  return message.pieces === undefined ? MESSAGE_OVERHEAD_BYTES : MESSAGE_OVERHEAD_BYTES + message.bodyBytes;
}
