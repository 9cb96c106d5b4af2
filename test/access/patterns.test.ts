import fc from "fast-check";
import { expect, test } from "vitest";
import { Patterns } from "../../src/broker/access/patterns.ts";
import { runs } from "../unit/arbitraries.ts";

async function compile(source) {
  const patterns = new Patterns();
  await patterns.check(source);
  return patterns.compile(source);
}

test.for([
  ["orders", ["my-orders-1"], ["order"]],
  ["^orders\\.", ["orders.é"], ["orders-", "x.orders."]],
  ["^(amq\\.gen.*|amq\\.default)$", ["amq.gen-1", "amq.default"], ["amq.direct"]],
  ["^(?!amq\\.).*", ["orders", "amq", "x.amq.y"], ["amq.direct"]],
  ["^(?!.*\\.(dlq|retry)$).*", ["a.dlq.b"], ["a.dlq", "a.retry"]],
  ["^((?!tmp).)*$", ["temp"], ["a-tmp-b"]],
  ["^app\\.(?!admin\\.)[\\w-]+", ["app.shop"], ["app.admin.x", "app."]],
  ["^.*(?<!\\.(dlq|retry))$", ["a"], ["a.dlq"]],
  ["(?i)^(?!AMQ)\\p{L}{2,3}$", ["été", "ab"], ["amq", "étés"]],
  ["^(?!x)[[:digit:]\\]]\\x41.$", ["]A😀"], ["1a😀"]],
  ["^my\\-app\\_", ["my-app_1"], ["my-app-1"]],
])("%s", async ([source, matching, others]) => {
  const pattern = await compile(source);
  expect([...matching, ...others].filter((name) => pattern.test(name))).toEqual(matching);
});

test.for([
  ["(", "missing closing )"],
  ["(?!a))", "unexpected )"],
  ["*", "repetition"],
  ["(?!a)|*", "nothing to repeat"],
  ["(?!a)[b", "missing closing ]"],
  ["(a)\\1", "invalid escape"],
  ["(?!a)(?<!b)", "cannot be used together with a lookahead"],
  ["(a?){1000}".repeat(10), "too large"],
  ["a".repeat(8193), "may have 8192 characters"],
])("an unusable pattern is refused with the reason: %#", async ([source, reason]) => {
  await expect(compile(source)).rejects.toThrow(reason);
});

// A backtracking engine would not finish these within the age of the universe.
test.for(["^(a+)+$", "^(a|a)*$", "(.*){40}x", "^(?=(a+)+$)", "^(?!b)(a*)*c"])("%s cannot stall", async (source) => {
  expect((await compile(source)).test(`${"a".repeat(254)}!`)).toBe(false);
});

test("patterns with lookaheads agree with JavaScript's own engine", async () => {
  const { choice } = fc.letrec((tie) => {
    const nested = (opening) => tie("choice").map((inner) => `${opening}${inner})`);
    const repeat = fc.constantFrom("", "", "*", "+", "?", "{2}", "{1,2}", "*?");
    const repeated = (atom) => fc.tuple(atom, repeat).map((parts) => parts.join(""));
    const term = fc.oneof(
      { maxDepth: 3, depthIdentifier: "term" },
      repeated(fc.constantFrom("a", "b", ".", "\\.", "[a.]", "[^a]", "\\w")),
      fc.constantFrom("^", "$", "\\b"),
      repeated(nested("(")),
      nested("(?!"),
      nested("(?="),
    );
    const run = fc.array(term, { maxLength: 3 }).map((terms) => terms.join(""));
    return { choice: fc.array(run, { minLength: 1, maxLength: 2 }).map((runs) => runs.join("|")) };
  });
  const texts = fc.array(fc.string({ unit: fc.constantFrom("a", "b", "."), maxLength: 6 }), { minLength: 8 });
  const agrees = async (source, names) => {
    const pattern = await compile(source);
    expect(names.map((name) => pattern.test(name))).toEqual(names.map((name) => new RegExp(source).test(name)));
  };
  await fc.assert(fc.asyncProperty(choice, texts, agrees), runs(400));
});
