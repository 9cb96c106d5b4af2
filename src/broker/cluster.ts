import type { Vhost } from "./access/entries.ts";
import type { Findings, TopologyJob } from "./definitions-file/topology-jobs.ts";

/** No node serves a virtual host just now, or the one that did went away before it had answered. */
export class UnservedError extends Error {}

export interface Answers<Answer> {
  /** This node's comes first. A node that did not answer is left out. */
  readonly answers: readonly [Answer, ...Answer[]];
  /** The virtual hosts that were not served by exactly one of those that answered. */
  readonly unserved: readonly string[];
}

/** A kind of question that nodes put to each other. Whoever answers has at least the asker's directory. */
export interface Topic<Question, Answer> {
  askAll(question: Question): Promise<Answers<Answer>>;
  /** Waits for a hand-over or a takeover. The question is acted on once at most. May throw an `UnservedError`. */
  askOwner(vhost: Vhost, question: Question): Promise<Answer>;
}

/** What the parts that manage a broker know of its cluster. */
export interface Cluster {
  /** Commits wait for a synchronous standby. */
  readonly hasStandby: boolean;
  /** The addresses of nodes that have gone silent without leaving. */
  readonly silentNodes: readonly string[];
  /** Has this node answer a kind of question from now on. Questions and answers are cloned. */
  offer<Question, Answer>(name: string, answer: (question: Question) => Answer): Topic<Question, Awaited<Answer>>;
  /** Resolves once this node's changes to the directory are in effect on every node that answers. */
  spreadDirectory(): Promise<void>;
  /** Has the virtual host's owner do it. */
  runTopologyJob(job: TopologyJob, isTrial: boolean): Promise<Findings>;
}
