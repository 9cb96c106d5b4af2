import { toText } from "../../message/block.ts";
import { preconditionFailed } from "../../message/errors.ts";
import { stringOf } from "../../message/field-value.ts";
import { Arguments } from "../arguments.ts";
import type { ExchangeDeclaration } from "../definitions.ts";
import { type DeduplicationSettings, readDeduplication } from "../queue/deduplicator.ts";
import { DEDUPLICATING_TYPE, DELAYED_TYPE } from "./exchange-types.ts";
import type { ExchangeType, Router } from "./router.ts";

export interface ExchangeSettings {
  readonly router: Router;
  readonly alternate: string | undefined;
  readonly delays: boolean;
  readonly deduplication: DeduplicationSettings | undefined;
}

type Types = ReadonlyMap<string, ExchangeType>;

export function assertKnownType(type: string, types: Types): void {
  if (type === "") throw preconditionFailed("invalid exchange type ''");
  if (type !== DELAYED_TYPE && !types.has(type)) throw preconditionFailed(`unknown exchange type '${type}'`);
}

function delayedType({ arguments: table }: ExchangeDeclaration, types: Types): string {
  const type = toText(stringOf(table.get("x-delayed-type")) ?? "");
  if (type === DELAYED_TYPE) throw preconditionFailed(`Invalid argument, '${type}' can't be used for 'x-delayed-type'`);
  if (!types.has(type))
    throw preconditionFailed("Invalid argument, 'x-delayed-type' must be an existing exchange type");
  return type;
}

export function readExchangeSettings(declaration: ExchangeDeclaration, label: string, types: Types): ExchangeSettings {
  assertKnownType(declaration.type, types);
  const args = new Arguments(declaration.arguments, label);
  const delays = declaration.type === DELAYED_TYPE;
  const type = delays ? delayedType(declaration, types) : declaration.type;
  const alternate = args.exchangeName("alternate-exchange");
  return {
    router: (types.get(type) as ExchangeType)(declaration.arguments),
    alternate: alternate === undefined ? undefined : toText(alternate),
    delays,
    deduplication: readDeduplication(args, type === DEDUPLICATING_TYPE),
  };
}
