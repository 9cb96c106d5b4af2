import { describe, expect, test } from "vitest";
import { leveretTest, openRaw } from "../support/broker.ts";
import { publish } from "../support/frames.ts";
import { bodyOf, deathsOf, numbered, QUEUE_TYPES, QUORUM, scenario } from "./scenario.ts";

const REJECTING = { "x-overflow": "reject-publish" };

describe.each([{ "x-max-length": 2 }, { "x-max-length-bytes": 4 }])("with %j", (limit) => {
  test.each([
    { overflow: undefined, third: "ack", kept: ["bb", "cc"], lost: ["aa"] },
    { overflow: "drop-head", third: "ack", kept: ["bb", "cc"], lost: ["aa"] },
    { overflow: "reject-publish", third: "nack", kept: ["aa", "bb"], lost: [] },
    { overflow: "reject-publish-dlx", third: "nack", kept: ["aa", "bb"], lost: ["cc"] },
  ])("overflow $overflow keeps $kept and dead-letters $lost", async ({ overflow, third, kept, lost }) => {
    const s = await scenario();
    const [queue, dead] = await s.queueWithDeadLetters({ ...limit, "x-overflow": overflow });
    const options = { mandatory: true, headers: { only: "bodies count" } };
    expect(await s.send(queue, ["aa", "bb", "cc"], options)).toEqual(["ack", "ack", third]);
    expect(await s.drain(queue)).toEqual(kept);
    const letters = await s.drainMessages(dead);
    expect(letters.map(bodyOf)).toEqual(lost);
    expect(letters.map(deathsOf)).toEqual(lost.map(() => [[queue, "maxlen", 1]]));
    expect(s.returned).toEqual([]);
  });

  test.each(QUEUE_TYPES)("a %s queue counts an unacknowledged message only once it is requeued", async (_, type) => {
    const s = await scenario();
    const [queue, dead] = await s.queueWithDeadLetters({ ...type, ...limit });
    await s.send(queue, "aa");
    const held = await s.channel.get(queue);
    await s.send(queue, ["bb", "cc"]);
    expect(await s.drain(dead)).toEqual([]);
    s.channel.nack(held);
    expect(await s.drain(dead)).toEqual(["aa"]);
    expect(await s.drain(queue)).toEqual(["bb", "cc"]);
  });

  test("reject-publish takes a requeued message back above the limit, and accepts again below it", async () => {
    const s = await scenario();
    const queue = await s.queue({ ...limit, ...REJECTING });
    await s.send(queue, "aa");
    const held = await s.channel.get(queue);
    expect(await s.send(queue, ["bb", "cc", "dd"])).toEqual(["ack", "ack", "nack"]);
    s.channel.nack(held);
    expect(await s.drain(queue)).toEqual(["aa", "bb", "cc"]);
    expect(await s.send(queue, "ee")).toEqual(["ack"]);
  });

  test("a purge makes room", async () => {
    const s = await scenario();
    const queue = await s.queue({ ...limit, ...REJECTING });
    await s.send(queue, ["aa", "bb"]);
    await s.channel.purgeQueue(queue);
    expect(await s.send(queue, ["cc", "dd", "ee"])).toEqual(["ack", "ack", "nack"]);
  });

  leveretTest("an expiry behind the head makes room", async () => {
    const s = await scenario();
    const queue = await s.queue({ ...limit, ...REJECTING });
    await s.send(queue, "aa");
    await s.send(queue, "bb", { expiration: 100 });
    await s.expectChangeAfter(100, () => s.send(queue, "cc"), ["nack"], ["ack"]);
  });
});

test.each([
  ["as many as it needs", { "x-max-length-bytes": 4 }, ["a", "b", "c", "ddd"], ["c", "ddd"]],
  ["everything, for a body above the limit", { "x-max-length-bytes": 4 }, ["a", "bbbbb"], []],
  ["by the count, if that is reached first", { "x-max-length": 1, "x-max-length-bytes": 9 }, ["a", "b"], ["b"]],
  ["by the bytes, if they are reached first", { "x-max-length": 9, "x-max-length-bytes": 1 }, ["a", "b"], ["b"]],
])("drop-head drops %s", async (_, args, sent, kept) => {
  const s = await scenario();
  const queue = await s.queue(args);
  await s.send(queue, sent);
  expect(await s.drain(queue)).toEqual(kept);
});

test("a queue of length 0 keeps nothing, but serves a waiting consumer", async () => {
  const s = await scenario();
  const queue = await s.queue({ "x-max-length": 0 });
  await s.send(queue, "dropped");
  const consumer = await s.consume(queue);
  await s.send(queue, ["a", "b"]);
  expect(await consumer.take()).toEqual(["a", "b"]);
});

test("one full queue nacks the publish while the others keep their copies", async () => {
  const s = await scenario();
  const exchange = await s.exchange("fanout");
  const before = await s.boundQueue(exchange);
  const full = await s.boundQueue(exchange, "", { "x-max-length": 1, ...REJECTING });
  const after = await s.boundQueue(exchange);
  expect(await s.publish(exchange, "", ["a", "b"], { persistent: true })).toEqual(["ack", "nack"]);
  expect([await s.drain(before), await s.drain(full), await s.drain(after)]).toEqual([["a", "b"], ["a"], ["a", "b"]]);
});

test("a nack amid acks falls on the right publish", async () => {
  const s = await scenario();
  const queue = await s.queue({ "x-max-length-bytes": 3, ...REJECTING });
  const confirms = await s.send(queue, ["a", "large", "b", "large", "c"], { persistent: true });
  expect(confirms).toEqual(["ack", "nack", "ack", "nack", "ack"]);
});

test("a full quorum queue keeps exactly what it acked", async () => {
  const s = await scenario();
  const queue = await s.queue({ ...QUORUM, "x-max-length": 2, ...REJECTING });
  const acked = [];
  for (const body of numbered(6)) {
    if ((await s.send(queue, body))[0] === "ack") acked.push(body);
    await s.settle();
  }
  expect([2, 3]).toContain(acked.length);
  expect(await s.drain(queue)).toEqual(acked);
});

test.each(["drop-head", "reject-publish"])("%s counts all priorities together", async (overflow) => {
  const s = await scenario();
  const queue = await s.queue({ "x-max-length": 2, "x-overflow": overflow, "x-max-priority": 5 });
  for (const priority of [1, 2, 3, 4]) await s.send(queue, "a", { priority });
  expect(await s.count(queue)).toBe(2);
});

test.each([
  ["drop-head", { name: "tx.commit-ok" }, ["b"]],
  ["reject-publish", { name: "channel.close", code: 406 }, ["a"]],
  ["reject-publish-dlx", { name: "channel.close", code: 406 }, ["a"]],
])("a transaction that overflows a %s queue is answered by %j", async (overflow, answer, kept) => {
  const s = await scenario();
  const queue = await s.queue({ "x-max-length": 1, "x-overflow": overflow });
  await s.send(queue, "a");
  const client = await openRaw(s.broker);
  await client.call("tx.select");
  client.write(publish({ routingKey: queue }, "b"));
  expect(await client.call("tx.commit")).toMatchObject(answer);
  expect(await s.drain(queue)).toEqual(kept);
});
