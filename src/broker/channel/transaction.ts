import { preconditionFailed } from "../../message/errors.ts";
import type { Message } from "../../message/message.ts";
import { MessageEditor } from "../../message/message-editor.ts";
import type { Exchange } from "../routing/exchange.ts";
import type { Target } from "../routing/target.ts";
import type { Verdict } from "./deliveries.ts";
import type { Delivery } from "./unacked.ts";

// What holding a publish costs beyond its bytes, and what each of its queues adds at the commit.
const PUBLISH_OVERHEAD_BYTES = 200;
const TARGET_OVERHEAD_BYTES = 32;

export interface PendingPublish {
  readonly message: Message;
  readonly exchange: Exchange;
  readonly targets: readonly Target[];
  readonly mandatory: boolean;
}

export interface PendingAnswer {
  readonly verdict: Verdict;
  readonly deliveries: readonly Delivery[];
}

/** What a transactional channel has done since its last commit or rollback. */
export class Transaction {
  publishes: PendingPublish[] = [];
  answers: PendingAnswer[] = [];
  isSpoiled = false;
  readonly #maxBytes: number;
  #bytes = 0;
  #editor: MessageEditor | undefined;

  constructor(maxBytes: number) {
    this.#maxBytes = maxBytes;
  }

  addPublish(message: Message, exchange: Exchange, targets: readonly Target[], mandatory: boolean): void {
    this.#bytes += message.totalBytes + PUBLISH_OVERHEAD_BYTES + targets.length * TARGET_OVERHEAD_BYTES;
    if (this.#bytes > this.#maxBytes) {
      throw preconditionFailed(`transaction is larger than configured max size ${this.#maxBytes}`);
    }
    // A copy, or each small message would keep a whole read buffer alive, unseen by the limit.
    this.#editor ??= new MessageEditor();
    this.publishes.push({ message: this.#editor.edit(message, {}), exchange, targets, mandatory });
  }

  reset(): void {
    this.publishes = [];
    this.answers = [];
    this.isSpoiled = false;
    this.#bytes = 0;
  }
}
