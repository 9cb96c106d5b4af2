import type { QueueType } from "../queue/queue-settings.ts";
import type { Directory } from "./directory.ts";
import type { Policy, PolicyKind } from "./entries.ts";
import type { Pattern } from "./patterns.ts";

export type PolicySubject = QueueType | "exchange";

export interface ChosenPolicies {
  readonly policy: Policy | undefined;
  readonly operatorPolicy: Policy | undefined;
}

const SUBJECTS_OF: Readonly<Record<Policy["applyTo"], readonly PolicySubject[]>> = {
  all: ["classic", "quorum", "stream", "exchange"],
  queues: ["classic", "quorum", "stream"],
  classic_queues: ["classic"],
  quorum_queues: ["quorum"],
  streams: ["stream"],
  exchanges: ["exchange"],
};

type Ranking = readonly { readonly policy: Policy; readonly pattern: Pattern }[];

/** RabbitMQ leaves a tie in priority to chance. Here the first name wins, on every node and after every restart. */
function rank({ records, patterns }: Directory, kind: PolicyKind, vhost: string): Ranking {
  return records
    .policiesOf(kind, vhost)
    .sort((a, b) => b.priority - a.priority || (a.name < b.name ? -1 : 1))
    .map((policy) => ({ policy, pattern: patterns.compile(policy.pattern) }));
}

function choose(ranking: Ranking, subject: PolicySubject, name: string): Policy | undefined {
  return ranking.find(({ policy, pattern }) => SUBJECTS_OF[policy.applyTo].includes(subject) && pattern.test(name))
    ?.policy;
}

/** The policies of one virtual host, as the directory had them when this was made. */
export class PolicySet {
  readonly #policies: Ranking;
  readonly #operatorPolicies: Ranking;

  constructor(directory: Directory, vhost: string) {
    this.#policies = rank(directory, "policy", vhost);
    this.#operatorPolicies = rank(directory, "operatorPolicy", vhost);
  }

  /** Of each kind, the one of highest priority that matches. */
  chooseFor(subject: PolicySubject, name: string): ChosenPolicies {
    return {
      policy: choose(this.#policies, subject, name),
      operatorPolicy: subject === "exchange" ? undefined : choose(this.#operatorPolicies, subject, name),
    };
  }
}
