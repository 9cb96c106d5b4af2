import { AmqpError } from "../../message/errors.ts";
import { type FieldTable, type FieldValue, integerOf } from "../../message/field-value.ts";
import { fieldOf, type JsonObject } from "../../message/json-fields.ts";
import type { QueueDeclaration } from "../definitions.ts";
import { type QueueSettings, readQueueSettings } from "./queue-settings.ts";

export interface AppliedPolicy {
  readonly name: string;
  readonly definition: JsonObject;
}

export interface AppliedPolicies {
  readonly policy?: AppliedPolicy | undefined;
  readonly operatorPolicy?: AppliedPolicy | undefined;
}

export type SettingSource = "argument" | "policy" | "operator_policy";

export interface EffectiveSettings {
  readonly settings: QueueSettings;
  /** The arguments that would give these settings by themselves. */
  readonly table: FieldTable;
  /** For those that do not come from the queue's own arguments. */
  readonly sources: ReadonlyMap<string, SettingSource>;
}

/** Where two sources give one of these, the stricter wins, as in RabbitMQ. */
const LIMITS = [
  "x-expires",
  "x-message-ttl",
  "x-max-length",
  "x-max-length-bytes",
  "x-delivery-limit",
  "x-consumer-timeout",
];

/** What can change on a live queue. A policy names them without the `x-`. Each comes after those it depends on. */
export const LIVE_ARGUMENTS: readonly string[] = [
  ...LIMITS,
  "x-overflow",
  "x-dead-letter-exchange",
  "x-dead-letter-routing-key",
  "x-dead-letter-strategy",
  "x-delayed-retry-min",
  "x-delayed-retry-max",
  "x-delayed-retry-multiplier",
  "x-delayed-retry-type",
  "x-max-age",
];

const NO_SOURCES: ReadonlyMap<string, SettingSource> = new Map();

type Offer = readonly [name: string, field: FieldValue, source: SettingSource];

/** A negative delivery limit means none. */
function limitOf(field: FieldValue): number {
  const value = integerOf(field) ?? -1;
  return value < 0 ? Infinity : value;
}

/** What the policies give for one argument, unless the queue's own value prevails. */
function offerFor(name: string, own: FieldValue | undefined, policies: AppliedPolicies): Offer[] {
  let winner = own;
  let offers: Offer[] = [];
  for (const [source, policy] of [
    ["operator_policy", policies.operatorPolicy],
    ["policy", policies.policy],
  ] as const) {
    const value = policy?.definition[name.slice("x-".length)];
    if (value === undefined) continue;
    const field = fieldOf(value);
    if (winner && !(LIMITS.includes(name) && limitOf(field) < limitOf(winner))) continue;
    winner = field;
    offers = [[name, field, source]];
  }
  return offers;
}

function tryOffers(declaration: QueueDeclaration, label: string, offers: Offer[]): EffectiveSettings | undefined {
  const table = new Map(declaration.arguments);
  for (const [name, field] of offers) table.set(name, field);
  try {
    const settings = readQueueSettings({ ...declaration, arguments: table }, label);
    return { settings, table, sources: new Map(offers.map(([name, , source]) => [name, source])) };
  } catch (error) {
    if (error instanceof AmqpError) return undefined;
    throw error;
  }
}

/** Throws if the queue's own arguments are wrong. A policy covers many queues, so what does not fit is left out. */
export function effectiveSettings(
  declaration: QueueDeclaration,
  label: string,
  policies: AppliedPolicies,
): EffectiveSettings {
  const table = declaration.arguments;
  let effective = { settings: readQueueSettings(declaration, label), table, sources: NO_SOURCES };
  if (!policies.policy && !policies.operatorPolicy) return effective;
  const offers = LIVE_ARGUMENTS.flatMap((name) => offerFor(name, table.get(name), policies));
  const whole = tryOffers(declaration, label, offers);
  if (whole) return whole;

  const fitting: Offer[] = [];
  for (const offer of offers) {
    const next = tryOffers(declaration, label, [...fitting, offer]);
    if (next) fitting.push(offer);
    effective = next ?? effective;
  }
  return effective;
}
