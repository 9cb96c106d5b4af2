import { Code } from "../protocols/native/wire/codes.ts";
import { FrameType } from "../protocols/native/wire/frames.ts";
import type { ChannelCore } from "./channel-core.ts";
import type { Delivery, Tenure } from "./delivery.ts";
import { ConnectionLostError, UnroutableError } from "./errors.ts";

/** What the client must remember of a transaction, from one commit or rollback to the next. */
class Transaction {
  hasWork = false;
  /** Why it must not be committed: a part of it never reached the broker, or was lost there. */
  failure: Error | undefined;
  readonly #settled: { readonly delivery: Delivery; readonly settledUpTo: number }[] = [];

  /** Call it before marking the delivery. */
  noteSettling(delivery: Delivery, { settledUpTo, isOver }: Tenure): void {
    this.hasWork = true;
    this.#settled.push({ delivery, settledUpTo });
    if (isOver) this.failure ??= new ConnectionLostError("a message that the transaction settles is back in its queue");
  }

  /** Its messages can be settled again. */
  undo(): void {
    for (const { delivery, settledUpTo } of this.#settled.toReversed()) {
      delivery.isSettled = false;
      (delivery.tenure as Tenure).settledUpTo = settledUpTo;
    }
  }
}

/** One channel's transactions. */
export class Transactions {
  /** Undefined until `select` is called. */
  current: Transaction | undefined;
  selectRequestId = 0;
  readonly #channel: ChannelCore;
  /** How many messages each unanswered commit has had returned. */
  readonly #returnCounts = new Map<number, number>();

  constructor(channel: ChannelCore) {
    this.#channel = channel;
  }

  async select(): Promise<void> {
    const channel = this.#channel;
    channel.assertUsable();
    this.current ??= new Transaction();
    this.selectRequestId = channel.connection.nextRequestId();
    const agree = (): void => {
      channel.agreed.isTransactional = true;
    };
    await channel.callEvenIfFull(FrameType.TX_SELECT, {}, agree, this.selectRequestId);
  }

  async commit(): Promise<void> {
    const failure = this.current?.failure;
    if (failure) {
      await this.rollback();
      throw failure;
    }
    const transaction = this.#finish();
    const requestId = this.#channel.connection.nextRequestId();
    this.#returnCounts.set(requestId, 0);
    let returnCount: number | undefined;
    try {
      await this.#channel.callEvenIfFull(FrameType.TX_COMMIT, {}, undefined, requestId);
      returnCount = this.#returnCounts.get(requestId);
    } catch (error) {
      transaction?.undo();
      throw error;
    } finally {
      this.#returnCounts.delete(requestId);
    }
    if (!returnCount) return;
    const detail = `the transaction is committed, but ${returnCount} of its messages reached no queue`;
    throw new UnroutableError(Code.noRoute, `NO_ROUTE - ${detail}`);
  }

  async rollback(): Promise<void> {
    this.#finish()?.undo();
    await this.#channel.callEvenIfFull(FrameType.TX_ROLLBACK, {});
  }

  onReturn(requestId: number): void {
    const count = this.#returnCounts.get(requestId);
    if (count !== undefined) this.#returnCounts.set(requestId, count + 1);
  }

  #finish(): Transaction | undefined {
    if (this.#channel.closedError) throw this.#channel.closedError;
    const transaction = this.current;
    this.current &&= new Transaction();
    return transaction;
  }
}
