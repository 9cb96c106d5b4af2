import type { Answers, Cluster } from "../../../broker/cluster.ts";
import type { Call } from "../route.ts";
import { bodyOf, type Outcome } from "./errands.ts";

/** A parameter without a value is taken out. */
export type QueryChanges = Readonly<Record<string, string | undefined>>;

/** A call that concerns every node. */
export interface Survey {
  readonly call: Call;
  readonly cluster: Cluster;
  /** Has every node answer the call for itself. A GET is repeated for a moment while virtual hosts change hands. */
  askAll(changes?: QueryChanges): Promise<Answers<Outcome>>;
}

/** Makes one answer of the nodes' answers. Its result is that of a route's `handle`. */
export type Gathering = (survey: Survey) => Promise<unknown>;

export function changed(call: Call, changes: QueryChanges): Call {
  const query = new URLSearchParams(call.query);
  for (const [name, value] of Object.entries(changes)) {
    if (value === undefined) query.delete(name);
    else query.set(name, value);
  }
  return { ...call, query };
}

/** Throws the first refusal. */
export function bodiesOf<Body>({ answers }: Answers<Outcome>): [Body, ...Body[]] {
  return answers.map((outcome) => JSON.parse(new TextDecoder().decode(bodyOf(outcome)))) as [Body, ...Body[]];
}

export function compareText(a: string, b: string): number {
  return Number(a > b) - Number(a < b);
}
