import { describe, expect, test } from "vitest";
import { leveretTest } from "../support/broker.ts";
import { CLASSIC, QUORUM, STREAM, scenario, YEAR_MS } from "./scenario.ts";

const DLX = { "x-dead-letter-exchange": "dlx" };
const RETRY = { "x-delayed-retry-type": "all", "x-delayed-retry-min": 100 };
const DEDUPLICATED = { "x-message-deduplication": true };

/** Turns rows of `[name, values, other arguments]` into one row for each value. */
const eachValue = (rows) => rows.flatMap(([name, values, others = {}]) => values.map((value) => [name, value, others]));

async function expectInvalid(name, value, others) {
  const s = await scenario();
  await s.expectRefusal(() => s.queue({ ...others, [name]: value }), 406, name);
}

describe("an invalid argument is a 406 that names it", () => {
  test.each(
    eachValue([
      ["x-queue-type", ["unknown", 1]],
      ["x-message-ttl", [-1, "1000", 1.5, 10 * YEAR_MS + 1]],
      ["x-expires", [0, -1, "1000", 10 * YEAR_MS + 1]],
      ["x-max-length", [-1, "1"]],
      ["x-max-length-bytes", [-1, true]],
      ["x-overflow", ["drop-tail", 1]],
      ["x-dead-letter-exchange", [1]],
      ["x-dead-letter-routing-key", ["has-no-exchange"]],
      ["x-dead-letter-routing-key", [1], DLX],
      ["x-dead-letter-strategy", ["exactly-once"], { ...QUORUM, ...DLX }],
      ["x-max-priority", [-1, 256, "5"]],
      ["x-single-active-consumer", ["true", 1]],
      ["x-queue-mode", ["eager"]],
      ["x-queue-version", [3]],
      ["x-quorum-initial-group-size", [0], QUORUM],
      ["x-max-age", ["0s", "7", "7d", 7], STREAM],
      ["x-stream-max-segment-size-bytes", [-1], STREAM],
    ]),
  )("%s = %j", expectInvalid);

  leveretTest.each(
    eachValue([
      ["x-max-age", ["h"], STREAM],
      ["x-consumer-timeout", [-1, "1000"]],
      ["x-delivery-limit", ["3", 1.5]],
      ["x-delayed-retry-type", ["sometimes", 1], RETRY],
      ["x-delayed-retry-min", [-1, "100", undefined], RETRY],
      ["x-delayed-retry-max", [-1, "100"], RETRY],
      ["x-delayed-retry-multiplier", [0, "2"], RETRY],
      ["x-group-header", [1]],
      ["x-message-deduplication", [1]],
      ["x-cache-size", [0, -1], DEDUPLICATED],
      ["x-cache-ttl", [0, -1], DEDUPLICATED],
    ]),
  )("%s = %j", expectInvalid);
});

describe("an argument of another queue type is a 406 that names it", () => {
  test.each([
    ["x-max-age", "1h", CLASSIC],
    ["x-max-age", "1h", QUORUM],
    ["x-max-priority", 5, QUORUM],
    ["x-message-ttl", 1000, STREAM],
    ["x-expires", 1000, STREAM],
    ["x-max-length", 1, STREAM],
    ["x-overflow", "drop-head", STREAM],
    ["x-dead-letter-exchange", "dlx", STREAM],
    ["x-max-priority", 5, STREAM],
    ["x-single-active-consumer", true, STREAM],
    ["x-delivery-limit", 1, STREAM],
  ])("%s = %j with %j", expectInvalid);

  leveretTest.each([
    ["x-delayed-retry", RETRY],
    ["x-group-header", { "x-group-header": "tenant" }],
    ["x-message-deduplication", DEDUPLICATED],
  ])("%s on a stream", async (name, args) => {
    const s = await scenario();
    await s.expectRefusal(() => s.queue({ ...STREAM, ...args }), 406, name);
  });
});

test.each([
  { "x-message-ttl": 0, "x-max-length": 0, "x-max-length-bytes": 0, "x-max-priority": 0 },
  { "x-message-ttl": 10 * YEAR_MS, "x-expires": 10 * YEAR_MS, "x-max-priority": 255 },
  { "x-queue-mode": "lazy", "x-queue-version": 2, "x-queue-master-locator": "min-masters" },
  { "x-consumer-timeout": 1_800_000, "x-ha-policy": "all", "x-unknown": { nested: [1] } },
  { ...QUORUM, "x-quorum-initial-group-size": 3, "x-max-in-memory-length": 0, "x-queue-leader-locator": "balanced" },
  { ...QUORUM, "x-dead-letter-strategy": "at-least-once" },
  { ...STREAM, "x-initial-cluster-size": 3, "x-stream-filter-size-bytes": 32, "x-max-age": "1Y" },
])("%j is accepted, twice", async (args) => {
  const s = await scenario();
  const name = await s.queue(args);
  expect(await s.queue(args, { name })).toBe(name);
});

describe.each([QUORUM, STREAM])("%j", (type) => {
  test.each([
    [{ durable: false }, "non-durable"],
    [{ autoDelete: true }, "auto-delete"],
    [{ exclusive: true }, "exclusive"],
    [{ name: "" }, "server-named"],
  ])("refuses %j", async (options, text) => {
    const s = await scenario();
    await s.expectRefusal(() => s.queue(type, options), 406, text);
  });
});

describe("a redeclare", () => {
  async function expectInequivalent(name, first, second, others = {}) {
    const s = await scenario();
    const queue = await s.queue({ ...others, [name]: first });
    const redeclare = () => s.queue({ ...others, [name]: second }, { name: queue });
    await s.expectRefusal(redeclare, 406, `inequivalent arg '${name}' for queue '${queue}' in vhost '/'`);
  }

  test.each([
    ["x-message-ttl", 1000, 1001],
    ["x-message-ttl", 1000, undefined],
    ["x-message-ttl", undefined, 1000],
    ["x-expires", 60_000, 60_001],
    ["x-max-length", 1, 2],
    ["x-max-length-bytes", 1, 2],
    ["x-overflow", "drop-head", "reject-publish"],
    ["x-dead-letter-exchange", "a", "b"],
    ["x-dead-letter-routing-key", "a", "b", DLX],
    ["x-max-priority", 1, 2],
    ["x-single-active-consumer", true, false],
    ["x-queue-type", "quorum", undefined],
    ["x-queue-type", undefined, "stream"],
    ["x-delivery-limit", 1, 2, QUORUM],
    ["x-dead-letter-strategy", "at-least-once", "at-most-once", { ...QUORUM, ...DLX }],
    ["x-max-age", "1h", "2h", STREAM],
  ])("may not change %s from %j to %j", expectInequivalent);

  leveretTest.each([
    ["x-delivery-limit", 1, 2],
    ["x-delayed-retry-min", 100, 200, RETRY],
    ["x-group-header", "a", "b"],
    ["x-message-deduplication", true, undefined],
  ])("may not change %s from %j to %j", expectInequivalent);

  test.each([
    [{ "x-max-length": { "!": "int8", value: 5 } }, { "x-max-length": { "!": "int64", value: 5 } }],
    [{ "x-max-length": { "!": "uint16", value: 5 } }, { "x-max-length": { "!": "int32", value: 5 } }],
    [{}, CLASSIC],
    [CLASSIC, {}],
    [{ "x-unknown": 1 }, { "x-unknown": 2, other: true }],
    [{ "x-consumer-timeout": 60_000 }, {}],
  ])("takes %j and %j as the same", async (first, second) => {
    const s = await scenario();
    const name = await s.queue(first);
    expect(await s.queue(second, { name })).toBe(name);
  });
});

test.each([
  ["x-priority", "1", CLASSIC],
  ["x-priority", 1, STREAM],
  ["x-stream-offset", "first", CLASSIC],
  ["x-stream-offset", "first", QUORUM],
  ["x-stream-offset", "5", STREAM],
])("the consumer argument %s = %j on %j is a 406 that names it", async (name, value, type) => {
  const s = await scenario();
  const queue = await s.queue(type);
  await s.expectRefusal(() => s.consume(queue, { prefetch: 1, arguments: { [name]: value } }), 406, name);
});
