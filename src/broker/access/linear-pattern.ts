import { RE2JS } from "re2js";
import type { Pattern } from "./patterns.ts";

/** A match costs at most this many steps for each of a name's 255 bytes. */
const PROGRAM_MAX_INSTRUCTIONS = 10_000;

const TOKEN = new RegExp(
  [
    /\\Q.*?(?:\\E|$)/,
    /\\(?:[pPx]\{[^}]*\}|[pP].|x\p{AHex}{2}|\d{1,3}|.)/u,
    /\[\^?\]?(?:\[:\^?[a-z]+:\]|\\.|[^\]\\])*\]/,
    /\((?:\?(?:<?[=!]|P?<\w+>|[a-zA-Z-]*[:)]))?/,
    /(?:[?*+]|\{\d+(?:,\d*)?\})\??/,
    /./,
  ]
    .map(({ source }) => source)
    .join("|"),
  "gsu",
);
const QUANTIFIER = /^(?:[?*+]|\{\d)/;
const FLAGS = /^\(\?[a-zA-Z-]*\)$/;
const NAMED_OR_PLAIN_GROUP = /^\((?:\?P?<\w+>)?$/;
const LOOKAHEADS = ["(?=", "(?!"];
const MIRRORED = new Map([
  ["^", "$"],
  ["$", "^"],
  ["\\A", "\\z"],
  ["\\z", "\\A"],
  ["(?=", "(?<="],
  ["(?!", "(?<!"],
  ["{", "\\{"],
]);

/** The pattern that matches a text backwards where `tokens` match it forwards. */
function mirror(tokens: readonly string[]): string {
  const flags = FLAGS.test(tokens[0] ?? "") ? (tokens[0] as string) : "";
  const open: { opening: string; before: string[] }[] = [];
  let terms: string[] = [];
  for (const token of tokens.slice(flags ? 1 : 0)) {
    if (FLAGS.test(token) || /^(\(\?<[=!]|\\Q)/.test(token)) {
      throw new Error(`${token} cannot be used together with a lookahead`);
    }
    if (token === "[") throw new Error("missing closing ]");
    if (token === "\\") throw new Error("trailing backslash");
    const mirrored = MIRRORED.get(token) ?? token;
    if (token.startsWith("(")) {
      open.push({ opening: mirrored, before: terms });
      terms = [];
    } else if (token === ")") {
      const group = open.pop();
      if (group === undefined) throw new Error("unexpected )");
      group.before.push(`${group.opening}${terms.reverse().join("")})`);
      terms = group.before;
    } else if (!QUANTIFIER.test(token)) terms.push(mirrored);
    else if (terms.length === 0 || terms.at(-1) === "|") throw new Error(`nothing to repeat before ${token}`);
    else terms.push(terms.pop() + token);
  }
  if (open.length > 0) throw new Error("missing closing )");
  return flags + terms.reverse().join("");
}

/**
 * Compiles a pattern that matches in time linear in the text. The engine has lookbehinds but no lookaheads, which
 * RabbitMQ's users write often, so a pattern with one is mirrored and run on the reversed text.
 */
export function compileLinear(source: string): Pattern {
  // Nothing is captured, and the engine refuses captures inside a lookbehind.
  const tokens = (source.match(TOKEN) ?? []).map((token) => (NAMED_OR_PLAIN_GROUP.test(token) ? "(?:" : token));
  const looksAhead = tokens.some((token) => LOOKAHEADS.includes(token));
  const program = RE2JS.compile(looksAhead ? mirror(tokens) : tokens.join(""), RE2JS.LOOKBEHINDS);
  if (program.programSize() > PROGRAM_MAX_INSTRUCTIONS) throw new Error("it is too large once its repeats are counted");
  return { test: (text) => program.test(looksAhead ? [...text].reverse().join("") : text) };
}
