import { Field } from "../../message/field-value.ts";
import type { QueueDeclaration } from "../definitions.ts";
import type { QueueType } from "../queue/queue-settings.ts";

/**
 * Gives a declaration that names no type its virtual host's default, if a queue of that type can be as it asks.
 * A queue from before the default was changed can still be declared as it always was.
 */
export function withDefaultType(
  declaration: QueueDeclaration,
  defaultType: QueueType = "classic",
  existingType: QueueType = defaultType,
): QueueDeclaration {
  const { durable, exclusive, autoDelete, arguments: table } = declaration;
  const fits = durable && !exclusive && !autoDelete && existingType === defaultType;
  if (defaultType === "classic" || !fits || table.has("x-queue-type")) return declaration;
  return { ...declaration, arguments: new Map(table).set("x-queue-type", Field.string(defaultType)) };
}
