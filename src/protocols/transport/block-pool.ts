import { Block } from "../../message/block.ts";

export const SMALL_BLOCK_BYTES = 4 * 1024;
export const LARGE_BLOCK_BYTES = 64 * 1024;

const POOLED_BYTES_PER_SIZE = 4 * 1024 * 1024;

/** Write buffers shared by all connections, so that an idle one holds none. */
export class BlockPool {
  readonly #small: Block[] = [];
  readonly #large: Block[] = [];

  take(minBytes: number): Block {
    if (minBytes <= SMALL_BLOCK_BYTES) return this.#small.pop() ?? Block.allocate(SMALL_BLOCK_BYTES);
    if (minBytes <= LARGE_BLOCK_BYTES) return this.#large.pop() ?? Block.allocate(LARGE_BLOCK_BYTES);
    return Block.allocate(minBytes);
  }

  give(block: Block): void {
    const free = block.size === SMALL_BLOCK_BYTES ? this.#small : this.#large;
    if (block.size <= LARGE_BLOCK_BYTES && free.length * block.size < POOLED_BYTES_PER_SIZE) free.push(block);
  }
}
