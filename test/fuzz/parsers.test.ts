import fc from "fast-check";
import { expect, test } from "vitest";
import { SILENT_LOGGER } from "../../src/broker/logger.ts";
import { Block } from "../../src/message/block.ts";
import { ByteReader } from "../../src/message/byte-reader.ts";
import { AmqpError } from "../../src/message/errors.ts";
import { readTable } from "../../src/message/field-table.ts";
import { Message } from "../../src/message/message.ts";
import { MessageEditor } from "../../src/message/message-editor.ts";
import { Property, scanProperties } from "../../src/message/properties.ts";
import { DamageError } from "../../src/storage/backend.ts";
import { RecordWriter, readRecords } from "../../src/storage/journal-records.ts";
import { encodeBatchHeader, encodeFileHeader, paddedBatchBytes } from "../../src/storage/local/journal-format.ts";
import { FIRST_POSITION, replayJournal } from "../../src/storage/local/journal-replay.ts";
import { bytes } from "../support/frames.ts";
import {
  fieldTable,
  naiveProperties,
  naiveTable,
  partsOf,
  plainMessage,
  properties,
  runs,
  toMessage,
} from "../unit/arbitraries.ts";
import { mutation } from "./mutate.ts";

/** Undefined if it was refused as a syntax error. Anything else that is thrown fails the test. */
function unlessRefused(parse) {
  try {
    return parse();
  } catch (error) {
    if (error instanceof AmqpError && error.reply.code === 502) return undefined;
    throw error;
  }
}

test("a mangled table is read or refused, and the check of headers agrees with their reader", () => {
  const holds = (table, mutate) => {
    const mangled = mutate(naiveTable(table));
    const reader = new ByteReader(new Block(mangled));
    const isRead = unlessRefused(() => readTable(reader)) !== undefined && reader.at === mangled.length;
    const block = new Block(bytes([0x20, 0], mangled));
    expect(unlessRefused(() => scanProperties(block, 0, block.size)) !== undefined).toBe(isRead);
  };
  fc.assert(fc.property(fieldTable, mutation, holds), runs(1000));
});

test("mangled properties that pass the check can be read and edited", () => {
  const editor = new MessageEditor();
  const holds = (values, mutate) => {
    const block = new Block(bytes([0, 0], mutate(naiveProperties(values))));
    const traits = unlessRefused(() => scanProperties(block, 2, block.size));
    if (traits === undefined) return;
    const message = new Message(block, 0, 2, block.size - 2, block.size, 0, undefined, traits, 0);
    const edited = editor.edit(message, { headers: [], dropExpiration: true });
    const read = (each) => [each.headers(), each.priority, each.timestamp, each.stringProperty(Property.clusterId)];
    expect(read(edited)).toEqual(read(message));
  };
  fc.assert(fc.property(properties, mutation, holds), runs(500));
});

test("journal records read back as they were written", () => {
  const id = fc.maxSafeNat();
  const change = fc.oneof(
    fc.tuple(fc.constant("define"), id, fc.string({ unit: "binary" })),
    fc.tuple(fc.constant("undefine"), id),
    fc.tuple(fc.constant("publish"), id, id, plainMessage.map(toMessage)),
    fc.tuple(fc.constant("settle"), id, id, id),
    fc.tuple(fc.constant("attempts"), id, id, fc.record({ count: id, dueMs: id })),
  );
  const comparable = (list) => list.map((each) => each.map((part) => (part instanceof Message ? partsOf(part) : part)));
  const holds = (changes) => {
    const written = changes.flatMap((each) => [each, each]); // A repeated message is stored once.
    const writer = new RecordWriter();
    for (const [kind, ...parts] of written) writer[kind](...parts);
    const read = [];
    readRecords(
      writer.records(),
      new Proxy(
        {},
        {
          get:
            (_, kind) =>
            (...parts) =>
              read.push([kind, ...parts]),
        },
      ),
    );
    expect(comparable(read)).toEqual(comparable(written));
  };
  fc.assert(fc.property(fc.array(change), holds), runs(50));
});

test("a mangled journal file replays whole or is reported as damaged", async () => {
  const SALT = 0x5a17;
  const encodeBatch = (records, index) =>
    Buffer.concat([encodeBatchHeader(index + 1, records, SALT), records], paddedBatchBytes(records.length));
  const batch = fc.oneof(fc.nat(100), fc.nat(9000)).map((size) => Buffer.alloc(size, `${size}`));
  const blow = fc.record({
    page: fc.nat(),
    at: fc.oneof(fc.nat(30), fc.nat(4095)),
    fill: fc.nat(0xff),
    size: fc.nat(5000),
  });
  const holds = async (batches, blows) => {
    const synced = bytes(encodeFileHeader(1, SALT), ...batches.map(encodeBatch));
    for (const { page, at, fill, size } of blows) {
      const from = (page * 4096 + at) % synced.length;
      synced.fill(fill, from, Math.min(synced.length, from + 1 + size));
    }
    const image = bytes(synced, encodeBatch(bytes(), batches.length), Buffer.alloc(8192));
    const nothing = async () => {};
    const file = {
      size: async () => image.length,
      read: async (into, at) => image.copy(into, 0, at),
      sync: nothing,
      close: nothing,
    };
    const replayed = [];
    const files = { pathOf: (name) => name, open: async () => file };
    const outcome = await replayJournal(files, SILENT_LOGGER, [1], FIRST_POSITION, (records) =>
      replayed.push(`${records}`),
    ).catch((error) => error);
    const all = [...batches.map(String), ""];
    if (outcome instanceof Error) expect(outcome).toBeInstanceOf(DamageError);
    expect(replayed).toEqual(outcome instanceof Error ? all.slice(0, replayed.length) : all);
  };
  await fc.assert(fc.asyncProperty(fc.array(batch), fc.array(blow, { maxLength: 2 }), holds), runs(300));
});
