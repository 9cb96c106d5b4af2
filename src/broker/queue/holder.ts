import type { Message } from "../../message/message.ts";
import { Trait } from "../../message/properties.ts";
import { Outcome } from "../routing/target.ts";
import { State } from "../store.ts";

/** A queue or an exchange that keeps messages or keys. */
export interface Holder {
  readonly label: string;
  /** Undefined unless it outlives a restart. */
  readonly definitionId: number | undefined;
}

/** A message is journaled only if both it and its holder are durable. */
export function initialState(holder: Holder, message: Message): number {
  return holder.definitionId !== undefined && message.traits & Trait.persistent ? State.ready : State.transient;
}

export function outcomeOf(state: number): number {
  return state & State.transient ? Outcome.routed : Outcome.routed | Outcome.mustSync;
}
