import { describe, expect, test } from "vitest";
import { leveretTest } from "../support/broker.ts";
import { numbered, scenario } from "./scenario.ts";

const KEYS = numbered(200, "key-");

async function bindAll(s, exchange, bindingKeys) {
  const queues = [];
  for (const key of bindingKeys) queues.push(await s.boundQueue(exchange, key));
  return queues;
}

/** Publishes each of KEYS, as the routing key unless `route` says otherwise, and gives what each queue got. */
async function spread(s, exchange, queues, route = (key) => [key, {}]) {
  await Promise.all(KEYS.map((key) => s.publish(exchange, route(key)[0], key, route(key)[1])));
  const shares = [];
  for (const queue of queues) shares.push(await s.drain(queue));
  expect(shares.flat().sort()).toEqual([...KEYS].sort());
  return shares;
}

function expectEven(shares) {
  for (const share of shares) expect(share.length).toBeGreaterThan(KEYS.length / shares.length / 2);
}

describe.each([
  ["x-consistent-hash", ["1", "1", "1"], test],
  ["x-modulus-hash", ["", "any", "9"], leveretTest],
])("%s", (type, bindingKeys, test) => {
  test("sends each key to one queue, always the same, and spreads them evenly", async () => {
    const s = await scenario();
    const exchange = await s.exchange(type);
    const queues = await bindAll(s, exchange, bindingKeys);
    const shares = await spread(s, exchange, queues);
    expectEven(shares);
    expect(await spread(s, exchange, queues)).toEqual(shares);
  });

  test("shares out the keys of a queue that is unbound or deleted, and returns them when none is left", async () => {
    const s = await scenario();
    const exchange = await s.exchange(type);
    const queues = await bindAll(s, exchange, bindingKeys);
    await s.channel.unbindQueue(queues[0], exchange, bindingKeys[0]);
    expectEven(await spread(s, exchange, queues.slice(1)));
    await s.channel.deleteQueue(queues[1]);
    expectEven(await spread(s, exchange, queues.slice(2)));
    await s.channel.deleteQueue(queues[2]);
    await s.publish(exchange, "key", "a", { mandatory: true });
    expect(s.returned).toEqual(["a"]);
  });
});

describe("x-consistent-hash", () => {
  test("takes the binding key as a weight", async () => {
    const s = await scenario();
    const exchange = await s.exchange("x-consistent-hash");
    const [light, heavy] = await spread(s, exchange, await bindAll(s, exchange, ["1", "4"]));
    expect(light.length).toBeGreaterThan(0);
    expect(heavy.length).toBeGreaterThan(light.length * 2);
  });

  test("moves keys only to a new queue", async () => {
    const s = await scenario();
    const exchange = await s.exchange("x-consistent-hash");
    const queues = await bindAll(s, exchange, ["1", "1"]);
    const before = await spread(s, exchange, queues);
    const after = await spread(s, exchange, [...queues, await s.boundQueue(exchange, "1")]);
    expectEven(after);
    for (const index of [0, 1]) expect(before[index]).toEqual(expect.arrayContaining(after[index]));
  });

  test("moves no keys when a binding is repeated", async () => {
    const s = await scenario();
    const exchange = await s.exchange("x-consistent-hash");
    const queues = await bindAll(s, exchange, ["1", "1"]);
    const before = await spread(s, exchange, queues);
    await s.channel.bindQueue(queues[0], exchange, "1");
    expect(await spread(s, exchange, queues)).toEqual(before);
  });

  test.each([
    [{ "hash-header": "tenant" }, (key) => ({ headers: { tenant: key } })],
    [{ "hash-property": "message_id" }, (key) => ({ messageId: key })],
    [{ "hash-property": "correlation_id" }, (key) => ({ correlationId: key })],
    [{ "hash-property": "timestamp" }, (key) => ({ timestamp: KEYS.indexOf(key) })],
  ])(
    "with %j hashes that instead of the routing key, and keeps messages without it together",
    async (args, options) => {
      const s = await scenario();
      const exchange = await s.exchange("x-consistent-hash", args);
      const queues = await bindAll(s, exchange, ["1", "1"]);
      const shares = await spread(s, exchange, queues, (key) => ["same", options(key)]);
      expectEven(shares);
      expect(await spread(s, exchange, queues, (key) => [key, options(key)])).toEqual(shares);
      expect(await spread(s, exchange, queues)).toContainEqual(KEYS);
    },
  );

  test.each(["", "heavy", "1.5", "0", "-1"])("refuses the weight %j", async (weight) => {
    const s = await scenario();
    const exchange = await s.exchange("x-consistent-hash");
    await s.expectRefusal(() => s.boundQueue(exchange, weight), 406, "binding key must be");
  });

  test.each([
    [{ "hash-property": "app_id" }, "app_id"],
    [{ "hash-property": "message_id", "hash-header": "tenant" }, "mutually exclusive"],
  ])("refuses %j", async (args, text) => {
    const s = await scenario();
    await s.expectRefusal(() => s.exchange("x-consistent-hash", args), 406, text);
  });
});
