import * as v from "valibot";
import { DefinitionsError, PROBLEMS_SHOWN, placeOf, Report } from "./report.ts";
import { type Definitions, SECTIONS } from "./schema.ts";

/** Says where, without quoting the text as `JSON.parse` does: it may hold a password. */
async function syntaxProblemIn(text: string): Promise<string> {
  const { visit, printParseErrorCode } = await import("jsonc-parser");
  let problem: string | undefined;
  const onError: NonNullable<Parameters<typeof visit>[1]["onError"]> = (code, _offset, _length, line, column) => {
    const words = printParseErrorCode(code).replace(/\B[A-Z]/g, " $&");
    problem ??= `line ${line + 1}, column ${column + 1}: not JSON (${words.toLowerCase()})`;
  };
  try {
    visit(text, { onError }, { disallowComments: true });
  } catch {
    // It recurses, so deep enough nesting overflows its stack.
  }
  return problem ?? "not JSON";
}

async function parseJson(bytes: Uint8Array): Promise<unknown> {
  let text: string;
  try {
    text = new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    throw new DefinitionsError(["it is not UTF-8 text: save it with that encoding"]);
  }
  try {
    return JSON.parse(text);
  } catch {
    throw new DefinitionsError([await syntaxProblemIn(text)]);
  }
}

export function problemOf({ received, expected, message }: v.BaseIssue<unknown>): string {
  if (received === "undefined") return "it is missing";
  return expected === "never" ? "there is no such setting" : message;
}

function readSection(section: string, schema: v.GenericSchema, entries: readonly unknown[], report: Report): unknown[] {
  return entries.map((entry, index) => {
    const { output, issues = [] } = v.safeParse(schema, entry);
    for (const issue of issues) {
      const place = placeOf(section, index, (entry as { name?: unknown } | null)?.name);
      report.refuse([place, v.getDotPath(issue)].filter(Boolean).join(", "), problemOf(issue));
    }
    // A huge wrong file has more problems than would fit in memory.
    if (report.problems.length > PROBLEMS_SHOWN) throw new DefinitionsError(report.problems);
    return output;
  });
}

/** Checks the form of a definitions file, given as its bytes or as parsed JSON. Throws a `DefinitionsError`. */
export async function readDefinitions(source: Uint8Array | object): Promise<Definitions> {
  const json = source instanceof Uint8Array ? await parseJson(source) : source;
  if (typeof json !== "object" || json === null || Array.isArray(json)) {
    throw new DefinitionsError(["the file: expected an object"]);
  }
  const file: Record<string, unknown> = { ...json };
  const report = new Report();
  for (const [section, schema] of Object.entries(SECTIONS)) {
    const entries = file[section] ?? [];
    if (Array.isArray(entries)) file[section] = readSection(section, schema, entries, report);
    else report.refuse(section, "expected a list");
  }
  if (report.problems.length > 0) throw new DefinitionsError(report.problems);
  return file as Definitions;
}
