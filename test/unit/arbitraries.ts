import fc from "fast-check";
import { Block } from "../../src/message/block.ts";
import { Message } from "../../src/message/message.ts";
import { Property, scanProperties } from "../../src/message/properties.ts";
import { bytes, longString, shortString, uint } from "../support/frames.ts";

/** Set LEVERET_TEST_SEED to try other cases, and LEVERET_TEST_EFFORT to multiply their number. */
export const runs = (count: number) => ({
  seed: Number(process.env.LEVERET_TEST_SEED ?? 1),
  numRuns: count * Number(process.env.LEVERET_TEST_EFFORT ?? 1),
});

export const byteString = (maxLength: number) =>
  fc.uint8Array({ maxLength, size: "max" }).map((array) => Buffer.from(array).toString("latin1"));
export const shortText = fc.oneof({ arbitrary: byteString(6), weight: 5 }, byteString(255));
export const unsigned = (bits: number) => fc.integer({ min: 0, max: 2 ** bits - 1 });
const signed = (bits: number) => fc.integer({ min: -(2 ** (bits - 1)), max: 2 ** (bits - 1) - 1 });
const uint64 = fc.bigInt(0n, 2n ** 64n - 1n);
const typed = (type, value) => value.map((each) => ({ type, value: each }));

const headerName = fc.oneof(shortText, fc.constantFrom("CC", "BCC", "x-deliver-at", "a", "b"));

export const { field, fieldTable } = fc.letrec((tie) => ({
  field: fc.oneof(
    { maxDepth: 3 },
    typed("void", fc.constant(null)),
    typed("bool", fc.boolean()),
    typed("byte", signed(8)),
    typed("unsignedbyte", unsigned(8)),
    typed("short", signed(16)),
    typed("unsignedshort", unsigned(16)),
    typed("signedint", signed(32)),
    typed("unsignedint", unsigned(32)),
    typed("long", fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n)),
    typed("timestamp", uint64),
    typed("float", fc.float({ noNaN: true })),
    typed("double", fc.double({ noNaN: true })),
    fc.tuple(unsigned(8), unsigned(32)).map(([scale, value]) => ({ type: "decimal", scale, value })),
    typed("longstr", byteString(100)),
    typed("binary", byteString(100)),
    typed("array", fc.array(tie("field"), { maxLength: 4 })),
    typed("table", tie("fieldTable")),
  ),
  fieldTable: fc.array(fc.tuple(headerName, tie("field")), { maxLength: 5 }).map((entries) => new Map(entries)),
}));

const twosComplement = (width) => (value) => uint(width, BigInt.asUintN(8 * width, BigInt(value)));
const bigEndian = (array) => Buffer.from(array.buffer).reverse();

const NAIVE_FIELDS = {
  void: ["V", () => ""],
  bool: ["t", twosComplement(1)],
  byte: ["b", twosComplement(1)],
  unsignedbyte: ["B", twosComplement(1)],
  short: ["s", twosComplement(2)],
  unsignedshort: ["u", twosComplement(2)],
  signedint: ["I", twosComplement(4)],
  unsignedint: ["i", twosComplement(4)],
  long: ["l", twosComplement(8)],
  timestamp: ["T", twosComplement(8)],
  float: ["f", (value) => bigEndian(Float32Array.of(value))],
  double: ["d", (value) => bigEndian(Float64Array.of(value))],
  decimal: ["D", (value, scale) => bytes([scale], uint(4, value))],
  longstr: ["S", longString],
  binary: ["x", longString],
  array: ["A", (items) => longString(bytes(...items.map(naiveField)))],
  table: ["F", naiveTable],
};

function naiveField({ type, value, scale }): Buffer {
  const [tag, encode] = NAIVE_FIELDS[type];
  return bytes(tag, encode(value, scale));
}

/** Encodes a table without any of the broker's code. */
export function naiveTable(table): Buffer {
  return longString(bytes(...[...table].map(([key, value]) => bytes(shortString(key), naiveField(value)))));
}

const NOT_STRINGS = {
  headers: [fieldTable, naiveTable],
  deliveryMode: [unsigned(2), twosComplement(1)],
  priority: [unsigned(8), twosComplement(1)],
  timestamp: [uint64, twosComplement(8)],
};
const PROPERTY_NAMES = Object.keys(Property);
export const STRING_PROPERTIES = PROPERTY_NAMES.filter((name) => !(name in NOT_STRINGS));

export const properties = fc.oneof(
  fc.record({ deliveryMode: unsigned(2) }),
  fc.record(Object.fromEntries(PROPERTY_NAMES.map((name) => [name, NOT_STRINGS[name]?.[0] ?? shortText])), {
    requiredKeys: [],
  }),
);

export function naiveProperties(values): Buffer {
  const present = PROPERTY_NAMES.filter((name) => values[name] !== undefined);
  const flags = present.reduce((sum, name) => sum | (0x8000 >> PROPERTY_NAMES.indexOf(name)), 0);
  return bytes(uint(2, flags), ...present.map((name) => (NOT_STRINGS[name]?.[1] ?? shortString)(values[name])));
}

/** Sizes on both sides of each threshold in the copying code. */
const body = fc
  .tuple(fc.oneof(fc.nat(130), fc.constantFrom(8183, 8184, 8185, 16_383, 16_384, 40_000)), fc.nat(250))
  .map(([size, start]) => Buffer.from(Uint8Array.from({ length: size }, (_, at) => (start + at) % 251)));

/** A message as plain values. */
export const plainMessage = fc.record({
  exchange: fc.stringMatching(/^[a-z.]{0,12}$/),
  routingKey: shortText,
  properties,
  body,
});

export function toMessage(plain): Message {
  const address = bytes("padding", shortString(plain.exchange), shortString(plain.routingKey));
  const encoded = naiveProperties(plain.properties);
  const block = new Block(bytes(address, encoded, plain.body, "padding"));
  const bodyAt = address.length + encoded.length;
  const traits = scanProperties(block, address.length, bodyAt);
  return new Message(block, 7, address.length, encoded.length, bodyAt, plain.body.length, undefined, traits, 1000);
}

/** The parts of a `Message`, or of a plain one, in a form that compares quickly. */
export function partsOf(message) {
  const isPlain = !(message instanceof Message);
  const { block, propertiesAt: at, exchange, routingKey } = message;
  const encoded = isPlain
    ? naiveProperties(message.properties)
    : block.bytes.subarray(at, at + message.propertiesBytes);
  const content = isPlain ? message.body : Buffer.concat(message.bodyPieces());
  return { exchange, routingKey, properties: encoded.toString("hex"), body: content.toString("latin1") };
}

/** Cuts bytes at these places, which wrap around. */
export function cut(whole: Buffer, places: number[]): Buffer[] {
  const ends = [...new Set([...places.map((place) => place % (whole.length + 1)), whole.length])].sort((a, b) => a - b);
  return ends.map((end, index) => Buffer.from(whole.subarray(ends[index - 1] ?? 0, end))).filter((part) => part.length);
}
