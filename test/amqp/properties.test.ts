import { expect, test } from "vitest";
import { leveretTest, openChannel, openRaw, sharedBroker } from "../support/broker.ts";
import { bytes, longString, publish, shortString, table, uint } from "../support/frames.ts";
import { declareQueue, subscribe } from "../support/messaging.ts";

const broker = sharedBroker();
const MAX_UINT64 = 2n ** 64n - 1n;
const hex = (digits) => Buffer.from(digits, "hex");

// In wire order, which is also the order of their flags from the top bit down.
const PROPERTIES = Object.entries({
  contentType: shortString("text/plain"),
  contentEncoding: shortString("gzip"),
  headers: table({ key: "value" }),
  deliveryMode: bytes([2]),
  priority: bytes([9]),
  correlationId: shortString("correlation"),
  replyTo: shortString("replies"),
  expiration: shortString("3600000"),
  messageId: shortString("message"),
  timestamp: uint(8, 1_700_000_000),
  type: shortString("order.created"),
  userId: shortString("guest"),
  appId: shortString("shop"),
  clusterId: shortString("cluster"),
});

const FIELD_VALUES = Object.entries({
  boolean: bytes("t", [1]),
  int8: bytes("b", hex("80")),
  uint8: bytes("B", hex("ff")),
  int16: bytes("s", hex("8000")),
  uint16: bytes("u", hex("ffff")),
  int32: bytes("I", hex("80000000")),
  uint32: bytes("i", hex("ffffffff")),
  "int64 beyond a double's precision": bytes("l", hex("7fffffffffffffff")),
  "int64 that would fit a byte": bytes("l", uint(8, 1)),
  float: bytes("f", hex("3dcccccd")),
  double: bytes("d", hex("3fb999999999999a")),
  decimal: bytes("D", [2], uint(4, 12345)),
  "string that is not UTF-8": bytes("S", longString("\xff\0\xce")),
  "byte array": bytes("x", longString("\0\x01\xfe")),
  timestamp: bytes("T", uint(8, MAX_UINT64)),
  void: bytes("V"),
  array: bytes("A", longString(bytes("t", [0], "V", "A", longString(""), "F", table({ a: 1 })))),
  "nested table": bytes("F", table({ outer: { inner: { empty: {} } } })),
});

function encode(values) {
  const flags = PROPERTIES.reduce((sum, [name], index) => (name in values ? sum | (0x8000 >> index) : sum), 0);
  return bytes(uint(2, flags), ...PROPERTIES.map(([name]) => values[name] ?? ""));
}

/** Checks the encoded properties of a message as it is got, and again as it is redelivered to a consumer. */
async function expectCarried(values) {
  const properties = encode(values);
  const queue = await declareQueue(await openChannel(broker), { durable: true });
  const raw = await openRaw(broker);
  raw.write(publish({ routingKey: queue }, "body", properties));
  expect(await raw.call("basic.get", { queue })).toMatchObject({ properties, body: "body" });
  raw.send("basic.reject", { deliveryTag: 1, requeue: true });
  await raw.call("basic.consume", { queue });
  expect(await raw.next()).toMatchObject({ properties, body: "body" });
}

test.for(PROPERTIES)("%s is carried alone", ([name, value]) => expectCarried({ [name]: value }));

test.for(FIELD_VALUES)("a header of type %s is carried", ([, value]) => expectCarried({ headers: table({ value }) }));

test.for([
  ["no properties", {}],
  ["all properties", Object.fromEntries(PROPERTIES)],
  ["empty values", { contentType: shortString(""), headers: table({}), priority: bytes([0]), timestamp: uint(8, 0) }],
  [
    "the largest values",
    { priority: bytes([255]), messageId: shortString("m".repeat(255)), timestamp: uint(8, MAX_UINT64) },
  ],
  ["undefined delivery modes", { deliveryMode: bytes([7]) }],
  [
    "headers that JavaScript objects treat specially",
    {
      headers: table(
        Object.fromEntries([
          ["", 1],
          ["__proto__", { a: 1 }],
          ["constructor", 2],
        ]),
      ),
    },
  ],
  ["headers of 20 kB", { headers: table({ large: "h".repeat(20_000) }) }],
])("%s are carried", ([, values]) => expectCarried(values));

leveretTest("a NaN header is carried", () =>
  expectCarried({ headers: table({ value: bytes("d", hex("7ff8000000000001")) }) }),
);

leveretTest("the order of headers, and a repeated one, are carried", () => {
  const entry = (key, value) => table({ [key]: value }).subarray(4);
  return expectCarried({ headers: table(bytes(entry("z", 1), entry("2", 2), entry("1", 3), entry("z", 4))) });
});

test("every field type is accepted in the arguments of a method", async () => {
  const raw = await openRaw(broker);
  const fields = { exclusive: true, exchange: "amq.match", arguments: Object.fromEntries(FIELD_VALUES) };
  for (const name of ["queue.declare", "queue.bind", "queue.unbind", "basic.consume"]) {
    expect(await raw.call(name, fields)).toMatchObject({ name: `${name}-ok` });
  }
});

test("a client library reads back what it wrote", async () => {
  const channel = await openChannel(broker);
  const queue = await declareQueue(channel);
  const properties = {
    contentType: "application/json",
    headers: {
      text: "größe 兔",
      numbers: [1, -70_000, 2.5],
      nested: { flag: true, nothing: null },
      bytes: hex("00ff"),
    },
    deliveryMode: 2,
    correlationId: "🐇",
    timestamp: 1_700_000_000,
  };
  channel.sendToQueue(queue, Buffer.from("{}"), properties);
  const [message] = await (await subscribe(channel, queue)).take(1);
  expect(message.properties).toEqual(properties);
});
