import { Block, type ByteString } from "../message/block.ts";
import { ByteReader } from "../message/byte-reader.ts";
import { ByteWriter } from "../message/byte-writer.ts";
import { readTable, writeTable } from "../message/field-table.ts";
import type { FieldTable } from "../message/field-value.ts";

export interface ExchangeDeclaration {
  readonly name: string;
  readonly type: string;
  readonly durable: boolean;
  readonly autoDelete: boolean;
  readonly internal: boolean;
  readonly arguments: FieldTable;
}

export interface QueueDeclaration {
  readonly name: string;
  readonly durable: boolean;
  readonly exclusive: boolean;
  readonly autoDelete: boolean;
  readonly arguments: FieldTable;
}

export interface BindingDeclaration {
  readonly source: string;
  readonly destinationKind: "queue" | "exchange";
  readonly destination: string;
  readonly key: ByteString;
  readonly arguments: FieldTable;
}

/** What is stored for something durable. Its JSON is part of the storage format. */
export type Definition = { readonly vhost: string } & (
  | ({ readonly kind: "exchange" } & ExchangeDeclaration)
  | ({ readonly kind: "queue" } & QueueDeclaration)
  | ({ readonly kind: "binding" } & BindingDeclaration)
);

// Arguments stay in AMQP's encoding, because JSON would lose their types.
export function encodeDefinition(definition: Definition): string {
  const writer = new ByteWriter();
  writeTable(writer, definition.arguments);
  return JSON.stringify({ ...definition, arguments: writer.written().toString("base64") });
}

export function decodeDefinition(json: string): Definition {
  const stored = JSON.parse(json);
  return { ...stored, arguments: readTable(new ByteReader(new Block(Buffer.from(stored.arguments, "base64")))) };
}
