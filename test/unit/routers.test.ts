import fc from "fast-check";
import { expect, test } from "vitest";
import { headersRouter } from "../../src/broker/routing/headers.ts";
import { topicRouter } from "../../src/broker/routing/topic.ts";
import { runs } from "./arbitraries.ts";

/** Binds them all, unbinds some, and compares what is routed with what `matches` says, before and after. */
function agreesWith(matches, makeRouter, binding, message) {
  const holds = (rows, messages) => {
    const router = makeRouter();
    const compare = (bound) => {
      for (const { key, headers } of messages) {
        const found = new Set();
        router.route(key, { headers: () => headers }, (match) => found.add(match.id));
        const expected = bound.filter((each) => matches(each, key, headers)).map(({ id }) => id);
        expect([...found].sort((a, b) => a - b)).toEqual(expected);
      }
    };
    const bindings = rows.map(([fields, stays], id) => ({ ...fields, stays, id }));
    for (const each of bindings) router.bind(each);
    compare(bindings);
    for (const each of bindings) if (!each.stays) router.unbind(each);
    compare(bindings.filter(({ stays }) => stays));
  };
  const rows = fc.array(fc.tuple(binding, fc.boolean()), { maxLength: 20, size: "max" });
  fc.assert(fc.property(rows, fc.array(message, { minLength: 5 }), holds), runs(200));
}

const wordsOf = (key) => (key === "" ? [] : key.split("."));

function wordsMatch([first, ...rest], words) {
  if (first === undefined) return words.length === 0;
  if (first === "#") return [...words.keys(), words.length].some((skip) => wordsMatch(rest, words.slice(skip)));
  return words.length > 0 && (first === "*" || first === words[0]) && wordsMatch(rest, words.slice(1));
}

test("the topic trie agrees with a naive matcher", () => {
  const words = fc.array(fc.constantFrom("a", "b", "", "*", "#", "#", "a*"), { maxLength: 5 });
  const keyed = words.map((each) => ({ key: each.join(".") }));
  agreesWith((binding, key) => wordsMatch(wordsOf(binding.key), wordsOf(key)), topicRouter, keyed, keyed);
});

function headersMatch(binding, _key, headers) {
  const mode = binding.arguments.get("x-match")?.value ?? "all";
  const results = [...binding.arguments]
    .filter(([name]) => name !== "x-match" && (mode.endsWith("with-x") || !name.startsWith("x-")))
    .map(([name, { value }]) => headers.has(name) && (value === null || value === headers.get(name).value));
  return mode.startsWith("all") ? results.every(Boolean) : results.some(Boolean);
}

test("the headers index agrees with a naive matcher", () => {
  const value = fc.constantFrom(
    { type: "void", value: null },
    { type: "byte", value: 1 },
    { type: "signedint", value: 1 },
    { type: "longstr", value: "1" },
    { type: "longstr", value: "" },
    { type: "bool", value: true },
  );
  const entries = fc.array(fc.tuple(fc.constantFrom("a", "a1", "b", "x-c"), value), { maxLength: 4 });
  const modes = ["all", "any", "all-with-x", "any-with-x"].map((mode) => [
    ["x-match", { type: "longstr", value: mode }],
  ]);
  const binding = fc
    .tuple(entries, fc.constantFrom([], ...modes))
    .map((parts) => ({ arguments: new Map(parts.flat()) }));
  const message = entries.map((each) => ({ key: "", headers: new Map(each) }));
  agreesWith(headersMatch, headersRouter, binding, message);
});
