import type { Plain, Properties } from "./publishes.ts";

/** How a consumer answers. `requeue` returns each message once; `reject` dead-letters it, and acks the dead letter. */
export type Answer = "auto" | "ack" | "ack-reversed" | "requeue" | "reject";

/** A steady flow from publishers through queues to consumers. */
export interface Shape {
  readonly bodyBytes: number;
  readonly persistent: boolean;
  /** Unconfirmed publishes allowed per publisher; 0 for no confirms. */
  readonly confirms: number;
  readonly prefetch: number;
  readonly answer: Answer;
  /** How many deliveries publishers may be ahead of consumers. */
  readonly inFlight: number;
  /** Publishes per second in all. Infinity for as fast as possible. */
  readonly rate: number;
  readonly publishers: number;
  readonly consumers: number;
  /** On each connection. */
  readonly channels: number;
  readonly queues: number;
  /** How many deliveries one publish leads to. */
  readonly copies: number;
  /** How many different messages take turns. Default: one per queue. */
  readonly variants?: number;
  readonly queueArguments?: Plain;
  /** For a peer instead. */
  readonly peerQueueArguments?: Plain;
  readonly consumerArguments?: Plain;
  /** The queues dead-letter to one more, which is consumed: alone, or with `reject`, as well. */
  readonly deadLetters?: boolean;
  /** Without one, publishes go through the default exchange. */
  readonly exchange?: {
    readonly type: string;
    readonly arguments?: Plain;
    /** It is reached as the alternate of an exchange with no bindings. */
    readonly isAlternate?: boolean;
    /** Binding n goes to queue n modulo their number. Default: one per queue. */
    readonly bindings?: number;
    binding?(index: number): { readonly key?: string; readonly arguments?: Plain };
    routingKey?(variant: number): string;
  };
  properties?(variant: number): Properties;
  /** The time for a `DUE` header. `heldUntilMs` is when the consumers will start. */
  dueAt?(heldUntilMs: number): number;
}

export const AUTO_ACKED: Shape = {
  bodyBytes: 256,
  persistent: false,
  confirms: 0,
  prefetch: 0,
  answer: "auto",
  inFlight: 10_000,
  rate: Infinity,
  publishers: 1,
  consumers: 1,
  channels: 1,
  queues: 1,
  copies: 1,
};

export const ACKED: Shape = { ...AUTO_ACKED, prefetch: 1000, answer: "ack" };

export const DURABLE: Shape = { ...ACKED, persistent: true, confirms: 1000 };
