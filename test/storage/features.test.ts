import { expect, test } from "vitest";
import { connect, openConfirmChannel, ownBroker } from "../support/broker.ts";
import { serveChild, tempFolder } from "../support/child-broker.ts";
import { bodiesOf, eventually, store, takeAll } from "../support/durable.ts";
import { getMany, numbered, readyCount, subscribe } from "../support/messaging.ts";

const HOUR_MS = 3_600_000;
const SOON_MS = 700;

const deadLetters = (queue) => ({ "x-dead-letter-exchange": "", "x-dead-letter-routing-key": `${queue}.dead` });
const expectBodies = async (channel, queue, bodies) => {
  await eventually(async () => expect(await readyCount(channel, queue), queue).toBe(bodies.length));
  const messages = await takeAll(channel, queue);
  expect(bodiesOf(messages), queue).toEqual(bodies);
  return messages;
};
const rejectNext = async (channel, queue, requeue) => channel.reject((await getMany(channel, queue, 1))[0], requeue);
const keyed = (key) => ({ headers: { "x-deduplication-header": key } });

/** Each gets a queue `q` with its `args`, and one called `q.dead`. `fill` runs before the upheaval, `verify` after. */
const FEATURES = {
  expiry: {
    args: (q) => ({ "x-message-ttl": HOUR_MS, ...deadLetters(q) }),
    async fill(channel, q) {
      await store(channel, q, ["lasting"]);
      await store(channel, q, ["brief"], { expiration: SOON_MS });
    },
    async verify(channel, q) {
      await expectBodies(channel, `${q}.dead`, ["brief"]);
      await expectBodies(channel, q, ["lasting"]);
    },
  },
  "max-length": {
    args: (q) => ({ "x-max-length": 3, ...deadLetters(q) }),
    fill: (channel, q) => store(channel, q, numbered(4)),
    async verify(channel, q) {
      await store(channel, q, ["5"]);
      await expectBodies(channel, `${q}.dead`, ["1", "2"]);
      await expectBodies(channel, q, ["3", "4", "5"]);
    },
  },
  "max-length-bytes": {
    args: () => ({ "x-max-length-bytes": 10, "x-overflow": "reject-publish" }),
    fill: (channel, q) => store(channel, q, ["12345", "12345"]),
    async verify(channel, q) {
      await expect(store(channel, q, ["over"])).rejects.toThrow("nacked");
      await expectBodies(channel, q, ["12345", "12345"]);
      await store(channel, q, ["fits again"]);
    },
  },
  "dead-letter": {
    args: deadLetters,
    async fill(channel, q) {
      await store(channel, q, ["before", "after"]);
      await rejectNext(channel, q, false);
    },
    async verify(channel, q) {
      await rejectNext(channel, q, false);
      for (const { properties } of await expectBodies(channel, `${q}.dead`, ["before", "after"])) {
        expect(properties.headers["x-death"]).toMatchObject([{ queue: q, reason: "rejected", count: 1 }]);
      }
    },
  },
  priority: {
    args: () => ({ "x-max-priority": 5 }),
    async fill(channel, q) {
      for (const [index, priority] of [1, 5, 0, 5, 3].entries())
        await store(channel, q, [`${priority}.${index}`], { priority });
    },
    async verify(channel, q) {
      await store(channel, q, ["4.5"], { priority: 4 });
      await expectBodies(channel, q, ["5.1", "5.3", "4.5", "3.4", "1.0", "0.2"]);
    },
  },
  quorum: {
    args: (q) => ({ "x-queue-type": "quorum", "x-delivery-limit": 2, ...deadLetters(q) }),
    async fill(channel, q) {
      await store(channel, q, ["poison"], { persistent: false });
      for (let i = 0; i < 2; i++) await rejectNext(channel, q, true);
    },
    async verify(channel, q) {
      const [message] = await getMany(channel, q, 1);
      expect(message.properties.headers["x-delivery-count"]).toBe(2);
      channel.reject(message, true);
      await expectBodies(channel, `${q}.dead`, ["poison"]);
    },
  },
  stream: {
    args: () => ({ "x-queue-type": "stream" }),
    fill: (channel, q) => store(channel, q, numbered(4)),
    async verify(channel, q) {
      await store(channel, q, ["5"]);
      await channel.prefetch(10);
      const read = await (await subscribe(channel, q, { arguments: { "x-stream-offset": 2 } })).take(3);
      const offsets = read.map(({ content, properties }) => `${content}@${properties.headers["x-stream-offset"]}`);
      expect(offsets).toEqual(["3@2", "4@3", "5@4"]);
    },
  },
  schedule: {
    async fill(channel, q) {
      await store(channel, q, ["late"], { headers: { "x-deliver-at": Date.now() + HOUR_MS } });
      await store(channel, q, ["soon"], { headers: { "x-deliver-at": Date.now() + SOON_MS } });
    },
    async verify(channel, q) {
      await expectBodies(channel, q, ["soon"]);
      await expect(channel.deleteQueue(q, { ifEmpty: true })).rejects.toThrow("not empty");
    },
  },
  ...Object.fromEntries(
    [HOUR_MS, SOON_MS].map((delayMs) => [
      `retry-in-${delayMs}`,
      {
        args: () => ({ "x-delayed-retry-type": "all", "x-delayed-retry-min": delayMs }),
        async fill(channel, q) {
          await store(channel, q, ["failed"]);
          await rejectNext(channel, q, true);
        },
        verify: (channel, q) => expectBodies(channel, q, delayMs === SOON_MS ? ["failed"] : []),
      },
    ]),
  ),
  groups: {
    args: () => ({ "x-group-header": "tenant" }),
    async fill(channel, q) {
      for (const tenant of ["a", "b"]) await store(channel, q, [`${tenant}1`, `${tenant}2`], { headers: { tenant } });
    },
    async verify(channel, q) {
      const heads = await getMany(channel, q, 2);
      expect([bodiesOf(heads), await channel.get(q)]).toEqual([["a1", "b1"], false]);
      channel.ack(heads[1]);
      expect(bodiesOf(await getMany(channel, q, 1))).toEqual(["b2"]);
    },
  },
  deduplication: {
    args: () => ({ "x-message-deduplication": true }),
    async fill(channel, q) {
      await store(channel, q, ["consumed"], keyed("a"));
      await channel.get(q, { noAck: true });
      await store(channel, q, ["waiting"], keyed("b"));
    },
    async verify(channel, q) {
      for (const key of ["a", "b", "c"]) await store(channel, q, [key], keyed(key));
      await expectBodies(channel, q, ["waiting", "c"]);
    },
  },
  "delayed-exchange": {
    async fill(channel, q) {
      await channel.assertExchange(q, "x-delayed-message", { arguments: { "x-delayed-type": "fanout" } });
      await channel.bindQueue(q, q, "");
      for (const delayMs of [HOUR_MS, SOON_MS]) {
        channel.publish(q, "", Buffer.from(`${delayMs}`), { persistent: true, headers: { "x-delay": delayMs } });
      }
    },
    verify: (channel, q) => expectBodies(channel, q, [`${SOON_MS}`]),
  },
  "alternate-and-hash": {
    async fill(channel, q) {
      await channel.assertExchange(q, "direct", { alternateExchange: `${q}.hash` });
      await channel.assertExchange(`${q}.hash`, "x-consistent-hash");
      for (const queue of [q, `${q}.dead`]) await channel.bindQueue(queue, `${q}.hash`, "1");
      for (const key of numbered(20)) channel.publish(q, key, Buffer.from(key), { persistent: true });
    },
    async verify(channel, q) {
      const share = bodiesOf(await takeAll(channel, q));
      expect(share.length % 20).toBeGreaterThan(0);
      for (const key of numbered(20)) channel.publish(q, key, Buffer.from(key));
      await expectBodies(channel, q, share);
    },
  },
  "single-active-consumer": {
    args: () => ({ "x-single-active-consumer": true }),
    fill: (channel, q) => store(channel, q, numbered(3)),
    async verify(channel, q) {
      await channel.prefetch(2);
      const [active, standby] = [await subscribe(channel, q), await subscribe(channel, q)];
      await active.take(2);
      expect([await readyCount(channel, q), standby.waiting]).toEqual([1, []]);
    },
  },
};

/** Sends more than the memory budget, so that a checkpoint has moved all that came before to a chunk. */
async function spill(broker) {
  const channel = await openConfirmChannel(broker);
  await channel.assertQueue("filler", { durable: false });
  for (let i = 0; i < 9; i++) await store(channel, "filler", [Buffer.alloc(8 * 1024 * 1024)], { persistent: false });
}

test.for([
  { upheaval: "going to disk", spills: true },
  { upheaval: "a clean restart", signal: "SIGTERM" },
  { upheaval: "kill -9", signal: "SIGKILL" },
  { upheaval: "going to disk and kill -9", spills: true, signal: "SIGKILL" },
])("every queue feature holds through $upheaval", async ({ spills, signal }) => {
  const dataDir = tempFolder();
  const first = await serveChild("--data-dir", dataDir);
  const before = await openConfirmChannel(first);
  for (const [q, { args, fill }] of Object.entries(FEATURES)) {
    await before.assertQueue(`${q}.dead`);
    await before.assertQueue(q, { arguments: args?.(q) });
    await fill(before, q);
  }
  await before.assertQueue("synced");
  if (spills) await spill(first);
  if (signal) await first.kill(signal);

  const after = await connect(signal ? await ownBroker({ dataDir }) : first);
  for (const [q, { verify }] of Object.entries(FEATURES)) await verify(await openConfirmChannel(after), q);
});
