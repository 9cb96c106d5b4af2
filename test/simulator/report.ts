/** What happened in one run, and the first promise that was broken. */
export class Report {
  readonly trace: string[] = [];
  /** How often each kind of thing happened, to show that the runs reach it. */
  readonly counts: Record<string, number> = {};
  violation: Error | undefined;

  note(kind: string, detail = ""): void {
    this.counts[kind] = (this.counts[kind] ?? 0) + 1;
    this.trace.push(`${kind} ${detail}`);
  }

  /** It is kept as well as thrown, since the broker catches what its callbacks throw. */
  fail(problem: string, cause?: unknown): never {
    if (this.violation === undefined) this.trace.push(`VIOLATION ${problem}`);
    this.violation ??= new Error(problem, { cause });
    throw this.violation;
  }

  check(holds: unknown, problem: string): asserts holds {
    if (!holds) this.fail(problem);
  }
}
