import { describe, expect, test } from "vitest";
import { openConfirmChannel } from "../support/broker.ts";
import { managedBroker } from "./api.ts";

describe("explain", () => {
  test("follows exchanges, cycles and alternates to the queues that a publish reaches", async () => {
    const { api } = await managedBroker();
    await api.put("exchanges/%2F/inner", { type: "direct", arguments: { "alternate-exchange": "amq.fanout" } });
    for (const name of ["a", "b", "c"]) await api.declare(name);
    await api.post("bindings/%2F/e/amq.topic/q/a", { routing_key: "order.*" });
    await api.post("bindings/%2F/e/amq.topic/e/inner", { routing_key: "#" });
    await api.post("bindings/%2F/e/amq.fanout/e/amq.topic");
    await api.post("bindings/%2F/e/amq.fanout/q/b");
    await api.post("bindings/%2F/e/inner/q/c", { routing_key: "refund" });
    const { queues, steps } = await api.post("exchanges/%2F/amq.topic/explain", { routing_key: "order.paid" });
    expect(queues).toEqual(["a", "b"]);
    expect(steps).toMatchObject([
      { exchange: "amq.topic", matched: { length: 2 } },
      { exchange: "inner", matched: [], alternate: "amq.fanout" },
      { exchange: "amq.fanout", matched: [{ destination: "amq.topic" }, { destination: "b" }] },
    ]);
    await api.post("exchanges/%2F/amq.topic/publish", { routing_key: "order.paid", payload: "" });
    expect((await api.get("queues")).map(({ messages }) => messages)).toEqual([1, 1, 0]);
  });

  test.each([
    ["amq.topic", "order.*.eu", "order.paid.us", "word 3 is 'us', and the binding wants 'eu'"],
    ["amq.topic", "order.*", "order.paid.eu", "the key has 3 words, and the binding wants 2"],
    ["amq.topic", "orders.#", "order.paid.eu", "word 1 is 'order', and the binding wants 'orders'"],
    ["amq.topic", "#.eu", "order.paid.us", "the key is one word away from the binding"],
    ["amq.topic", "order.*", "Order.paid", "only upper and lower case differ"],
    ["amq.topic", "invoice.sent", "order.paid", undefined],
    ["amq.direct", "order.*", "order.paid", "'*' and '#' are wildcards only on a topic exchange"],
    ["amq.direct", "warning", "warnign", "word 1 is 'warnign', and the binding wants 'warning'"],
    ["amq.direct", "warning", "debug", undefined],
  ])("on %s, the binding %s and the key %s: %s", async (exchange, bound, key, reason) => {
    const { api } = await managedBroker();
    await api.declare("q");
    await api.post(`bindings/%2F/e/${exchange}/q/q`, { routing_key: bound });
    const { queues, steps } = await api.post(`exchanges/%2F/${exchange}/explain`, { routing_key: key });
    expect([queues, steps[0].near_misses[0]?.reason]).toEqual([[], reason]);
  });

  test("names the header that is wrong", async () => {
    const { api } = await managedBroker();
    await api.declare("q");
    await api.post("bindings/%2F/e/amq.headers/q/q", { arguments: { format: "pdf", pages: 2 } });
    const explain = (headers: object) => api.post("exchanges/%2F/amq.headers/explain", { headers });
    expect((await explain({ format: "pdf", pages: 2 })).queues).toEqual(["q"]);
    expect((await explain({ pages: "2" })).steps[0].near_misses[0].reason).toBe(
      `header 'format' is missing; header 'pages' is "2", and the binding wants 2`,
    );
  });

  test("the default exchange suggests a queue of nearly that name", async () => {
    const { api } = await managedBroker();
    await api.declare("orders");
    const explain = (routing_key: string) => api.post("exchanges/%2F/amq.default/explain", { routing_key });
    expect((await explain("orders")).queues).toEqual(["orders"]);
    expect((await explain("order")).steps[0].near_misses).toMatchObject([{ destination: "orders" }]);
    expect(await api.status("POST", "exchanges/%2F/none/explain")).toBe(404);
  });
});

test("the latest unroutable messages are listed, newest first, with their publisher", async () => {
  const { api, broker, user } = await managedBroker();
  const channel = await openConfirmChannel(broker);
  for (let i = 0; i < 250; i++) channel.publish("amq.topic", `clé.${i}`, Buffer.alloc(0));
  channel.publish("amq.topic", "returned", Buffer.alloc(0), { mandatory: true });
  await channel.waitForConfirms();
  expect(await api.publish("none", "")).toEqual({ routed: false });
  const [{ name }] = await api.get("connections");
  const dropped = await api.get("unroutable/%2F");
  expect(dropped).toHaveLength(200);
  expect(dropped.slice(0, 2)).toMatchObject([
    { exchange: "", routing_key: "none", user: "guest", connection: null },
    { exchange: "amq.topic", routing_key: "clé.249", user: "guest", connection: name },
  ]);
  expect((await (await user("app", "management", {})).get("unroutable"))[1].connection).toBeNull();
  expect((await api.get("overview")).message_stats).toMatchObject({ drop_unroutable: 251, return_unroutable: 1 });
});
