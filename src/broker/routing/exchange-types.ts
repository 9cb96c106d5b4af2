import { consistentHashRouter } from "./consistent-hash.ts";
import { directRouter } from "./direct.ts";
import { fanoutRouter } from "./fanout.ts";
import { headersRouter } from "./headers.ts";
import { modulusHashRouter } from "./modulus-hash.ts";
import type { ExchangeType } from "./router.ts";
import { topicRouter } from "./topic.ts";

/** Routes as its `x-delayed-type` says, so it has no router of its own. */
export const DELAYED_TYPE = "x-delayed-message";
export const DEDUPLICATING_TYPE = "x-message-deduplication";

const BUILT_IN: Readonly<Record<string, ExchangeType>> = {
  direct: directRouter,
  fanout: fanoutRouter,
  topic: topicRouter,
  headers: headersRouter,
  "x-consistent-hash": consistentHashRouter,
  "x-modulus-hash": modulusHashRouter,
  [DEDUPLICATING_TYPE]: fanoutRouter,
};

export function withBuiltInTypes(custom: Readonly<Record<string, ExchangeType>>): Map<string, ExchangeType> {
  const taken = Object.keys(custom).find((name) => Object.hasOwn(BUILT_IN, name) || name === DELAYED_TYPE);
  if (taken) throw new Error(`the exchange type '${taken}' is built in and cannot be replaced`);
  return new Map(Object.entries({ ...BUILT_IN, ...custom }));
}
