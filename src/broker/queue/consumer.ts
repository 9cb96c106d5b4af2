import type { ByteString } from "../../message/block.ts";
import { EMPTY_TABLE } from "../../message/field-value.ts";
import type { Message } from "../../message/message.ts";
import type { Arguments } from "../arguments.ts";
import type { Deliveries } from "../channel/deliveries.ts";
import { Counter } from "../stats/traffic.ts";
import type { Queue } from "./queue.ts";

/** The protocol's end of a consumer. It must not call back into the broker. */
export interface Receiver {
  deliver(deliveryTag: number, redelivered: boolean, message: Message): void;
  /** The broker has ended the consumer, because its queue is gone. */
  cancelled(): void;
}

export interface ConsumerOptions {
  readonly tag: ByteString;
  readonly autoAck: boolean;
  readonly exclusive: boolean;
  /** 0 for no limit. */
  readonly prefetch: number;
  /** It fetches one message, and the channel's prefetch does not apply. */
  readonly isGet: boolean;
}

export class Consumer {
  readonly queue: Queue;
  readonly deliveries: Deliveries;
  readonly receiver: Receiver;
  readonly tag: ByteString;
  readonly autoAck: boolean;
  readonly exclusive: boolean;
  readonly prefetch: number;
  readonly isGet: boolean;
  /** What its deliveries are counted as. */
  readonly counter: number;
  arguments = EMPTY_TABLE;
  priority = 0;
  unackedCount = 0;
  isCancelled = false;
  /** Its queue has found it full, and offers it nothing until told to resume. */
  isParked = false;
  // Its neighbours in the queue's rotation.
  previous: Consumer = this;
  next: Consumer = this;

  constructor(queue: Queue, deliveries: Deliveries, receiver: Receiver, options: ConsumerOptions) {
    this.queue = queue;
    this.deliveries = deliveries;
    this.receiver = receiver;
    this.tag = options.tag;
    this.autoAck = options.autoAck;
    this.exclusive = options.exclusive;
    this.prefetch = options.autoAck ? 0 : options.prefetch;
    this.isGet = options.isGet;
    const [acked, unacked] = options.isGet
      ? [Counter.get, Counter.get_no_ack]
      : [Counter.deliver, Counter.deliver_no_ack];
    this.counter = options.autoAck ? unacked : acked;
  }

  readPriority(args: Arguments): void {
    this.priority = args.integer("x-priority", -Infinity) ?? 0;
  }

  /** Parks the consumer if it cannot take a message now. */
  checkRoom(): boolean {
    this.isParked = (this.prefetch !== 0 && this.unackedCount >= this.prefetch) || !this.deliveries.admits(this);
    return !this.isParked;
  }
}
