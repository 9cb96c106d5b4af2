import { isUtf8 } from "node:buffer";
import type { Message, Properties, PublishOptions } from "../../client/message.ts";
import { Decimal } from "../../client/values.ts";
import { suggestion } from "../../server/settings/nearest.ts";
import { CommandError, Exit } from "../exit.ts";
import type { Pairs } from "../remote/flags.ts";
import { snakeCase } from "../serve/serve-settings.ts";

/** The command line names properties as the HTTP API does. Text stays text even where it looks like a number. */
const PROPERTY_TYPES = {
  contentType: "text",
  contentEncoding: "text",
  deliveryMode: "number",
  priority: "number",
  correlationId: "text",
  replyTo: "text",
  expiration: "text",
  messageId: "text",
  timestamp: "number",
  type: "text",
  userId: "text",
  appId: "text",
  clusterId: "text",
} satisfies Record<Exclude<keyof Properties, "headers">, "text" | "number">;

const PROPERTY_NAMES = Object.keys(PROPERTY_TYPES) as (keyof typeof PROPERTY_TYPES)[];

/** Properties as they were typed, for the client. */
export function propertiesOf(given: Pairs): PublishOptions {
  const entries = Object.entries(given).map(([typed, value]) => {
    const name = PROPERTY_NAMES.find((known) => snakeCase(known) === snakeCase(typed).replaceAll("-", "_"));
    if (name === undefined) {
      throw new CommandError(
        Exit.usage,
        `unknown property '${typed}'; ${suggestion(typed, PROPERTY_NAMES.map(snakeCase))}`,
      );
    }
    return [name, PROPERTY_TYPES[name] === "number" || typeof value === "string" ? value : JSON.stringify(value)];
  });
  return Object.fromEntries(entries);
}

function jsonOf(value: unknown): unknown {
  if (typeof value === "bigint") return String(value);
  if (typeof value !== "object" || value === null) return value;
  if (value instanceof Date) return value.getTime() / 1000;
  if (value instanceof Decimal) return value.valueOf();
  if (value instanceof Uint8Array) return Buffer.from(value).toString();
  if (Array.isArray(value)) return value.map(jsonOf);
  return Object.fromEntries(Object.entries(value).map(([name, item]) => [name, jsonOf(item)]));
}

/** In the shape that the HTTP API gives a message. */
export function messageJson({ exchange, routingKey, redelivered, properties, body }: Message): object {
  const isText = isUtf8(body);
  return {
    exchange,
    routing_key: routingKey,
    redelivered,
    properties: Object.fromEntries(Object.entries(properties).map(([name, value]) => [snakeCase(name), jsonOf(value)])),
    payload_bytes: body.length,
    payload: (body as Buffer).toString(isText ? "utf8" : "base64"),
    payload_encoding: isText ? "string" : "base64",
  };
}
