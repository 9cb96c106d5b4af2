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

/** What an operator has done to a queue since it was declared. */
export interface QueueAlterations {
  readonly isPaused?: boolean;
  /** Arguments that it once had, which a declare may still give. */
  readonly formerArguments?: readonly FieldTable[];
}

export interface BindingDeclaration {
  readonly source: string;
  readonly destinationKind: "queue" | "exchange";
  readonly destination: string;
  readonly key: ByteString;
  readonly arguments: FieldTable;
}

/** What is stored for something durable. Its JSON is part of the storage format. */
export type Definition = { readonly vhost: string; readonly vhostId: string } & (
  | ({ readonly kind: "exchange" } & ExchangeDeclaration)
  | ({ readonly kind: "queue" } & QueueDeclaration & QueueAlterations)
  | ({ readonly kind: "binding" } & BindingDeclaration)
);

// Arguments stay in AMQP's encoding, because JSON would lose their types.
function encodeTable(table: FieldTable): string {
  const writer = new ByteWriter();
  writeTable(writer, table);
  return writer.written().toString("base64");
}

function decodeTable(base64: string): FieldTable {
  return readTable(new ByteReader(new Block(Buffer.from(base64, "base64"))));
}

export function encodeDefinition(definition: Definition): string {
  return JSON.stringify(definition, (_name, value) => (value instanceof Map ? encodeTable(value) : value));
}

export function decodeDefinition(json: string): Definition {
  const stored = JSON.parse(json);
  if (stored.formerArguments) stored.formerArguments = stored.formerArguments.map(decodeTable);
  return { ...stored, arguments: decodeTable(stored.arguments) };
}
