import * as v from "valibot";
import { DefinitionsError, placeOf } from "./report.ts";
import { DEFINITIONS, type Definitions } from "./schema.ts";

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

function describeIssue(issue: v.BaseIssue<unknown>): string {
  const [section, entry, ...fields] = issue.path ?? [];
  const name = (entry?.value as { name?: unknown } | undefined)?.name;
  const place = entry ? placeOf(String(section?.key), Number(entry.key), name) : (section?.key ?? "the file");
  return `${[place, fields.map(({ key }) => key).join(".")].filter(Boolean).join(", ")}: ${problemOf(issue)}`;
}

/** Checks the form of a definitions file, given as its bytes or as parsed JSON. Throws a `DefinitionsError`. */
export async function readDefinitions(source: Uint8Array | object): Promise<Definitions> {
  const json = source instanceof Uint8Array ? await parseJson(source) : source;
  if (Array.isArray(json)) throw new DefinitionsError(["the file: expected an object, not a list"]);
  const result = v.safeParse(DEFINITIONS, json);
  if (result.success) return result.output;
  throw new DefinitionsError(result.issues.map(describeIssue));
}
