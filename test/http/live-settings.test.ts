import { describe, expect, test } from "vitest";
import { openChannel } from "../support/broker.ts";
import { drain, getMany, labels, numbered, subscribe } from "../support/messaging.ts";
import { managedBroker } from "./api.ts";

const DEAD_LETTERING = { "x-dead-letter-exchange": "", "x-dead-letter-routing-key": "dead" };

async function withQueue(bodies: string[], args = {}) {
  const managed = await managedBroker({ clock: "manual" });
  const { api } = managed;
  await Promise.all([api.declare("q", args), api.declare("dead")]);
  for (const body of bodies) await api.publish("q", body);
  return {
    ...managed,
    channel: await openChannel(managed.broker),
    change: (changes: object) => api.patch("queues/%2F/q", { arguments: changes }),
    policy: (definition: object, kind = "policies") => api.put(`${kind}/%2F/p`, { pattern: "^q$", definition }),
  };
}

describe("a changed time to live", () => {
  test("counts from when each waiting message came", async () => {
    const { api, broker, change } = await withQueue(["old"]);
    await broker.advance(600);
    await api.publish("q", "young");
    await change({ "x-message-ttl": 1000, ...DEAD_LETTERING });
    await broker.advance(399);
    expect(await api.bodies("q")).toEqual(["old", "young"]);
    await broker.advance(1);
    expect([await api.bodies("q"), await api.bodies("dead")]).toEqual([["young"], ["old"]]);
  });

  test.each([null, 5000])("to %s spares messages, even one that was out when its time passed", async (ttl) => {
    const { api, broker, change, channel } = await withQueue(["out"], { "x-message-ttl": 1000 });
    const [out] = await getMany(channel, "q", 1);
    await broker.advance(1500);
    await api.publish("q", "ready");
    await change({ "x-message-ttl": ttl });
    await broker.advance(2000);
    channel.nack(out);
    expect(await drain(channel, "q")).toEqual(["out*", "ready"]);
  });

  test("counts for a scheduled message from when it is due, and leaves a message's own alone", async () => {
    const { api, broker, change } = await withQueue([]);
    await api.publish("q", "scheduled", { headers: { "x-deliver-at": broker.nowMs() + 5000 } });
    await api.publish("q", "brief", { expiration: "500" });
    await api.publish("q", "plain");
    await change({ "x-message-ttl": 1000 });
    const leftAfter = async (ms: number) => broker.advance(ms).then(() => api.bodies("q", "state=all"));
    expect([await leftAfter(500), await leftAfter(500), await leftAfter(4999), await leftAfter(1)]).toEqual([
      ["scheduled", "plain"],
      ["scheduled"],
      ["scheduled"],
      [],
    ]);
  });
});

describe("PATCH", () => {
  test.each([{ "x-max-length": 2 }, { "x-max-length-bytes": 2 }])(
    "%j trims the backlog, until it is lifted",
    async (limit) => {
      const { api, change } = await withQueue(numbered(5), DEAD_LETTERING);
      await change(limit);
      expect([await api.bodies("q"), await api.bodies("dead")]).toEqual([["4", "5"], numbered(3)]);
      await change({ [Object.keys(limit)[0]]: null });
      await api.publish("q", "6");
      expect(await api.ready("q")).toBe(3);
    },
  );

  test("reject-publish keeps the backlog and refuses more", async () => {
    const { api, change } = await withQueue(numbered(3));
    await change({ "x-max-length": 1, "x-overflow": "reject-publish" });
    expect(await api.status("POST", "exchanges/%2F//publish", { routing_key: "q", payload: "" })).toBe(400);
    expect(await api.ready("q")).toBe(3);
  });

  test("retry and a delivery limit apply to a message that is already out", async () => {
    const { api, broker, change, channel } = await withQueue(["1"]);
    const consumer = await subscribe(channel, "q");
    const [first] = await consumer.take(1);
    await change({
      "x-delayed-retry-type": "all",
      "x-delayed-retry-min": 100,
      "x-delivery-limit": 1,
      ...DEAD_LETTERING,
    });
    channel.nack(first);
    await channel.checkQueue("q");
    expect(await api.bodies("q", "state=scheduled")).toEqual(["1"]);
    await broker.advance(100);
    channel.nack((await consumer.take(1))[0]);
    await channel.checkQueue("q");
    expect(await api.bodies("dead")).toEqual(["1"]);
  });

  test("x-expires can be given and taken away", async () => {
    const { api, broker, change } = await withQueue([], { "x-expires": 1000 });
    await change({ "x-expires": null });
    await broker.advance(5000);
    await change({ "x-expires": 10 });
    await broker.advance(10);
    expect(await api.status("GET", "queues/%2F/q")).toBe(404);
  });

  test("applications may declare it with any arguments that it has had, and no others", async () => {
    const { api, change, channel } = await withQueue([], { "x-max-length": 1 });
    for (const length of [2, 3]) await change({ "x-max-length": length });
    for (const maxLength of [1, 2, 3]) await channel.assertQueue("q", { maxLength });
    expect((await api.get("queues/%2F/q")).arguments).toEqual({ "x-max-length": 3 });
    await expect(channel.assertQueue("q", { maxLength: 4 })).rejects.toThrow("inequivalent arg 'x-max-length'");
  });

  test.each([
    [{ "x-queue-type": "quorum" }, "cannot change 'x-queue-type'"],
    [{ "x-max-priority": null }, "cannot change 'x-max-priority'"],
    [{ "x-mesage-ttl": 5 }, "cannot change 'x-mesage-ttl'"],
    [{ "x-message-ttl": -1 }, "value_negative"],
    [{ "x-dead-letter-routing-key": "k" }, "routing_key_but_no_dlx_defined"],
  ])("%j is refused, and changes nothing", async (changes, reason) => {
    const { api } = await withQueue(["1"], { "x-max-priority": 5 });
    const { status, body } = await api.call("PATCH", "queues/%2F/q", { arguments: { "x-max-length": 0, ...changes } });
    expect([status, body.reason]).toEqual([400, expect.stringContaining(reason)]);
    expect(await api.get("queues/%2F/q")).toMatchObject({ messages: 1, arguments: { "x-max-priority": 5 } });
  });
});

describe("policies", () => {
  test("apply to a live queue, and stop when they are deleted", async () => {
    const { api, policy } = await withQueue(numbered(3));
    await policy({ "max-length": 1, "dead-letter-exchange": "", "dead-letter-routing-key": "dead" });
    await api.publish("q", "4");
    expect([await api.bodies("q"), await api.bodies("dead")]).toEqual([["4"], numbered(3)]);
    await api.delete("policies/%2F/p");
    await api.publish("q", "5");
    expect(await api.get("queues/%2F/q")).toMatchObject({ messages: 2, policy: null, effective_policy_definition: {} });
  });

  test("the strictest limit wins, other arguments prevail, and the API says which did", async () => {
    const { api, policy } = await withQueue([], { "x-max-length": 5, "x-message-ttl": 900, "x-overflow": "drop-head" });
    await policy({ "max-length": 9, "message-ttl": 800, expires: 7000, overflow: "reject-publish" });
    await policy({ "message-ttl": 850, expires: 6000 }, "operator-policies");
    expect(await api.get("queues/%2F/q")).toMatchObject({
      ...{ policy: "p", operator_policy: "p" },
      effective_policy_definition: { "max-length": 9, "message-ttl": 800, expires: 6000 },
      effective_settings: {
        "x-max-length": { value: 5, source: "argument" },
        "x-overflow": { value: "drop-head", source: "argument" },
        "x-message-ttl": { value: 800, source: "policy" },
        "x-expires": { value: 6000, source: "operator_policy" },
      },
    });
  });

  test("keys that do not fit the queue are left out, and the rest apply", async () => {
    const { api, policy } = await withQueue(numbered(2));
    await policy({ "max-age": "1D", "dead-letter-routing-key": "no exchange", "max-length": 1 });
    expect(Object.keys((await api.get("queues/%2F/q")).effective_settings)).toEqual(["x-max-length"]);
    expect(await api.bodies("q")).toEqual(["2"]);
  });

  test("an alternate exchange takes effect on a route that is in use", async () => {
    const { api } = await withQueue([]);
    const publish = () => api.post("exchanges/%2F/amq.topic/publish", { routing_key: "k", payload: "" });
    await api.post("bindings/%2F/e/amq.fanout/q/q");
    expect(await publish()).toEqual({ routed: false });
    await api.put("policies/%2F/p", { pattern: "topic", definition: { "alternate-exchange": "amq.fanout" } });
    expect(await publish()).toEqual({ routed: true });
  });
});

describe("pausing", () => {
  test.each(["classic", "quorum", "stream"])(
    "a %s queue takes messages, and delivers them on resuming",
    async (type) => {
      const { api, channel } = await withQueue([], { "x-queue-type": type });
      await channel.prefetch(5);
      const consumer = await subscribe(channel, "q");
      await api.put("queues/%2F/q/pause");
      for (const body of numbered(2)) await api.publish("q", body);
      await channel.checkQueue("q");
      expect(consumer.waiting).toEqual([]);
      expect(await api.get("queues/%2F/q")).toMatchObject({ paused: true, messages_ready: 2, consumers: 1 });
      await api.put("queues/%2F/q/resume");
      expect(labels(await consumer.take(2))).toEqual(numbered(2));
    },
  );

  test("messages still expire", async () => {
    const { api, broker } = await withQueue(["1"], { "x-message-ttl": 1000 });
    await api.put("queues/%2F/q/pause");
    await broker.advance(1000);
    expect(await api.ready("q")).toBe(0);
  });

  test("a get finds nothing, and browsing still works", async () => {
    const { api, channel } = await withQueue(["1"]);
    await api.put("queues/%2F/q/pause");
    expect([await channel.get("q"), await api.bodies("q")]).toEqual([false, ["1"]]);
  });
});
