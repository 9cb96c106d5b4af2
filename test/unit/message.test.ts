import fc from "fast-check";
import { expect, test } from "vitest";
import { Block, copyBytes } from "../../src/message/block.ts";
import { ByteReader } from "../../src/message/byte-reader.ts";
import { ByteWriter } from "../../src/message/byte-writer.ts";
import { findField, readTable, writeTable } from "../../src/message/field-table.ts";
import { MessageEditor } from "../../src/message/message-editor.ts";
import { Property, Trait } from "../../src/message/properties.ts";
import {
  field,
  fieldTable,
  naiveTable,
  partsOf,
  plainMessage,
  runs,
  STRING_PROPERTIES,
  shortText,
  toMessage,
} from "./arbitraries.ts";

test("copyBytes copies exactly the bytes asked for, at every length", () => {
  const source = new Block(Buffer.from(Array.from({ length: 256 }, (_, index) => index)).subarray(3));
  for (let length = 0; length < 200; length++) {
    const target = new Block(Buffer.alloc(220, 0xff));
    const expected = Buffer.alloc(220, 0xff);
    source.bytes.copy(expected, 9, 5, 5 + length);
    copyBytes(source, 5, length, target, 9);
    expect(target.bytes.toString("hex")).toBe(expected.toString("hex"));
  }
});

test("field tables are written as a naive encoder writes them, and read back", () => {
  const holds = (table) => {
    const writer = new ByteWriter(1);
    writeTable(writer, table);
    const encoded = naiveTable(table);
    expect(writer.written().toString("hex")).toBe(encoded.toString("hex"));
    expect(readTable(new ByteReader(new Block(encoded)))).toEqual(table);
    for (const key of [...table.keys(), "absent"])
      expect(findField(new Block(encoded), 0, key)).toEqual(table.get(key));
  };
  fc.assert(fc.property(fieldTable, holds), runs(200));
});

test("a message finds each of its properties, and its traits agree with them", () => {
  const holds = (plain) => {
    const message = toMessage(plain);
    const { headers = new Map(), ...given } = plain.properties;
    for (const name of STRING_PROPERTIES) expect(message.stringProperty(Property[name])).toBe(given[name]);
    expect([message.priority, message.timestamp]).toEqual([given.priority ?? 0, given.timestamp]);
    expect(message.headers()).toEqual(headers);
    const traits = {
      persistent: given.deliveryMode === 2,
      expires: "expiration" in given,
      scheduled: headers.has("x-deliver-at"),
      prioritised: given.priority > 0,
      copied: headers.has("CC") || headers.has("BCC"),
      blind: headers.has("BCC"),
      claimsUser: "userId" in given,
    };
    expect(message.traits).toBe(Object.keys(traits).reduce((sum, name) => sum | (traits[name] ? Trait[name] : 0), 0));
  };
  fc.assert(fc.property(plainMessage, holds), runs(150));
});

const headerEdits = fc.uniqueArray(fc.tuple(fc.constantFrom("a", "b", "BCC"), fc.option(field, { nil: undefined })), {
  selector: ([name]) => name,
});
const edits = fc.record(
  {
    address: fc.tuple(fc.constant("other"), shortText),
    headers: headerEdits,
    replyTo: shortText,
    dropExpiration: fc.boolean(),
  },
  { requiredKeys: [] },
);

function naiveEdit(plain, { address = [plain.exchange, plain.routingKey], headers, replyTo, dropExpiration }) {
  const properties = { ...plain.properties, replyTo: replyTo ?? plain.properties.replyTo };
  if (dropExpiration) properties.expiration = undefined;
  if (headers) properties.headers = new Map(properties.headers);
  for (const [name, value] of headers ?? []) {
    properties.headers.delete(name);
    if (value) properties.headers.set(name, value);
  }
  return { ...plain, exchange: address[0], routingKey: address[1], properties };
}

test("an edit changes what it names and nothing else, and leaves earlier copies alone", () => {
  const editor = new MessageEditor();
  const holds = (plain, first, second) => {
    const original = toMessage(plain);
    const once = editor.edit(original, first);
    const twice = editor.edit(once, second);
    const expected = [plain, naiveEdit(plain, first), naiveEdit(naiveEdit(plain, first), second)];
    expect([original, once, twice].map(partsOf)).toEqual(expected.map(partsOf));
  };
  fc.assert(fc.property(plainMessage, edits, edits, holds), runs(150));
});
