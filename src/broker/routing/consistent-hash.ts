import { type ByteString, toText } from "../../message/block.ts";
import { preconditionFailed } from "../../message/errors.ts";
import { type FieldTable, identityOf, stringOf } from "../../message/field-value.ts";
import { Property } from "../../message/properties.ts";
import { stableHash } from "../collections/hash.ts";
import type { RoutedMessage, Router, RouterBinding } from "./router.ts";

type Hashed = (message: RoutedMessage) => ByteString | undefined;

const PROPERTIES = new Map<string, Hashed>([
  ["correlation_id", (message) => message.stringProperty(Property.correlationId)],
  ["message_id", (message) => message.stringProperty(Property.messageId)],
  ["timestamp", (message) => message.timestamp?.toString()],
]);

function hashedPart(exchangeArguments: FieldTable): Hashed | undefined {
  const header = exchangeArguments.get("hash-header");
  const property = exchangeArguments.get("hash-property");
  if (header && property) throw preconditionFailed("hash-header and hash-property are mutually exclusive");
  if (property) {
    const hashed = PROPERTIES.get(stringOf(property) ?? "");
    if (!hashed) throw preconditionFailed(`Unsupported property: ${toText(String(property.value))}`);
    return hashed;
  }
  if (header === undefined) return undefined;
  if (header.type !== "longstr") throw preconditionFailed(`invalid type '${header.type}' for arg 'hash-header'`);
  return (message) => {
    const value = message.header(header.value);
    return value && identityOf(value);
  };
}

function weightOf({ key }: RouterBinding): number {
  if (!/^[+-]?\d+$/.test(key)) throw preconditionFailed(`The binding key must be an integer: <<"${toText(key)}">>`);
  if (Number(key) <= 0) throw preconditionFailed("The binding key must be greater than 0");
  return Number(key);
}

/** A number in (0, 1) that is fixed for one key and one destination. */
function draw(keyHash: number, seed: number): number {
  const first = Math.imul(keyHash ^ seed, 0x85ebca6b);
  const second = Math.imul(first ^ (first >>> 15), 0xc2b2ae35);
  return (((second ^ (second >>> 16)) >>> 0) + 0.5) / 2 ** 32;
}

/**
 * Weighted rendezvous hashing. The choice depends on the destinations' names and not on the order of binding, so it
 * is the same after a restart, and adding or removing one moves only that one's keys.
 */
export function consistentHashRouter(exchangeArguments: FieldTable): Router {
  const hashed = hashedPart(exchangeArguments);
  const shares = new Map<RouterBinding, { seed: number; weight: number }>();
  return {
    routesByKeyAlone: hashed === undefined,
    bind(binding) {
      const { kind, name } = binding.destination;
      shares.set(binding, { seed: stableHash(`${kind}:${name}`) | 0, weight: weightOf(binding) });
    },
    unbind: (binding) => shares.delete(binding),
    route(_key, message, onMatch) {
      const keyHash = stableHash((hashed ? hashed(message) : message.routingKey) ?? "") | 0;
      let winner: RouterBinding | undefined;
      let best = -Infinity;
      for (const [binding, { seed, weight }] of shares) {
        const score = Math.log(draw(keyHash, seed)) / weight;
        if (score <= best) continue;
        best = score;
        winner = binding;
      }
      if (winner) onMatch(winner);
    },
  };
}
