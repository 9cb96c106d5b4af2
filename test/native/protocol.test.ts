import { expect, test } from "vitest";
import { countOf, embedded, send, withQueue } from "../client/support.ts";
import { batchOf, dialNative, frame, login, openNative, request } from "./raw.ts";

const PUBLISH = 30;

test("a whole session can be pipelined, a byte at a time, and is answered by id", async () => {
  const raw = dialNative(await embedded());
  const session = Buffer.concat([
    login(),
    request("CHANNEL_OPEN", { requestId: 2, channelId: 7 }),
    request("QUEUE_DECLARE", { requestId: 3, channelId: 7, name: "q" }),
    request("PUBLISH", { requestId: 4, channelId: 7, ...batchOf(["a", "bc"]) }),
    request("CONSUME", { requestId: 5, channelId: 7, queue: "q", consumerTag: "c" }),
  ]);
  for (const byte of session) await new Promise((resolve) => raw.socket.write(Buffer.of(byte), resolve));
  const frames = [];
  while (frames.length < 6) frames.push(await raw.next());
  expect(frames.sort((a, b) => (a.requestId ?? 6) - (b.requestId ?? 6))).toMatchObject([
    { requestId: 1, ok: true, welcome: { maxMessageBytes: 16 * 2 ** 20 } },
    { requestId: 2, channelId: 7, ok: true },
    { requestId: 3, channelId: 7, ok: true, queue: { name: "q" } },
    { requestId: 4, channelId: 7, ok: true },
    { requestId: 5, channelId: 7, ok: true, consumerTag: "c" },
    { name: "DELIVER", channelId: 7, firstTag: 1, bodySizes: [1, 2], bodies: Buffer.from("abc") },
  ]);
});

const one = batchOf(["a"]);

test.for([
  ["an unknown type", request("HEARTBEAT", {}, 77), 540],
  ["a type that only the server sends", request("HEARTBEAT", {}, 101), 540],
  ["an unknown channel", request("RECOVER", { channelId: 9 }), 504],
  ["a second open", request("CHANNEL_OPEN"), 504],
  ["one channel too many", request("CHANNEL_OPEN", { channelId: 2 }), 530],
  ["a second login", login(), 503],
  ["a missing queue", request("GET", { queue: "missing" }), 404],
  ["a long name", request("QUEUE_DECLARE", { name: "é".repeat(128) }), 502],
  ["an unknown delivery tag", request("SETTLE", { firstTags: [5], counts: [2 ** 32 - 1] }), 406],
  ["columns of different lengths", request("PUBLISH", { ...one, addressIndexes: [] }), 502],
  ["an index past its table", request("PUBLISH", { ...one, propertiesIndexes: [1] }), 502],
  ["sizes that do not add up", request("PUBLISH", { ...one, bodySizes: [2] }), 502],
  ["a batch of too many", request("PUBLISH", batchOf(Array(4097).fill(""))), 406],
])("%s gets an error response, and the channel stays open", async ([, bytes, code]) => {
  const raw = await openNative(await embedded({ limits: { channelsPerConnection: 1 } }));
  raw.write(bytes);
  expect(await raw.next()).toMatchObject({ name: "RESPONSE", requestId: 1, error: { code } });
  expect((await raw.call("QUEUE_DECLARE", { name: "q", passive: true })).queue).toEqual({ name: "q" });
});

test("an integer that does not fit its field is refused with the field's kind", async () => {
  const raw = await openNative(await embedded());
  const { error } = await raw.call("QUEUE_DECLARE", { name: "r", args: [{ name: "n", kind: 5, integer: 256 }] });
  expect(error).toEqual({ code: 502, text: "SYNTAX_ERROR - a field of kind UINT8 must be from 0 to 255, not 256" });
});

test.for([
  ["too long", frame(PUBLISH, Buffer.alloc(0), 2 ** 31)],
  ["unparsable", frame(PUBLISH, Buffer.of(0x52, 0x7f))],
  ["long without a body", request("PUBLISH", { addresses: Array(300_000).fill({}) })],
])("a frame that is %s closes the connection", async ([, bytes]) => {
  const raw = await openNative(await embedded());
  raw.write(bytes);
  expect([await raw.next(), await raw.next()]).toMatchObject([{ name: "CLOSED", error: { code: 501 } }, undefined]);
});

test.for([
  ["another request", [request("CHANNEL_OPEN")], 503],
  ["a wrong password", [login({ password: "wrong" }), request("CHANNEL_OPEN")], 403],
  ["a long frame", [frame(1, Buffer.alloc(0), 8193)], 501],
])("%s in place of the login closes the connection", async ([, frames, code]) => {
  const raw = dialNative(await embedded());
  raw.write(...frames);
  expect([await raw.next(), await raw.next()]).toMatchObject([{ error: { code } }, undefined]);
});

test("a client that never logs in is dropped", async () => {
  expect(await dialNative(await embedded({ limits: { handshakeMs: 20 } })).next()).toBeUndefined();
});

test("a message over the limit fails alone", async () => {
  const raw = await openNative(await embedded({ limits: { messageBytes: 3 } }));
  const { failures } = await raw.call("PUBLISH", batchOf(["123", "1234", "1"]));
  expect(failures).toMatchObject([{ indexes: [1], error: { code: 406 } }]);
  expect(await raw.call("QUEUE_PURGE", { name: "q" })).toMatchObject({ messageCount: 2 });
});

test("a consumer that does not read is sent only what its socket holds", async () => {
  const { broker, channel } = await withQueue();
  const raw = await openNative(broker);
  await raw.call("CONSUME", { queue: "q", autoAck: true });
  await send(channel, Array(400).fill(Buffer.alloc(100_000)));
  expect(await countOf(channel)).toBeGreaterThan(100);
  for (let count = 0; count < 400; ) count += (await raw.next()).bodySizes.length;
  expect(await countOf(channel)).toBe(0);
});
