import { preconditionFailed } from "../../message/errors.ts";

export interface Pattern {
  /** Whether it matches anywhere in the text. */
  test(text: string): boolean;
}

export const EVERYTHING: Pattern = { test: () => true };
export const NOTHING: Pattern = { test: () => false };

const PATTERN_MAX_CHARACTERS = 8192;

const MATCH_ALL = /^(\^?\.\*\$?|\^|)$/;
/** A run of single characters, perhaps anchored, perhaps followed by anything: there is nothing to backtrack over. */
const TRIVIAL = /^\^?(?:[^\\^$|?*+()[\]{}]|\\[\\^$.|?*+()[\]{}/])*(?:\.[*+])?\$?$/;

/** Compiles the regular expressions that users write. The engine for the harder ones is loaded at need. */
export class Patterns {
  #compileLinear: ((source: string) => Pattern) | undefined;

  /** Makes `compile` ready for these. */
  async prepare(sources: readonly string[]): Promise<void> {
    if (this.#compileLinear || sources.every((source) => TRIVIAL.test(source))) return;
    this.#compileLinear = (await import("./linear-pattern.ts")).compileLinear;
  }

  /** Refuses a pattern that cannot be compiled, saying why. */
  async check(source: string): Promise<void> {
    if (source.length > PATTERN_MAX_CHARACTERS) {
      throw preconditionFailed(`a pattern may have ${PATTERN_MAX_CHARACTERS} characters, not ${source.length}`);
    }
    await this.prepare([source]);
    try {
      this.compile(source);
    } catch (error) {
      throw preconditionFailed(`invalid pattern '${source}': ${(error as Error).message}`);
    }
  }

  compile(source: string): Pattern {
    if (MATCH_ALL.test(source)) return EVERYTHING;
    if (TRIVIAL.test(source)) return new RegExp(source, "u");
    if (this.#compileLinear === undefined) throw new Error(`the pattern '${source}' was not prepared`);
    return this.#compileLinear(source);
  }
}
