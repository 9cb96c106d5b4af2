import type { ByteString } from "../../message/block.ts";
import { Field, type FieldTable, identityOf } from "../../message/field-value.ts";
import type { BindingDeclaration } from "../definitions.ts";
import type { Queue } from "../queue/queue.ts";
import type { Exchange } from "./exchange.ts";
import type { RouterBinding } from "./router.ts";

export type Destination = Queue | Exchange;

/** Equal for two declarations of the same binding from one exchange. */
export function bindingIdentity({ destinationKind, destination, key, arguments: table }: BindingDeclaration): string {
  const rest = table.size === 0 ? "" : identityOf(Field.table(table));
  return `${destinationKind}${destination.length}:${destination}${key.length}:${key}${rest}`;
}

export class Binding implements RouterBinding {
  readonly source: Exchange;
  readonly destination: Destination;
  readonly key: ByteString;
  readonly arguments: FieldTable;
  readonly identity: string;
  definitionId: number | undefined;

  constructor(source: Exchange, destination: Destination, declaration: BindingDeclaration) {
    this.source = source;
    this.destination = destination;
    this.key = declaration.key;
    this.arguments = declaration.arguments;
    this.identity = bindingIdentity(declaration);
  }

  attach(): void {
    // First, because the router may refuse it.
    this.source.router.bind(this);
    this.source.outgoing.set(this.identity, this);
    this.destination.incoming.add(this);
  }

  detach(): void {
    this.source.outgoing.delete(this.identity);
    this.destination.incoming.delete(this);
    this.source.router.unbind(this);
  }
}
