import { Writable } from "node:stream";
import fc from "fast-check";
import { expect, test } from "vitest";
import { DEFAULT_LIMITS } from "../../src/broker/limits.ts";
import { Arena, Block, toByteString } from "../../src/message/block.ts";
import { ByteWriter } from "../../src/message/byte-writer.ts";
import { AmqpChannel } from "../../src/protocols/amqp/amqp-channel.ts";
import { FrameReader } from "../../src/protocols/amqp/frame-reader.ts";
import { deliverPrefix, FrameWriter } from "../../src/protocols/amqp/frame-writer.ts";
import { decodeMethod, encodeMethod } from "../../src/protocols/amqp/method-codec.ts";
import { METHODS } from "../../src/protocols/amqp/methods.ts";
import { BlockPool } from "../../src/protocols/transport/block-pool.ts";
import { Output } from "../../src/protocols/transport/output.ts";
import { body, bytes, FRAME, frame, header, idsOf, longString, shortString, uint } from "../support/frames.ts";
import {
  byteString,
  cut,
  fieldTable,
  naiveProperties,
  naiveTable,
  partsOf,
  plainMessage,
  runs,
  shortText,
  toMessage,
  unsigned,
} from "./arbitraries.ts";

const FIELDS = {
  bit: [fc.boolean()],
  octet: [unsigned(8), (value) => uint(1, value)],
  short: [unsigned(16), (value) => uint(2, value)],
  long: [unsigned(32), (value) => uint(4, value)],
  longlong: [fc.maxSafeNat(), (value) => uint(8, value)],
  name: [fc.string({ unit: "binary" }), (value) => shortString(toByteString(value))],
  shortstr: [shortText, shortString],
  longstr: [byteString(300), longString],
  table: [fieldTable, naiveTable],
};

function encoded(method): Buffer {
  const writer = new ByteWriter(1);
  encodeMethod(writer, method);
  return writer.written();
}

function naiveMethod(method, layout): Buffer {
  const { classId, methodId } = idsOf(method.method);
  const bits = layout.filter(([, type]) => type === "bit").map(([key]) => key);
  // No method has two runs of bits.
  const packed = [bits.reduce((sum, key, index) => sum | (Number(method[key]) << index), 0)];
  const parts = layout.map(([key, type]) => FIELDS[type][1]?.(method[key]) ?? (key === bits[0] ? packed : []));
  return bytes(uint(2, classId), uint(2, methodId), ...parts);
}

test.for(Object.keys(METHODS))("%s is encoded as specified, decodes to itself, and is refused when cut", (name) => {
  const layout = Object.entries(METHODS[name][2]);
  const fields = Object.fromEntries(layout.map(([key, type]) => [key, FIELDS[type][0]]));
  const holds = (method, cutAt) => {
    const payload = encoded(method);
    const block = new Block(bytes("x", payload, "x"));
    expect(payload.toString("hex")).toBe(naiveMethod(method, layout).toString("hex"));
    expect(decodeMethod(block, 1, 1 + payload.length)).toEqual(method);
    expect(() => decodeMethod(block, 1, 1 + (cutAt % payload.length))).toThrow(/^(FRAME|SYNTAX)_ERROR/);
    expect(() => decodeMethod(block, 1, 2 + payload.length)).toThrow(/^FRAME_ERROR/);
  };
  fc.assert(fc.property(fc.record({ method: fc.constant(name), ...fields }), fc.nat(), holds), runs(8));
});

const methodFrame = (method, channel) => frame(FRAME.method, channel, encoded(method));

function contentFrames(plain, channel, bodyFrameBytes): Buffer {
  const frames = [header(plain.body.length, naiveProperties(plain.properties), channel)];
  for (let at = 0; at < plain.body.length; at += bodyFrameBytes) {
    frames.push(body(plain.body.subarray(at, at + bodyFrameBytes), channel));
  }
  return bytes(...frames);
}

const bodyFrameBytes = fc.constantFrom(8184, 131_064);

test("the hand-written deliver writes what the table-driven codec would", () => {
  const delivery = fc.record({ consumerTag: shortText, deliveryTag: fc.maxSafeNat(), redelivered: fc.boolean() });
  const holds = (deliveries, channel, frameBytes) => {
    const written = [];
    const write = (chunk, _encoding, done) => {
      written.push(Buffer.from(chunk));
      done();
    };
    const output = new Output(new Writable({ write }), new BlockPool(), { atEnd() {} }, () => {});
    const writer = new FrameWriter(output);
    writer.bodyFrameMaxBytes = frameBytes;
    const expected = deliveries.map(([fields, plain]) => {
      const { consumerTag, deliveryTag, redelivered } = fields;
      writer.deliver(channel, deliverPrefix(consumerTag), deliveryTag, redelivered, toMessage(plain));
      const method = methodFrame({ method: "basic.deliver", ...fields, ...plain }, channel);
      return bytes(method, contentFrames(plain, channel, frameBytes));
    });
    output.flush();
    expect(bytes(...written).toString("latin1")).toBe(bytes(...expected).toString("latin1"));
  };
  const deliveries = fc.array(fc.tuple(delivery, plainMessage), { maxLength: 4 });
  fc.assert(fc.property(deliveries, unsigned(16), bodyFrameBytes, holds), runs(60));
});

/** What the broker's channel is asked to do when these reads arrive. */
function requestsIn(reads: Buffer[], mayUseFastPath: boolean) {
  const requests = [];
  const host = { arena: new Arena(), broker: { limits: DEFAULT_LIMITS, clock: { nowMs: () => 0 } } };
  const model = {
    publish: (message, mandatory) => requests.push({ ...partsOf(message), mandatory }),
    answer: (deliveryTag, multiple) => requests.push({ deliveryTag, multiple }),
  };
  const channel = new AmqpChannel(1, { host, unfinishedBytes: 0 }, { openChannel: () => model });
  const reader = new FrameReader({
    onFrame: (type, _channelId, ...payload) => channel.onFrame(type, ...payload),
    onPublish(_channelId, ...offsets) {
      if (mayUseFastPath) channel.onPublish(...offsets, 0);
      return mayUseFastPath;
    },
  });
  reader.payloadMaxBytes = 131_072;
  for (const read of reads) reader.read(new Block(read));
  return requests;
}

const publishing = fc.tuple(plainMessage, fc.boolean(), bodyFrameBytes).map(([plain, mandatory, frameBytes]) => ({
  request: { ...partsOf(plain), mandatory },
  frames: bytes(
    methodFrame({ method: "basic.publish", ticket: 0, ...plain, mandatory }, 1),
    contentFrames(plain, 1, frameBytes),
  ),
}));
const acking = fc
  .record({ deliveryTag: fc.maxSafeNat(), multiple: fc.boolean() })
  .map((request) => ({ request, frames: methodFrame({ method: "basic.ack", ...request }, 1) }));
const traffic = fc.array(fc.oneof(publishing, acking), { minLength: 1, maxLength: 4 });

test("publishes and acks mean the same on the hand-written paths and off them, however the bytes are split", () => {
  const holds = (items, places) => {
    const whole = bytes(...items.map(({ frames }) => frames));
    const expected = items.map(({ request }) => request);
    for (const reads of [[whole], cut(whole, places)]) {
      for (const mayUseFastPath of [true, false]) expect(requestsIn(reads, mayUseFastPath)).toEqual(expected);
    }
  };
  fc.assert(fc.property(traffic, fc.array(fc.nat(), { maxLength: 30, size: "max" }), holds), runs(80));
});

test("short traffic reads the same when split in two at every byte, and a byte at a time", () => {
  const holds = ([{ frames, request }]) => {
    fc.pre(frames.length < 300);
    const twice = bytes(frames, frames);
    const everyPlace = Array.from(twice.keys());
    for (const places of [everyPlace, ...everyPlace.map((place) => [place])]) {
      expect(requestsIn(cut(twice, places), true)).toEqual([request, request]);
    }
  };
  fc.assert(fc.property(traffic, holds), runs(10));
});
