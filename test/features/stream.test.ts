import { describe, expect, test } from "vitest";
import { leveretTest } from "../support/broker.ts";
import { bodyOf, deadLetterTo, HOUR_MS, headersOf, numbered, STREAM, scenario } from "./scenario.ts";

const offsetOf = (message) => headersOf(message)["x-stream-offset"];
const read = (s, stream, offset, prefetch = 1000) =>
  s.consume(stream, { prefetch, arguments: { "x-stream-offset": offset } });

/** A stream with "a", "b" and "c", each confirmed before the next is sent. */
async function filledStream(s) {
  const stream = await s.queue(STREAM);
  for (const body of ["a", "b", "c"]) await s.send(stream, body);
  return stream;
}

test.each([
  ["first", "abcd"],
  ["last", "cd"],
  ["next", "d"],
  [undefined, "d"],
  [0, "abcd"],
  [2, "cd"],
  [3, "d"],
  ["1h", "abcd"],
  [{ "!": "timestamp", value: 0 }, "abcd"],
])("a reader from %j sees %s, each with its offset", async (offset, expected) => {
  const s = await scenario();
  const stream = await filledStream(s);
  const reader = await read(s, stream, offset);
  await s.send(stream, "d");
  expect((await reader.take()).join("")).toBe(expected);
  expect(reader.messages.map(offsetOf)).toEqual([0, 1, 2, 3].slice(-expected.length));
});

test.each([
  ["a timestamp", (s) => ({ "!": "timestamp", value: Math.floor(s.nowMs() / 1000) - 1 })],
  ["an interval", () => "1s"],
])("%s skips what is older", async (_, offset) => {
  const s = await scenario();
  const stream = await filledStream(s);
  await s.advance(2001);
  await s.send(stream, "d");
  expect(await (await read(s, stream, offset(s))).take()).toEqual(["d"]);
});

leveretTest.each([
  ["90s", 90_000],
  ["2m", 120_000],
  ["1h", HOUR_MS],
  ["1D", 24 * HOUR_MS],
  ["1M", 30 * 24 * HOUR_MS],
  ["1Y", 365 * 24 * HOUR_MS],
])("the interval %s reaches back %d ms", async (interval, ms) => {
  const s = await scenario();
  const stream = await filledStream(s);
  await s.expectChangeAfter(ms + 1, async () => (await read(s, stream, interval)).take(), ["a", "b", "c"], []);
});

test("every reader gets everything, and reading removes nothing", async () => {
  const s = await scenario();
  const stream = await s.queue(STREAM);
  const readers = [await read(s, stream, "first"), await read(s, stream, "first")];
  await s.send(stream, ["a", "b"]);
  for (const reader of readers) {
    expect(await reader.take()).toEqual(["a", "b"]);
    await reader.ack("a");
    await reader.close();
  }
  const late = await read(s, stream, "first");
  expect(late.messages).toMatchObject([{ fields: { redelivered: false } }, { fields: { redelivered: false } }]);
});

test.each(["ack", "nack", "discard"])("%s makes room for the next message, and repeats none", async (settle) => {
  const s = await scenario();
  const reader = await read(s, await filledStream(s), "first", 1);
  expect(await reader.take()).toEqual(["a"]);
  await reader[settle]("a");
  expect(await reader.take()).toEqual(["b"]);
});

test("a message keeps its route and properties, and does not expire", async () => {
  const s = await scenario();
  const exchange = await s.exchange("topic");
  const stream = await s.boundQueue(exchange, "#", STREAM);
  const properties = { messageId: "m", expiration: "1", headers: { tenant: "t" } };
  await s.publish(exchange, "some.key", "a", properties);
  await s.advance(10);
  const { messages } = await read(s, stream, "first");
  expect(messages).toMatchObject([{ fields: { exchange, routingKey: "some.key" }, properties }]);
});

test("a stream takes dead letters", async () => {
  const s = await scenario();
  const stream = await s.queue(STREAM);
  const reader = await read(s, stream, "first");
  await s.send(await s.queue({ "x-message-ttl": 0, ...deadLetterTo(stream) }), "a");
  expect(await reader.take()).toEqual(["a"]);
});

test.each([
  [{ "x-stream-filter": "red" }, ["red"]],
  [{ "x-stream-filter": ["red", "blue"] }, ["red", "blue"]],
  [{ "x-stream-filter": "red", "x-stream-match-unfiltered": true }, ["red", "plain"]],
])("a reader with %j gets %j", async (filter, expected) => {
  const s = await scenario();
  const stream = await s.queue(STREAM);
  for (const color of ["red", "blue"]) await s.send(stream, color, { headers: { "x-stream-filter-value": color } });
  await s.send(stream, "plain");
  const reader = await s.consume(stream, { prefetch: 10, arguments: { "x-stream-offset": "first", ...filter } });
  expect(await reader.take()).toEqual(expected);
});

test.each([
  ["a reader without a prefetch", (s, name) => s.consume(name), 406, "prefetch count is not set", "channel"],
  ["no-ack", (s, name) => s.consume(name, { prefetch: 1, noAck: true }), 540, "acknowledgement", "connection"],
  ["a get", (s, name) => s.channel.get(name), 540, "basic.get not supported", "connection"],
  ["a purge", (s, name) => s.channel.purgeQueue(name), 540, "queue.purge not supported", "connection"],
])("%s is refused", async (_, use, code, text, closes) => {
  const s = await scenario();
  const stream = await s.queue(STREAM);
  await s.expectRefusal(() => use(s, stream), code, text, closes);
});

leveretTest.each(["earliest", "h", 1.5, true])("the offset %j is a 406", async (offset) => {
  const s = await scenario();
  const stream = await s.queue(STREAM);
  await s.expectRefusal(() => read(s, stream, offset), 406, "x-stream-offset");
});

leveretTest("the message count is what is kept, read or not", async () => {
  const s = await scenario();
  const stream = await filledStream(s);
  await (await read(s, stream, "first")).ack("a");
  expect(await s.count(stream)).toBe(3);
});

describe("retention", () => {
  const SMALL_SEGMENTS = { ...STREAM, "x-stream-max-segment-size-bytes": 1000 };
  const kilobytes = (count) => numbered(count).map((text) => text.padEnd(1000));

  leveretTest("x-max-length-bytes drops the oldest, and offsets stay as they were", async () => {
    const s = await scenario();
    const stream = await s.queue({ ...SMALL_SEGMENTS, "x-max-length-bytes": 10_000 });
    for (const body of kilobytes(200)) await s.send(stream, body);
    const { messages } = await read(s, stream, 0);
    expect(messages.length).toBeGreaterThan(4);
    expect(messages.length).toBeLessThan(100);
    expect(messages.map(offsetOf)).toEqual(numbered(200).map(Number).slice(-messages.length));
    expect(messages.map((message) => Number(bodyOf(message)))).toEqual(messages.map(offsetOf));
  });

  leveretTest("a reader that retention overtakes goes on from the oldest message kept", async () => {
    const s = await scenario();
    const stream = await s.queue({ ...SMALL_SEGMENTS, "x-max-length-bytes": 10_000 });
    const reader = await read(s, stream, "first", 1);
    for (const body of kilobytes(200)) await s.send(stream, body);
    await reader.ack(kilobytes(1)[0]);
    const [oldest] = (await read(s, stream, "first")).messages;
    expect(reader.messages.map(offsetOf)).toEqual([0, offsetOf(oldest)]);
  });

  leveretTest("x-max-age keeps what is younger and drops what is older", async () => {
    const s = await scenario();
    const stream = await s.queue({ ...SMALL_SEGMENTS, "x-max-age": "1h" });
    const oldestOffset = async () => {
      for (const body of kilobytes(10)) await s.send(stream, body);
      return offsetOf((await read(s, stream, "first")).messages[0]);
    };
    expect(await oldestOffset()).toBe(0);
    await s.advance(HOUR_MS - 1);
    expect(await oldestOffset()).toBe(0);
    await s.advance(HOUR_MS / 2);
    expect(await oldestOffset()).toSatisfy((offset) => offset > 0 && offset <= 10);
  });
});
