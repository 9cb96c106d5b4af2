import { describe, expect, test } from "vitest";
import { openChannel } from "../support/broker.ts";
import { drain, getMany, numbered } from "../support/messaging.ts";
import { managedBroker } from "./api.ts";

const DEAD_LETTERING = { "x-dead-letter-exchange": "", "x-dead-letter-routing-key": "dead" };

async function withQueue(bodies: string[], args = {}) {
  const managed = await managedBroker({ clock: "manual" });
  await managed.api.declare("q", args);
  for (const body of bodies) await managed.api.publish("q", body);
  const get = (ackmode: string, more = {}) => managed.api.post("queues/%2F/q/get", { count: 9, ackmode, ...more });
  return { ...managed, get, channel: await openChannel(managed.broker) };
}

describe("publish and get", () => {
  test("every property reaches an AMQP client, and comes back through get", async () => {
    const { api, get, channel } = await withQueue([]);
    const headers = { text: "é", whole: 2 ** 40, part: 1.5, constructor: [true, null, { a: 1 }] };
    const properties = {
      ...{ content_type: "text/plain", content_encoding: "none", headers, delivery_mode: 2, priority: 3 },
      ...{ correlation_id: "c", reply_to: "r", expiration: "60000", message_id: "订单", timestamp: 1_700_000_000 },
      ...{ type: "t", user_id: "guest", app_id: "a", cluster_id: "k" },
    };
    expect(await api.publish("q", "héllo", properties)).toEqual({ routed: true });
    expect(await get("ack_requeue_true")).toEqual([
      {
        ...{ exchange: "", routing_key: "q", redelivered: false, message_count: 0, properties },
        ...{ payload: "héllo", payload_bytes: 6, payload_encoding: "string" },
      },
    ]);
    const [message] = await getMany(channel, "q", 1);
    expect(message.properties).toMatchObject({
      messageId: "订单",
      priority: 3,
      headers: { text: "é", whole: 2 ** 40 },
    });
  });

  test("bytes travel as base64, and truncating keeps characters whole", async () => {
    const { api, get } = await withQueue(["aé"]);
    await api.post("exchanges/%2F//publish", { routing_key: "q", payload: "/wAB", payload_encoding: "base64" });
    expect(await get("ack_requeue_true", { truncate: 2 })).toMatchObject([
      { payload: "a", payload_encoding: "string", payload_bytes: 3 },
      { payload: "/wA=", payload_encoding: "base64", payload_bytes: 3 },
    ]);
    expect((await get("ack_requeue_true", { encoding: "base64", count: 1 }))[0].payload).toBe("YcOp");
  });

  test.each([
    ["ack_requeue_true", ["1*", "2*"], []],
    ["reject_requeue_true", ["1*", "2*"], []],
    ["ack_requeue_false", [], []],
    ["reject_requeue_false", [], ["1", "2"]],
  ])("%s leaves %j and dead-letters %j", async (ackmode, left, dead) => {
    const { api, get, channel } = await withQueue(["1", "2"], DEAD_LETTERING);
    await api.declare("dead");
    expect(await get(ackmode)).toHaveLength(2);
    expect([await drain(channel, "q"), await drain(channel, "dead")]).toEqual([left, dead]);
  });

  test.each([
    [{ payload: "x" }, "routing_key is missing"],
    [{ routing_key: "q", payload: "{}", payload_encoding: "base64" }, "not base64"],
    [{ routing_key: "q", payload: "", properties: { priority: 256 } }, "properties.priority"],
    [{ routing_key: "q", payload: "", properties: { expiration: "soon" } }, "invalid expiration"],
    [{ routing_key: "q", payload: "", properties: { user_id: "other" } }, "user_id"],
    [{ routing_key: "q", payload: "" }, "Check queue limits"],
  ])("publishing %j is refused", async (body, reason) => {
    const { api } = await withQueue([], { "x-max-length": 0, "x-overflow": "reject-publish" });
    const response = await api.call("POST", "exchanges/%2F/amq.default/publish", body);
    expect([response.status, response.body.reason]).toEqual([400, expect.stringContaining(reason)]);
  });

  test("a publish is refused during an alarm", async () => {
    const { api } = await managedBroker({ limits: { memoryBytes: 1 } });
    expect(await api.status("POST", "exchanges/%2F/amq.topic/publish", { routing_key: "", payload: "" })).toBe(503);
  });

  test("purging leaves what is unacknowledged", async () => {
    const { api, channel } = await withQueue(["1", "2"]);
    await getMany(channel, "q", 1);
    await api.delete("queues/%2F/q/contents");
    expect(await api.bodies("q", "state=all")).toEqual(["1"]);
  });
});

describe("browsing", () => {
  test("pages through a queue and marks nothing", async () => {
    const { api, channel } = await withQueue(numbered(4));
    const first = await api.get("queues/%2F/q/messages?limit=2");
    const second = await api.get(`queues/%2F/q/messages?limit=2&cursor=${first.next_cursor}`);
    expect([...first.items, ...second.items].map(({ payload }) => payload)).toEqual(numbered(4));
    expect(second.next_cursor).toBeNull();
    expect(await drain(channel, "q")).toEqual(numbered(4));
  });

  test("tells ready, unacknowledged and scheduled messages apart", async () => {
    const { api, channel, broker } = await withQueue(["out", "ready"]);
    const dueMs = broker.nowMs() + 5000;
    await api.publish("q", "later", { headers: { "x-deliver-at": dueMs } });
    await getMany(channel, "q", 1);
    expect(await api.bodies("q")).toEqual(["ready"]);
    expect(await api.bodies("q", "state=unacked")).toEqual(["out"]);
    expect((await api.get("queues/%2F/q/messages?state=scheduled")).items).toMatchObject([{ due_at: dueMs }]);
    const counts = { messages: 3, messages_ready: 1, messages_unacknowledged: 1, messages_scheduled: 1 };
    expect(await api.get("queues/%2F/q")).toMatchObject(counts);
  });

  test("searches bodies and headers, and hides blind copies", async () => {
    const { api } = await withQueue(["pear", "an äpple"]);
    await api.publish("q", "tagged", { headers: { fruit: "äpple", BCC: ["hidden"] } });
    const { items } = await api.get(`queues/%2F/q/messages?contains=${encodeURIComponent("äpple")}`);
    expect(items.map(({ payload }) => payload)).toEqual(["an äpple", "tagged"]);
    expect(items[1].properties.headers).toEqual({ fruit: "äpple" });
  });

  test.each(["state=lost", "limit=0", "limit=1001", "cursor=x"])("refuses %s", async (query) => {
    const { api } = await withQueue([]);
    expect(await api.status("GET", `queues/%2F/q/messages?${query}`)).toBe(400);
  });

  test("a stream can be browsed, but nothing taken out of it", async () => {
    const { api } = await withQueue(["1"], { "x-queue-type": "stream" });
    const { items } = await api.get("queues/%2F/q/messages");
    expect(await api.status("DELETE", `queues/%2F/q/messages/${items[0].id}`)).toBe(400);
    expect(await api.status("POST", "queues/%2F/q/redrive")).toBe(400);
    expect(await api.bodies("q")).toEqual(["1"]);
  });
});

test("a body is downloaded as a file whatever its type, only by a reader, and stays in its queue", async () => {
  const { api, user } = await managedBroker();
  await api.declare("q");
  await api.publish("q", "<h1>é</h1>", { content_type: "text/html" });
  const { items } = await api.get("queues/%2F/q/messages");
  const path = `queues/%2F/q/messages/${items[0].id}/body`;
  expect(await api.call("GET", path)).toMatchObject({
    body: "<h1>é</h1>",
    headers: { "content-type": "application/octet-stream", "content-disposition": "attachment" },
  });
  const writer = await user("writer", "management", { write: ".*" });
  expect(await writer.status("GET", path)).toBe(await writer.status("GET", "queues/%2F/q/messages"));
  expect(await writer.status("GET", path)).toBeGreaterThan(400);
  expect(await api.ready("q")).toBe(1);
  await api.delete("queues/%2F/q/contents");
  expect(await api.status("GET", path)).toBe(404);
});

describe("deleting one message", () => {
  test("removes that one, once, unless a consumer has it", async () => {
    const { api, channel } = await withQueue(numbered(4));
    const { items } = await api.get("queues/%2F/q/messages");
    const remove = (id: string) => api.status("DELETE", `queues/%2F/q/messages/${id}`);
    await getMany(channel, "q", 1);
    expect([await remove(items[0].id), await remove(items[2].id), await remove(items[2].id)]).toEqual([409, 204, 404]);
    expect(await remove("nonsense")).toBe(404);
    expect(await drain(channel, "q")).toEqual(["2", "4"]);
  });

  test("lets the next of its group go out", async () => {
    const { api, channel } = await withQueue([], { "x-group-header": "g" });
    for (const body of numbered(3)) await api.publish("q", body, { headers: { g: "one" } });
    const { items } = await api.get("queues/%2F/q/messages");
    for (const index of [1, 0]) await api.delete(`queues/%2F/q/messages/${items[index].id}`);
    expect(await drain(channel, "q")).toEqual(["3"]);
  });

  test("an id does not name a message of a later queue of the same name", async () => {
    const { api, broker } = await withQueue(["old"]);
    const { items } = await api.get("queues/%2F/q/messages");
    await api.delete("queues/%2F/q");
    await broker.advance(1);
    await api.declare("q");
    await api.publish("q", "new");
    expect(await api.status("DELETE", `queues/%2F/q/messages/${items[0].id}`)).toBe(404);
  });
});

describe("redrive", () => {
  async function withDeadLetters(count: number, args = {}) {
    const scene = await withQueue([], { ...DEAD_LETTERING, ...args });
    await scene.api.declare("dead");
    await scene.api.post("bindings/%2F/e/amq.topic/q/q", { routing_key: "#" });
    for (const payload of numbered(count)) {
      const properties = { headers: { "x-deduplication-header": payload } };
      await scene.api.post("exchanges/%2F/amq.topic/publish", { routing_key: "order.paid", payload, properties });
    }
    await scene.get("reject_requeue_true");
    await scene.get("reject_requeue_false");
    return { ...scene, redrive: (body?: object) => scene.api.post("queues/%2F/dead/redrive", body) };
  }

  test("sends dead letters home in order, as they were addressed, with a fresh delivery count", async () => {
    const { api, redrive } = await withDeadLetters(3, { "x-delivery-limit": 5, "x-message-deduplication": true });
    expect((await api.get("queues/%2F/dead")).holds_dead_letters).toBe(true);
    expect(await redrive()).toEqual({ moved: 3 });
    const fresh = { exchange: "amq.topic", routing_key: "order.paid", delivery_count: 0, redelivered: false };
    const { items } = await api.get("queues/%2F/q/messages");
    expect(items).toMatchObject(numbered(3).map((payload) => ({ payload, ...fresh })));
    expect(await api.ready("dead")).toBe(0);
  });

  test("takes some by id, or up to a limit, or to another queue", async () => {
    const { api, redrive } = await withDeadLetters(5);
    const { items } = await api.get("queues/%2F/dead/messages");
    await api.declare("other");
    expect(await redrive({ ids: [items[3].id, items[1].id, "0-gone", "nonsense"] })).toEqual({ moved: 2 });
    expect(await redrive({ ids: [] })).toEqual({ moved: 0 });
    expect(await redrive({ limit: 2, to: "other" })).toEqual({ moved: 2 });
    expect(await Promise.all(["q", "other", "dead"].map((name) => api.bodies(name)))).toEqual([
      ["2", "4"],
      ["1", "3"],
      ["5"],
    ]);
  });

  test("leaves what has nowhere to go, and drops nothing to make room", async () => {
    const { api, redrive } = await withDeadLetters(3);
    await api.patch("queues/%2F/q", { arguments: { "x-max-length": 1 } });
    await api.publish("dead", "never died");
    expect(await redrive()).toEqual({
      moved: 1,
      skipped: [
        { reason: "queue 'q' in vhost '/' is full", count: 2 },
        { reason: expect.stringContaining("not a dead letter"), count: 1 },
      ],
    });
    await api.delete("queues/%2F/q");
    expect((await redrive()).skipped[0]).toEqual({ reason: "no queue 'q' in vhost '/'", count: 2 });
    expect(await api.bodies("dead")).toEqual(["2", "3", "never died"]);
  });

  test.each([
    [{ to: "none" }, 404],
    [{ to: "dead" }, 400],
    [{ id: ["0-0"] }, 400],
  ])("refuses %j", async (body, status) => {
    const { api } = await withDeadLetters(1);
    expect([await api.status("POST", "queues/%2F/dead/redrive", body), await api.ready("dead")]).toEqual([status, 1]);
  });

  test("a message that expires along the same path again is not taken for a cycle", async () => {
    const next = (name: string) => ({ ...DEAD_LETTERING, "x-dead-letter-routing-key": name, "x-message-ttl": 10 });
    const { api, broker } = await withQueue(["1"], next("second"));
    await Promise.all([api.declare("second", next("dead")), api.declare("dead")]);
    await broker.advance(20);
    expect(await api.post("queues/%2F/dead/redrive", { to: "q" })).toEqual({ moved: 1 });
    await broker.advance(20);
    expect(await api.bodies("dead")).toEqual(["1"]);
  });
});
