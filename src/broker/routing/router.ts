import type { ByteString } from "../../message/block.ts";
import type { FieldTable, FieldValue } from "../../message/field-value.ts";

/** The same object is given to `bind` and to `unbind`, so it can be kept in a Set. */
export interface RouterBinding {
  readonly key: ByteString;
  readonly arguments: FieldTable;
  readonly destination: { readonly kind: "queue" | "exchange"; readonly name: string };
}

/** What a router may ask about a message. */
export interface RoutedMessage {
  readonly routingKey: ByteString;
  readonly timestamp: bigint | undefined;
  header(name: ByteString): FieldValue | undefined;
  headers(): FieldTable;
  stringProperty(property: number): ByteString | undefined;
}

export type OnMatch = (binding: RouterBinding) => void;

/** Chooses among the bindings of one exchange. */
export interface Router {
  /** Promises that the routing key alone decides, which lets the broker remember the answer. */
  readonly routesByKeyAlone?: boolean;
  /** May throw an `AmqpError` to refuse the binding. */
  bind(binding: RouterBinding): void;
  unbind(binding: RouterBinding): void;
  /** Reports each binding that matches. Repeats do no harm. It is called once for each key when there are CC keys. */
  route(key: ByteString, message: RoutedMessage, onMatch: OnMatch): void;
}

/** Makes the router of a new exchange. May throw an `AmqpError` to refuse its arguments. */
export type ExchangeType = (exchangeArguments: FieldTable) => Router;
