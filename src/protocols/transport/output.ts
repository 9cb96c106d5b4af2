import type { Duplex } from "node:stream";
import { Task, type Turn } from "../../broker/turn.ts";
import { Block } from "../../message/block.ts";
import { type BlockPool, LARGE_BLOCK_BYTES, SMALL_BLOCK_BYTES } from "./block-pool.ts";

/** With this much unsent, deliveries stop. */
const CONGESTED_BYTES = 512 * 1024;
/**
 * While the system takes large bodies as fast as they are written, a turn may send this much. A turn reads up to 2 MiB
 * from a publisher: sending less would keep bodies here until only a full garbage collection could free them.
 */
const BURST_BYTES = 3 * 1024 * 1024;
const EARLY_FLUSH_BYTES = 256 * 1024;

const NO_BLOCK = Block.allocate(0);

/** What a connection has yet to send. It is gathered in pooled blocks and written once a turn, or as blocks fill. */
export class Output {
  /** Where the latest `claim` points. */
  block = NO_BLOCK;
  isCongested = false;
  /** The memory that unsent output holds. */
  backlogBytes = 0;
  writeCount = 0;
  sentBytes = 0;
  readonly #socket: Duplex;
  readonly #pool: BlockPool;
  readonly #turn: Turn;
  readonly #onDrained: () => void;
  readonly #flushTask = new Task(() => this.#flushUnlessBackedUp());
  #length = 0;
  /** The part of `block` before this is already among `#parts`. */
  #partAt = 0;
  #parts: Buffer[] = [];
  #fullBlocks: Block[] = [];
  #gatheredBytes = 0;
  #isBusy = false;
  #isPassing = false;
  #isShut = false;

  constructor(socket: Duplex, pool: BlockPool, turn: Turn, onDrained: () => void) {
    this.#socket = socket;
    this.#pool = pool;
    this.#turn = turn;
    this.#onDrained = onDrained;
  }

  /** Unlike `isCongested`, it passes even after `shut`. */
  get isBackedUp(): boolean {
    if (this.backlogBytes <= CONGESTED_BYTES) return false;
    return !this.#isPassing || this.backlogBytes > BURST_BYTES || this.#socket.writableLength > 0;
  }

  /** Claims room that must be filled at once, and returns its offset. It may replace `block`. */
  claim(count: number): number {
    const at = this.#length;
    if (at + count > this.block.size) return this.#claimInNewBlock(count);
    this.#length = at + count;
    return at;
  }

  copy(bytes: Uint8Array): void {
    const at = this.claim(bytes.length);
    this.block.bytes.set(bytes, at);
  }

  /** Sends bytes without copying them. They must not change, and must follow a `claim`. */
  pass(bytes: Buffer): void {
    this.#closePart();
    this.#parts.push(bytes);
    this.#isPassing = true;
    this.#gather(bytes.length);
  }

  /** Call after a frame with large bodies, so that they do not wait for the end of the turn. */
  flushIfLarge(): void {
    if (this.#gatheredBytes >= EARLY_FLUSH_BYTES) this.#flushUnlessBackedUp();
  }

  /** For answers that a sync has released: the next turn would first read all that has arrived meanwhile. */
  flushBeforeInput(): void {
    queueMicrotask(this.#flushTask.run);
  }

  /** From now on it reports congestion, so that nothing more is delivered. Replies still go out. */
  shut(): void {
    this.#isShut = true;
    this.isCongested = true;
  }

  flush(): void {
    this.#closeBlock();
    const socket = this.#socket;
    const parts = this.#parts;
    const blocks = this.#fullBlocks;
    const bytes = this.#gatheredBytes;
    const last = parts.pop();
    if (last === undefined) return;
    this.#parts = [];
    this.#fullBlocks = [];
    this.#gatheredBytes = 0;
    this.#isBusy = parts.length > 0 || last.length > SMALL_BLOCK_BYTES;
    this.writeCount++;
    if (!socket.writable) return;
    if (parts.length > 0) socket.cork();
    for (const part of parts) {
      this.sentBytes += part.length;
      socket.write(part);
    }
    this.sentBytes += last.length;
    socket.write(last, (error) => error || this.#afterWrite(blocks, bytes));
    if (parts.length > 0) socket.uncork();
    if (this.isBackedUp) this.isCongested = true;
  }

  #claimInNewBlock(count: number): number {
    const hasFilled = this.block !== NO_BLOCK;
    this.#closeBlock();
    if (this.#gatheredBytes >= LARGE_BLOCK_BYTES) this.flush();
    this.block = this.#pool.take(hasFilled || this.#isBusy ? Math.max(count, LARGE_BLOCK_BYTES) : count);
    this.#length = count;
    this.#turn.atEnd(this.#flushTask);
    return 0;
  }

  #closePart(): void {
    if (this.#length > this.#partAt) this.#parts.push(this.block.bytes.subarray(this.#partAt, this.#length));
    this.#partAt = this.#length;
  }

  #closeBlock(): void {
    if (this.block === NO_BLOCK) return;
    this.#closePart();
    this.#fullBlocks.push(this.block);
    this.#gather(this.block.size);
    this.block = NO_BLOCK;
    this.#length = 0;
    this.#partAt = 0;
  }

  #gather(bytes: number): void {
    this.#gatheredBytes += bytes;
    this.backlogBytes += bytes;
    if (this.isBackedUp) this.isCongested = true;
  }

  // Behind a full socket, a block per turn would pile up nearly empty. This one goes on filling instead.
  #flushUnlessBackedUp(): void {
    if (this.#socket.writableLength === 0) this.flush();
  }

  #afterWrite(blocks: readonly Block[], bytes: number): void {
    for (const block of blocks) this.#pool.give(block);
    this.backlogBytes -= bytes;
    if (this.backlogBytes <= CONGESTED_BYTES) this.#isPassing = false;
    if (this.block !== NO_BLOCK) this.#turn.atEnd(this.#flushTask);
    if (!this.isCongested || this.isBackedUp) return;
    this.isCongested = this.#isShut;
    this.#onDrained();
  }
}
