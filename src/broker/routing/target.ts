import type { Message } from "../../message/message.ts";

/** What became of a publish, as bits that are combined over its targets. */
export const Outcome = {
  unrouted: 0,
  routed: 1,
  /** The confirm must wait for the next sync. */
  mustSync: 2,
  refused: 4,
} as const;

/** Where routing ends: a queue, or an exchange that must see each message before passing it on. */
export interface Target {
  readonly kind: "queue" | "exchange";
  readonly name: string;
  /** The last routing that found it, and the last delivery that reached it. Both prevent a second copy. */
  routingStamp: number;
  deliveryStamp: number;
  hasRoomFor(message: Message): boolean;
  /** Returns an `Outcome`. */
  accept(message: Message): number;
}
