import { AmqpError } from "../../message/errors.ts";

export const PROBLEMS_SHOWN = 20;

/** A definitions file was refused, and nothing of it was applied. */
export class DefinitionsError extends Error {
  constructor(problems: readonly string[]) {
    super(problems.slice(0, PROBLEMS_SHOWN).join("; ") + (problems.length > PROBLEMS_SHOWN ? "; and more" : ""));
  }
}

/** Such as `queues[3] 'orders'`. */
export function placeOf(section: string, index: number, name?: unknown): string {
  return `${section}[${index}]${typeof name === "string" ? ` '${name}'` : ""}`;
}

/** The reason for a refusal. Any other error is a bug, and is thrown on. */
export function reasonOf(error: unknown): string {
  if (error instanceof AmqpError) return error.detail;
  throw error;
}

/** What an import has found wrong, and what it leaves out. Each line starts with its place in the file. */
export class Report {
  readonly problems: string[] = [];
  readonly warnings: string[] = [];

  refuse(place: string, problem: string): void {
    this.problems.push(`${place}: ${problem}`);
  }

  warn(place: string, warning: string): void {
    this.warnings.push(`${place}: ${warning}`);
  }
}
