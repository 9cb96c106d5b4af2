import type { Report } from "../report.ts";

/** Something that should outlive a crash. */
export interface Fact {
  /** How it looks in a recovered store. */
  readonly text: string;
  /** Puts it back in the model. */
  revive(): void;
}

type Change = readonly [key: string, fact: Fact | undefined];

/**
 * The history of everything durable, in atomic steps. A recovered store must hold exactly the state after one of
 * those steps, and no earlier one than a client was promised.
 */
export class Ledger {
  readonly #report: Report;
  /** As of the last recovery. */
  readonly #facts = new Map<string, Fact>();
  #steps: Change[][] = [[]];
  #promisedSteps = 0;

  constructor(report: Report) {
    this.#report = report;
  }

  /** Give this to `promise` to cover every change so far. */
  get position(): number {
    return this.#steps.length - (this.#steps.at(-1).length === 0 ? 1 : 0);
  }

  record(key: string, fact: Fact | undefined): void {
    this.#steps.at(-1).push([key, fact]);
  }

  /** A crash may come between the changes so far and the next. */
  endStep(): void {
    if (this.#steps.at(-1).length > 0) this.#steps.push([]);
  }

  promise(position: number): void {
    this.#promisedSteps = Math.max(this.#promisedSteps, position);
  }

  /** Winds history back to what was found, and revives that. */
  recover(found: ReadonlyMap<string, string>): void {
    const facts = this.#facts;
    const differing = new Set<string>();
    const compare = (key: string): void => {
      if (facts.get(key)?.text === found.get(key)) differing.delete(key);
      else differing.add(key);
    };
    for (const key of [...facts.keys(), ...found.keys()]) compare(key);

    let nearest: string[] | undefined;
    for (let done = 0; done < this.#promisedSteps || differing.size > 0; done++) {
      if (done >= this.#promisedSteps && differing.size < (nearest?.length ?? Infinity)) {
        nearest = [...differing].map((key) => `${key} is ${found.get(key)}, not ${facts.get(key)?.text}`);
      }
      if (done === this.#steps.length) {
        this.#report.fail(`recovered a state that breaks a promise or never was: ${nearest.slice(0, 5).join("; ")}`);
      }
      for (const [key, fact] of this.#steps[done]) {
        if (fact) facts.set(key, fact);
        else facts.delete(key);
        compare(key);
      }
    }
    this.#steps = [[]];
    this.#promisedSteps = 0;
    for (const fact of facts.values()) fact.revive();
  }
}
