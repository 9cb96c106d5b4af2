import { stableHash } from "../../../broker/collections/hash.ts";
import type { Binding } from "../../../broker/routing/bindings.ts";
import { toText } from "../../../message/block.ts";
import { Field, identityOf } from "../../../message/field-value.ts";
import { jsonOfTable } from "../../../message/json-fields.ts";

/** Names a binding among those between the same two ends. Without arguments, it is the one that RabbitMQ gives. */
export function propertiesKeyOf({ key, arguments: table }: Pick<Binding, "key" | "arguments">): string {
  const escaped = key.replace(/[^\w.-]/g, (byte) =>
    byte === " " ? "+" : `%${byte.charCodeAt(0).toString(16).toUpperCase().padStart(2, "0")}`,
  );
  return table.size === 0 ? escaped || "~" : `${escaped}~${stableHash(identityOf(Field.table(table))).toString(36)}`;
}

export function bindingView(binding: Binding): object {
  const { source, destination } = binding;
  return {
    source: source.name,
    vhost: source.vhost.name,
    destination: destination.name,
    destination_type: destination.kind,
    routing_key: toText(binding.key),
    arguments: jsonOfTable(binding.arguments),
    properties_key: propertiesKeyOf(binding),
  };
}
