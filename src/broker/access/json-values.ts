import * as v from "valibot";
import type { JsonObject } from "../../message/json-fields.ts";

const PAIRS = v.array(v.strictTuple([v.string(), v.unknown()]));

/** `rabbitmqctl` writes some objects as lists of pairs, and some tools write an empty one as null. */
export function objectOrNothing<Schema extends v.GenericSchema>(schema: Schema) {
  return v.pipe(
    v.nullish(v.unknown(), {}),
    v.transform((given): unknown => (v.is(PAIRS, given) ? Object.fromEntries(given) : given)),
    v.check((given) => !Array.isArray(given), "expected an object, not a list"),
    schema,
  );
}

/** Unlike valibot's `record`, it keeps keys such as `constructor`. */
export const ANY_OBJECT = objectOrNothing(
  v.custom<JsonObject>((given) => typeof given === "object", "expected an object"),
);

export const WHOLE_NUMBER = v.pipe(v.number(), v.safeInteger());

/** Older files, and people, write tags as one text with commas. */
export const TAGS = v.pipe(
  v.union([v.string(), v.array(v.string())]),
  v.transform((tags) => (typeof tags === "string" ? tags.split(",") : tags).map((tag) => tag.trim()).filter(Boolean)),
);

/** RabbitMQ takes "true" and "false" as well. */
export function flag(usual: boolean) {
  const spelled = v.pipe(
    v.picklist(["true", "false"]),
    v.transform((word) => word === "true"),
  );
  return v.nullish(v.union([v.boolean(), spelled]), usual);
}
