import fc from "fast-check";
import { expect, test } from "vitest";
import { leveretTest, openChannel, openRaw, ownBroker, sharedBroker } from "../support/broker.ts";
import {
  body,
  bytes,
  FRAME,
  frame,
  header,
  idsOf,
  longString,
  method,
  methodPayload,
  publish,
  shortString,
  table,
  uint,
} from "../support/frames.ts";
import { declareQueue, drain, filledQueue, labels, subscribe } from "../support/messaging.ts";

const broker = sharedBroker();
const REPLY_NAMES = {
  501: "FRAME_ERROR",
  502: "SYNTAX_ERROR",
  503: "COMMAND_INVALID",
  504: "CHANNEL_ERROR",
  505: "UNEXPECTED_FRAME",
};

const QOS = method("basic.qos");
const PUBLISH = method("basic.publish");
const methodFrame = (...parts) => frame(FRAME.method, 1, bytes(...parts));
const declareWith = (args) => method("queue.declare", { exclusive: true, arguments: args });
const HEADERS_FLAG = uint(2, 0x2000);

const MALFORMED_TABLES = Object.entries({
  "an unknown field type": { key: bytes("?") },
  "a key that overruns": bytes([200], "key"),
  "a key without a value": shortString("key"),
  "a cut integer": { key: bytes("l", [0, 0]) },
  "a string that overruns": { key: bytes("S", uint(4, 0xffffffff)) },
  "an array that overruns": { key: bytes("A", uint(4, 100), "V") },
  "a value that overruns its nested table": { key: bytes("F", longString(bytes(shortString("a"), "I"))), next: 1 },
});

// `cause` is the method whose ids the close frame must carry.
const FAULTS = [
  { name: "a wrong frame end", frames: [QOS.subarray(0, -1), bytes([0])], codes: [501] },
  { name: "an unknown frame type", frames: [frame(9, 1, "?")], codes: [501] },
  { name: "an unknown frame type on channel 0", frames: [frame(9, 0, "?")], codes: [501] },
  {
    name: "the start of a frame over frame-max",
    frames: [bytes([FRAME.body], uint(2, 1), uint(4, 131_073))],
    codes: [501],
  },
  {
    name: "the start of a 4 GiB frame",
    frames: [bytes([FRAME.method], uint(2, 1), uint(4, 0xffffffff))],
    codes: [501],
  },
  { name: "a heartbeat on channel 1", frames: [frame(FRAME.heartbeat, 1)], codes: [501, 505] },
  { name: "an empty method frame", frames: [methodFrame()], codes: [501, 502] },
  {
    name: "a cut method",
    frames: [methodFrame(methodPayload("queue.declare", { queue: "name" }).subarray(0, 9)), QOS],
    codes: [501, 502],
  },
  { name: "a cut ack", frames: [methodFrame(methodPayload("basic.ack").subarray(0, -2)), QOS], codes: [501, 502] },
  {
    name: "a cut publish",
    frames: [methodFrame(methodPayload("basic.publish").subarray(0, -2)), header(0)],
    codes: [501, 502],
  },
  { name: "a cut content header", frames: [PUBLISH, frame(FRAME.header, 1, uint(2, 60)), QOS], codes: [501, 502] },

  { name: "a method that only brokers send", frames: [method("basic.qos-ok")], codes: [503], cause: "basic.qos-ok" },
  {
    name: "a connection method on channel 1",
    frames: [method("connection.close", {}, 1)],
    codes: [503],
    cause: "connection.close",
  },
  { name: "a method on an unopened channel", frames: [method("basic.qos", {}, 2)], codes: [504], cause: "basic.qos" },
  {
    name: "a close of an unopened channel",
    frames: [method("channel.close", {}, 2)],
    codes: [504],
    cause: "channel.close",
  },
  { name: "a channel method on channel 0", frames: [method("basic.qos", {}, 0)], codes: [504], cause: "basic.qos" },
  { name: "an opening of channel 0", frames: [method("channel.open", {}, 0)], codes: [504], cause: "channel.open" },
  {
    name: "a second connection.open",
    frames: [method("connection.open", { vhost: "/" })],
    codes: [503, 504],
    cause: "connection.open",
  },
  { name: "a second tune-ok", frames: [method("connection.tune-ok")], codes: [503, 504], cause: "connection.tune-ok" },

  { name: "content on channel 0", frames: [body("x", 0)], codes: [504, 505] },
  { name: "content on an unopened channel", frames: [body("x", 2)], codes: [504, 505] },
  { name: "a header without a publish", frames: [header(1)], codes: [505] },
  { name: "a body without a publish", frames: [body("x")], codes: [505] },
  { name: "a body after a whole message", frames: [publish({}, "x"), body("x")], codes: [505] },
  { name: "a body in place of the header", frames: [PUBLISH, body("x")], codes: [505] },
  { name: "a method in place of the header", frames: [PUBLISH, QOS], codes: [505] },
  { name: "a second header", frames: [PUBLISH, header(1), header(1)], codes: [505] },
  { name: "a method in the middle of a body", frames: [PUBLISH, header(2), body("x"), QOS], codes: [505] },
  { name: "a publish in the middle of a body", frames: [PUBLISH, header(2), body("x"), PUBLISH], codes: [505] },
  {
    name: "a header of another class",
    frames: [PUBLISH, frame(FRAME.header, 1, bytes(uint(2, 50), Buffer.alloc(12)))],
    codes: [505],
  },
];

// RabbitMQ meets these with an internal error, a bare disconnect or silence.
const LEVERET_FAULTS = [
  { name: "an unknown class", frames: [methodFrame(uint(2, 99), uint(2, 10))], codes: [503] },
  { name: "an unknown method", frames: [methodFrame(uint(2, 60), uint(2, 99))], codes: [503] },
  { name: "a body longer than declared", frames: [PUBLISH, header(1), body("xx")], codes: [501, 505] },
  {
    name: "a last body frame that overshoots",
    frames: [PUBLISH, header(3), body("xx"), body("xx")],
    codes: [501, 505],
  },
  { name: "a flagged property that is absent", frames: [publish({}, "x", uint(2, 0x8000))], codes: [502] },
  { name: "a property that overruns", frames: [publish({}, "x", bytes(uint(2, 0x8000), [9], "cut"))], codes: [502] },
  { name: "headers that overrun", frames: [publish({}, "x", bytes(HEADERS_FLAG, uint(4, 0xffffffff)))], codes: [502] },
  ...MALFORMED_TABLES.flatMap(([fault, entries]) => [
    { name: `arguments with ${fault}`, frames: [declareWith(entries)], codes: [502] },
    { name: `headers with ${fault}`, frames: [publish({}, "x", bytes(HEADERS_FLAG, table(entries)))], codes: [502] },
  ]),
];

async function expectContained({ frames, codes, cause }) {
  const bystander = await openChannel(broker);
  const queue = await filledQueue(bystander, 1);
  const raw = await openRaw(broker);
  await raw.call("basic.get", { queue });
  const consumer = await subscribe(bystander, queue);

  raw.write(...frames);
  const closure = await raw.next();
  expect(closure).toMatchObject({ name: "connection.close", channel: 0, ...(cause && idsOf(cause)) });
  expect(codes).toContain(closure.code);
  expect(closure.text).toMatch(new RegExp(`^${REPLY_NAMES[closure.code]} - `));
  raw.send("connection.close-ok");
  expect(labels(await consumer.take(1))).toEqual(["1*"]);
}

test.for(FAULTS)("$name closes that connection alone, and nothing is lost", expectContained);
leveretTest.for(LEVERET_FAULTS)("$name closes that connection alone, and nothing is lost", expectContained);

leveretTest("tables nested deeper than any stack are refused", () => {
  const depth = 20_000;
  const levelBytes = 6;
  const levels = Array.from({ length: depth }, (_, level) =>
    bytes([0], "F", uint(4, (depth - 1 - level) * levelBytes)),
  );
  return expectContained({ frames: [declareWith(Buffer.concat(levels))], codes: [502] });
});

test.for([
  { name: "the socket ends", end: (raw) => raw.socket.end() },
  { name: "a method interrupts it", end: (raw) => raw.write(QOS, method("connection.close-ok")) },
])("half a message is not delivered when $name", async ({ end }) => {
  const channel = await openChannel(broker);
  const queue = await declareQueue(channel);
  const raw = await openRaw(broker);
  raw.write(method("basic.publish", { routingKey: queue }), header(10), body("half"));
  end(raw);
  await raw.closure();
  expect(await drain(channel, queue)).toEqual([]);
});

leveretTest(
  "no corruption of a valid conversation causes an internal error or reaches a bystander",
  { timeout: 20_000 },
  async () => {
    const target = await ownBroker();
    const bystander = await openChannel(target);
    const queue = await filledQueue(bystander, 1);
    const args = { text: "value", number: 1, nested: { flag: true } };
    const conversation = bytes(
      method("confirm.select"),
      method("exchange.declare", { exchange: "x", type: "headers", arguments: args }),
      method("queue.declare", { exclusive: true, arguments: args }),
      method("queue.bind", { exchange: "x", arguments: args }),
      publish(
        { exchange: "x", mandatory: true },
        "body",
        bytes(uint(2, 0xa100), shortString("a/b"), table(args), shortString("9000")),
      ),
      method("basic.get"),
      method("basic.nack", { deliveryTag: 1, requeue: true }),
      method("basic.consume", { consumerTag: "tag", arguments: args }),
    );
    const edits = fc.array(fc.tuple(fc.nat(conversation.length - 1), fc.nat(255)), { minLength: 1, maxLength: 3 });

    const survives = fc.asyncProperty(fc.noBias(edits), async (changes) => {
      const corrupted = Buffer.from(conversation);
      for (const [at, byte] of changes) corrupted[at] = byte;
      const raw = await openRaw(target);
      raw.socket.end(corrupted);
      expect((await raw.rest()).includes("INTERNAL_ERROR")).toBe(false);
    });
    await fc.assert(survives, { numRuns: 200 });
    expect(await drain(bystander, queue)).toEqual(["1"]);
  },
);
