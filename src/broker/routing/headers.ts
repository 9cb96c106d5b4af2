import { type ByteString, toText } from "../../message/block.ts";
import { preconditionFailed } from "../../message/errors.ts";
import { type FieldTable, type FieldValue, identityOf } from "../../message/field-value.ts";
import { jsonOfField } from "../../message/json-fields.ts";
import { BindingIndex } from "./binding-index.ts";
import type { Miss } from "./near-miss.ts";
import type { OnMatch, RoutedMessage, Router, RouterBinding } from "./router.ts";

const MODES = ["all", "any", "all-with-x", "any-with-x"];

interface Rule {
  readonly binding: RouterBinding;
  readonly conditions: readonly string[];
  readonly needsAll: boolean;
  /** The conditions under which it is indexed. */
  readonly triggers: readonly string[];
}

/** A void value in a binding asks only that the header be there. */
function conditionOf(name: ByteString, value?: FieldValue): string {
  return `${name.length}:${name}${value === undefined || value.type === "void" ? "" : identityOf(value)}`;
}

function modeOf(bindingArguments: FieldTable): string {
  const field = bindingArguments.get("x-match");
  if (field === undefined) return "all";
  if (field.type !== "longstr") {
    throw preconditionFailed(`Invalid x-match field type ${field.type} (value ${field.value}); expected longstr`);
  }
  if (MODES.includes(field.value)) return field.value;
  throw preconditionFailed(
    `Invalid x-match field value <<"${toText(field.value)}">>; expected all, any, all-with-x, or any-with-x`,
  );
}

function wantedHeaders(bindingArguments: FieldTable): [ByteString, FieldValue][] {
  const withX = modeOf(bindingArguments).endsWith("-with-x");
  return [...bindingArguments].filter(([name]) => (withX ? name !== "x-match" : !name.startsWith("x-")));
}

/** Says what keeps a message from a binding, if one header is all that is wrong or it has some that are named. */
export function headersMiss(bindingArguments: FieldTable, headers: FieldTable): Miss | undefined {
  const show = (field: FieldValue): string => JSON.stringify(jsonOfField(field));
  const wanted = wantedHeaders(bindingArguments);
  const faults = wanted.flatMap(([name, value]) => {
    const given = headers.get(name);
    if (given === undefined) return `header '${toText(name)}' is missing`;
    if (value.type === "void" || identityOf(given) === identityOf(value)) return [];
    return `header '${toText(name)}' is ${show(given)}, and the binding wants ${show(value)}`;
  });
  const isNear = faults.length === 1 || wanted.some(([name]) => headers.has(name));
  return isNear ? { distance: faults.length, reason: faults.join("; ") } : undefined;
}

/** Finds bindings through the message's headers, so the cost does not grow with bindings that do not match. */
class HeadersRouter implements Router {
  readonly #rules = new Map<RouterBinding, Rule>();
  readonly #byCondition = new BindingIndex<Rule>();
  readonly #unconditional = new Set<RouterBinding>();

  bind(binding: RouterBinding): void {
    const needsAll = modeOf(binding.arguments).startsWith("all");
    const conditions = wantedHeaders(binding.arguments).map(([name, value]) => conditionOf(name, value));
    // One condition is enough to find a rule that needs them all, and the rarest brings the fewest false leads.
    const usage = (condition: string): number => this.#byCondition.get(condition)?.size ?? 0;
    const triggers = needsAll ? conditions.toSorted((a, b) => usage(a) - usage(b)).slice(0, 1) : conditions;
    const rule = { binding, conditions, needsAll, triggers };
    this.#rules.set(binding, rule);
    for (const trigger of triggers) this.#byCondition.add(trigger, rule);
    if (needsAll && conditions.length === 0) this.#unconditional.add(binding);
  }

  unbind(binding: RouterBinding): void {
    const rule = this.#rules.get(binding) as Rule;
    for (const trigger of rule.triggers) this.#byCondition.delete(trigger, rule);
    this.#rules.delete(binding);
    this.#unconditional.delete(binding);
  }

  route(_key: ByteString, message: RoutedMessage, onMatch: OnMatch): void {
    this.#unconditional.forEach(onMatch);
    if (this.#byCondition.size === 0) return;
    const met = new Set<string>();
    for (const [name, value] of message.headers()) met.add(conditionOf(name)).add(conditionOf(name, value));
    for (const condition of met) {
      for (const rule of this.#byCondition.get(condition) ?? []) {
        if (!rule.needsAll || rule.conditions.every((other) => met.has(other))) onMatch(rule.binding);
      }
    }
  }
}

export function headersRouter(): Router {
  return new HeadersRouter();
}
