import type { Directory } from "../broker/access/directory.ts";
import type { Vhost } from "../broker/access/entries.ts";
import { type Answers, type Topic, UnservedError } from "../broker/cluster.ts";
import type { Service } from "./holding.ts";
import type { Member } from "./member.ts";
import type { Ask, NodeLink } from "./node-link.ts";
import type { Owner, Owners } from "./owners.ts";
import { shardOf } from "./placement.ts";

/** How long a virtual host's owner is looked for, and how long a node that has a lease may take to answer `askAll`. */
const PATIENCE_MS = 10_000;

export interface DirectoryCopy {
  readonly directory: Directory;
  /** The version that this node has. */
  version(): string | null;
  /** Resolves once this node has that version or a later one. */
  catchUpWith(version: string | null): Promise<void>;
}

export interface DeskParts {
  readonly member: Member<Service>;
  readonly owners: Owners<Service>;
  readonly link: NodeLink;
  readonly copy: DirectoryCopy;
}

interface Letter<Question> {
  readonly question: Question;
  readonly directoryVersion: string | null;
  /** It is only for the node that serves a shard under this tenure. */
  readonly tenure?: string;
}

interface Reply<Answer> {
  readonly answer: Answer;
  /** Those that the node was serving. */
  readonly shardIds: readonly number[];
}

/** The reply is missing if the letter's tenure is over. */
type Post<Question, Answer> = Ask<Letter<Question>, Reply<Answer> | undefined>;

/** Puts questions to the other nodes and answers theirs, for the parts that manage the cluster. */
export class Desk {
  readonly #parts: DeskParts;
  readonly #waits = new Set<AbortController>();
  readonly #isServing: Ask<{ name: string; tenure: string }, boolean>;

  constructor(parts: DeskParts) {
    const { link, owners } = parts;
    this.#parts = parts;
    this.#isServing = link.offer("serving", ({ name, tenure }) => link.offers(name) && !!owners.servedUnder(tenure));
  }

  offer<Question, Answer>(name: string, handle: (question: Question) => Answer): Topic<Question, Awaited<Answer>> {
    const { link, owners, copy } = this.#parts;
    const reply = async (question: Question): Promise<Reply<Awaited<Answer>>> => {
      const shardIds = owners.servedShardIds();
      return { shardIds, answer: await handle(question) };
    };
    const post = link.offer(name, async ({ question, directoryVersion, tenure }: Letter<Question>) => {
      await copy.catchUpWith(directoryVersion);
      return tenure === undefined || owners.servedUnder(tenure) ? reply(question) : undefined;
    });
    return {
      askAll: (question) => this.#askAll(reply(question), post, question),
      askOwner: async (vhost, question): Promise<Awaited<Answer>> => {
        for (;;) {
          const owner = await this.#findOwner(vhost, name);
          const replied = await (owner
            ? this.#askThere(vhost, owner, post, question)
            : this.#whileHeld(vhost, () => reply(question)));
          if (replied) return replied.answer;
        }
      },
    };
  }

  close(): void {
    for (const wait of this.#waits) wait.abort();
  }

  async #askAll<Question, Answer>(
    own: Promise<Reply<Answer>>,
    post: Post<Question, Answer>,
    question: Question,
  ): Promise<Answers<Answer>> {
    const { member, copy } = this.#parts;
    const letter = { question, directoryVersion: copy.version() };
    const vhosts = copy.directory.records.list("vhost");
    const asked = member.others().map(({ id, address }) => {
      const isGone = (): boolean => !member.others().some((node) => node.id === id);
      return this.#wait((signal) => post(address, letter, signal), isGone, PATIENCE_MS).catch(() => undefined);
    });
    const [first, ...rest] = await Promise.all([own, ...asked]);
    const others = rest.filter((reply) => reply !== undefined);
    const served = [first, ...others].flatMap(({ shardIds }) => shardIds);
    const isServedOnce = (id: number): boolean => served.filter((other) => other === id).length === 1;
    return {
      answers: [first.answer, ...others.map(({ answer }) => answer)],
      unserved: vhosts.filter((vhost) => !isServedOnce(shardOf(vhost))).map(({ name }) => name),
    };
  }

  /** Apart from the question itself, which could not be sent again. Resolves to undefined if it is this node. */
  async #findOwner(vhost: Vhost, name: string): Promise<Owner | undefined> {
    const there = async (owner: Owner, signal: AbortSignal): Promise<Owner> => {
      if (await this.#isServing(owner.address, { name, tenure: owner.tenure }, signal)) return owner;
      throw new Error("it is not ready");
    };
    const reach = (signal: AbortSignal): Promise<Owner | undefined> =>
      this.#parts.owners.reach(shardOf(vhost), signal, { here: () => undefined, there });
    try {
      return await this.#wait(reach, () => false, PATIENCE_MS);
    } catch {
      throw new UnservedError(`vhost '${vhost.name}' is down: no node is serving it`);
    }
  }

  async #askThere<Question, Answer>(
    vhost: Vhost,
    owner: Owner,
    post: Post<Question, Answer>,
    question: Question,
  ): Promise<Reply<Answer> | undefined> {
    const { copy, owners } = this.#parts;
    const letter = { question, directoryVersion: copy.version(), tenure: owner.tenure };
    const send = (signal: AbortSignal): Promise<Reply<Answer> | undefined> => post(owner.address, letter, signal);
    try {
      return await this.#wait(send, () => owners.isReplaced(owner));
    } catch {
      throw unanswered(vhost);
    }
  }

  /** A shard that is lost never finishes what was waiting for a sync. */
  #whileHeld<Result>(vhost: Vhost, work: () => Promise<Result>): Promise<Result> {
    const { holdings } = this.#parts.member;
    const holding = holdings.get(shardOf(vhost));
    const start = (signal: AbortSignal): Promise<Result> =>
      new Promise((resolve, reject) => {
        signal.addEventListener("abort", () => reject(unanswered(vhost)));
        work().then(resolve, reject);
      });
    return this.#wait(start, () => holdings.get(shardOf(vhost)) !== holding);
  }

  /** The signal aborts when a new view makes the wait pointless, when the time is up, and when this node stops. */
  async #wait<Result>(
    start: (signal: AbortSignal) => Promise<Result>,
    isPointless: () => boolean,
    limitMs?: number,
  ): Promise<Result> {
    const wait = new AbortController();
    const timer = limitMs && setTimeout(() => wait.abort(), limitMs);
    const stopWatching = this.#parts.member.watch(() => isPointless() && wait.abort());
    this.#waits.add(wait);
    try {
      return await start(wait.signal);
    } finally {
      clearTimeout(timer);
      stopWatching();
      this.#waits.delete(wait);
    }
  }
}

function unanswered({ name }: Vhost): UnservedError {
  return new UnservedError(`the node that served vhost '${name}' gave no answer; the request may have taken effect`);
}
