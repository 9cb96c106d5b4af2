import { cpSync } from "node:fs";
import { expect, onTestFinished, test, vi } from "vitest";
import { openChannel, openConfirmChannel } from "../support/broker.ts";
import { eventually } from "../support/durable.ts";
import { dataFolder, managedBroker } from "./api.ts";

// Several chunks, and more than one turn's share of any walk.
const COUNT = 10_000;
const HOUR_MS = 3_600_000;
const DEAD_LETTERING = { "x-dead-letter-exchange": "", "x-dead-letter-routing-key": "dead" };

const bodyOf = (index: number) => `m${String(index).padStart(9, "0")}`;

/** A broker that can be restarted, after which all of its messages are on disk alone. */
async function durableBroker() {
  const dataDir = dataFolder();
  const realNow = Date.now;
  let skippedMs = 0;
  const now = vi.spyOn(Date, "now").mockImplementation(() => realNow() + skippedMs);
  onTestFinished(() => now.mockRestore());
  const scene = {
    ...(await managedBroker({ dataDir })),
    async restart(afterMs = 0) {
      await scene.broker.close();
      skippedMs += afterMs;
      Object.assign(scene, await managedBroker({ dataDir }));
    },
    async fill(from: number, count: number, options = {}) {
      const channel = await openConfirmChannel(scene.broker);
      for (let i = from; i < from + count; i++) {
        channel.sendToQueue("q", Buffer.from(bodyOf(i)), { persistent: true, ...options });
      }
      await channel.waitForConfirms();
    },
    change: (changes: object) => scene.api.patch("queues/%2F/q", { arguments: changes }),
    reaches: (queue: string, count: number) => eventually(async () => expect(await scene.api.ready(queue)).toBe(count)),
  };
  return scene;
}

async function withBacklog(args = {}) {
  const scene = await durableBroker();
  await Promise.all([scene.api.declare("q", args), scene.api.declare("dead")]);
  await scene.fill(0, COUNT);
  return scene;
}

test("a backlog can be searched, and a message deleted from its middle for good", async () => {
  const scene = await withBacklog();
  await scene.restart(HOUR_MS);
  const { items, next_cursor } = await scene.api.get(`queues/%2F/q/messages?contains=${bodyOf(7777)}`);
  expect([items.length, next_cursor]).toEqual([1, null]);
  await scene.api.delete(`queues/%2F/q/messages/${items[0].id}`);
  await scene.restart();
  const [{ oldest_message_age_ms: ageMs, messages }] = await scene.api.get("queues?name=q");
  expect([messages, ageMs >= HOUR_MS]).toEqual([COUNT - 1, true]);
  expect(await scene.api.bodies("q", "contains=m00000777")).toHaveLength(9);
});

test("a new time to live expires the old part of a backlog, but not what is scheduled", async () => {
  const scene = await withBacklog();
  await scene.fill(COUNT, 1, { headers: { "x-deliver-at": Date.now() + 9 * HOUR_MS } });
  await scene.restart(2 * HOUR_MS);
  await scene.fill(COUNT + 1, 2);
  await scene.restart();
  await scene.change({ "x-message-ttl": HOUR_MS });
  await scene.reaches("q", 2);
  expect(await scene.api.bodies("q", "state=all")).toEqual([0, 1, 2].map((i) => bodyOf(COUNT + i)));
});

test("a time to live that was lifted does not come back with a restart", async () => {
  const scene = await withBacklog({ "x-message-ttl": HOUR_MS });
  await scene.restart();
  await scene.change({ "x-message-ttl": null });
  await scene.restart(2 * HOUR_MS);
  const channel = await openChannel(scene.broker);
  await channel.assertQueue("q", { messageTtl: HOUR_MS });
  expect(String((await channel.get("q")).content)).toBe(bodyOf(0));
  expect(await scene.api.ready("q")).toBe(COUNT - 1);
});

test("a new limit on bytes counts what was stored before it, after a restart too", async () => {
  const scene = await withBacklog();
  await scene.restart();
  await scene.change({ "x-max-length-bytes": 60_000 });
  await scene.reaches("q", 6000);
  await scene.restart();
  await scene.fill(COUNT, 5);
  await scene.reaches("q", 6000);
  expect(await scene.api.bodies("q", "limit=1")).toEqual([bodyOf(4005)]);
});

test("a backlog is dead-lettered by a policy, and redriven whole and in order", async () => {
  const scene = await withBacklog(DEAD_LETTERING);
  await scene.restart();
  await scene.api.put("policies/%2F/p", { pattern: "^q$", definition: { "max-length": 0 } });
  await scene.reaches("dead", COUNT);
  await scene.api.delete("policies/%2F/p");
  await scene.restart();
  expect(await scene.api.post("queues/%2F/dead/redrive")).toEqual({ moved: COUNT });
  await scene.restart();
  const bodies = [];
  for (let cursor = "0"; cursor !== null; ) {
    const page = await scene.api.get(`queues/%2F/q/messages?limit=1000&cursor=${cursor}`);
    bodies.push(...page.items.map(({ payload }) => payload));
    cursor = page.next_cursor;
  }
  expect(bodies).toEqual(Array.from({ length: COUNT }, (_, index) => bodyOf(index)));
  expect(await scene.api.ready("dead")).toBe(0);
});

test("a queue that was changed and then deleted stays deleted", async () => {
  const scene = await durableBroker();
  await scene.api.declare("q");
  await scene.restart();
  await scene.api.put("queues/%2F/q/pause");
  await scene.api.delete("queues/%2F/q");
  await scene.restart();
  expect(await scene.api.get("queues")).toEqual([]);
});

test("what has been answered is in the files, without a clean stop", async () => {
  const [dataDir, copy] = [dataFolder(), dataFolder()];
  const { api } = await managedBroker({ dataDir });
  await api.declare("q");
  await api.patch("queues/%2F/q", { arguments: { "x-max-length": 5 } });
  await api.put("queues/%2F/q/pause");
  await api.publish("q", "kept", { delivery_mode: 2 });
  cpSync(dataDir, copy, { recursive: true });
  const recovered = await managedBroker({ dataDir: copy });
  expect(await recovered.api.get("queues/%2F/q")).toMatchObject({ paused: true, arguments: { "x-max-length": 5 } });
  expect(await recovered.api.bodies("q")).toEqual(["kept"]);
});
