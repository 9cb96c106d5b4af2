import { Block } from "../../message/block.ts";

const FRAME_OVERHEAD_BYTES = 256;

export interface HeldFrame {
  readonly type: number;
  readonly payload: Block;
}

/** Frames of channels that must wait, for a sync or for an alarm to clear, while the others go on. */
export class HeldFrames {
  bytes = 0;
  readonly #byChannel = new Map<number, HeldFrame[]>();

  get isEmpty(): boolean {
    return this.#byChannel.size === 0;
  }

  isSuspended(channelId: number): boolean {
    return this.#byChannel.size > 0 && this.#byChannel.has(channelId);
  }

  suspend(channelId: number): void {
    this.#byChannel.set(channelId, []);
  }

  /** Keeps a copy, so that it does not hold on to the whole read. */
  add(channelId: number, type: number, block: Block, start: number, end: number): void {
    this.#keep(channelId, { type, payload: new Block(Buffer.from(block.slice(start, end - start))) });
  }

  /** Hands over a channel's frames in order, until it is suspended again. */
  resume(channelId: number, handle: (frame: HeldFrame) => void): void {
    const frames = this.#byChannel.get(channelId) ?? [];
    this.#byChannel.delete(channelId);
    for (const frame of frames) {
      this.bytes -= frame.payload.size + FRAME_OVERHEAD_BYTES;
      if (this.#byChannel.has(channelId)) this.#keep(channelId, frame);
      else handle(frame);
    }
  }

  #keep(channelId: number, frame: HeldFrame): void {
    this.#byChannel.get(channelId)?.push(frame);
    this.bytes += frame.payload.size + FRAME_OVERHEAD_BYTES;
  }
}
