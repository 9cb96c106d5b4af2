import type { HandlerError } from "./errors.ts";
import type { Message } from "./message.ts";
import type { Table } from "./values.ts";

/** It may return a promise. */
export type Handler = (message: Message) => unknown;

export interface ConsumeOptions {
  /** The message counts as done once it is handed over, so it is lost if the program then fails. Default: false. */
  readonly autoAck?: boolean | undefined;
  /** How many unsettled messages the consumer may have; 0 for no limit. Default: what `basicQos` set, or 256. */
  readonly prefetch?: number | undefined;
  /** No other consumer may use the queue meanwhile. */
  readonly exclusive?: boolean | undefined;
  /** Consumers with a lower priority get messages only while this one is full. */
  readonly priority?: number | undefined;
  /** Where to begin in a stream. After a reconnect, it goes on after the last message that it handed over. */
  readonly streamOffset?: "first" | "last" | "next" | number | Date | undefined;
  /** Default: a random one. */
  readonly consumerTag?: string | undefined;
  /** Further arguments, by their AMQP names. */
  readonly arguments?: Table | undefined;
}

export interface HandlerOptions extends ConsumeOptions {
  /**
   * How long a message waits after its handler has thrown, unless its queue has `retry`. The wait doubles each time.
   * Default: from 200 ms up to a minute.
   */
  readonly backoff?: { readonly minMs?: number | undefined; readonly maxMs?: number | undefined } | undefined;
  /** Hears of each failure of the handler. Default: the connection's `error` event. */
  readonly onError?: ((error: HandlerError) => void) | undefined;
}

export interface WorkOptions extends Omit<HandlerOptions, "autoAck" | "prefetch"> {
  /** How many messages are handled at once. Default: 1. */
  readonly concurrency?: number | undefined;
  /** More than `concurrency` speeds up short jobs, and shares out long ones less evenly. Default: `concurrency`. */
  readonly prefetch?: number | undefined;
}

export interface Consumer extends AsyncDisposable {
  readonly consumerTag: string;
  /** Resolves when it has ended: to undefined if that was asked for, or else to the reason. */
  readonly closed: Promise<Error | undefined>;
  /** Once this resolves, no more messages come. Those already handed over can still be settled. */
  cancel(): Promise<void>;
}

/** A consumer to read with `for await`. Leaving the loop cancels it. */
export interface MessageStream extends Consumer, AsyncIterable<Message> {}

export interface Worker extends AsyncDisposable {
  /** Resolves when it has ended and its handlers are done: to undefined if that was asked for, or else to the reason. */
  readonly closed: Promise<Error | undefined>;
  /** Takes no more messages, and waits for the running handlers and their acks. Do not await it inside a handler. */
  stop(): Promise<void>;
}
