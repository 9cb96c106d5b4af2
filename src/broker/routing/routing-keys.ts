import type { ByteString } from "../../message/block.ts";
import { preconditionFailed } from "../../message/errors.ts";
import { stringOf } from "../../message/field-value.ts";
import type { Message } from "../../message/message.ts";
import { Trait } from "../../message/properties.ts";

/** The message's routing key, then those that the named headers add. */
export function routingKeysOf(message: Message, headers: readonly string[] = ["CC", "BCC"]): ByteString[] {
  const keys = [message.routingKey];
  if ((message.traits & Trait.copied) === 0) return keys;
  for (const name of headers) {
    const header = message.header(name);
    if (header === undefined) continue;
    if (header.type !== "array") {
      throw preconditionFailed(`invalid message: {unacceptable_type_in_header,"${name}",${header.type}}`);
    }
    for (const key of header.value.map(stringOf)) if (key !== undefined) keys.push(key);
  }
  return keys;
}
