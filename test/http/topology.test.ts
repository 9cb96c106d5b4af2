import { describe, expect, test } from "vitest";
import { openChannel } from "../support/broker.ts";
import { managedBroker } from "./api.ts";

describe("queues", () => {
  test("are made once, compared on a second PUT, shown and deleted", async () => {
    const { api, broker } = await managedBroker();
    const body = { durable: "true", arguments: { "x-message-ttl": 60_000 } };
    expect(await api.status("PUT", "queues/%2F/q", body)).toBe(201);
    expect(await api.status("PUT", "queues/%2F/q", body)).toBe(204);
    expect((await api.call("PUT", "queues/%2F/q", {})).body.reason).toMatch(/^inequivalent arg 'durable'/);
    await (await openChannel(broker)).assertQueue("q", { durable: true, messageTtl: 60_000 });
    const shown = { name: "q", vhost: "/", type: "classic", durable: true, arguments: body.arguments, messages: 0 };
    expect(await api.get("queues/%2F/q")).toMatchObject(shown);
    for (const path of ["queues", "queues/%2F", "queues/detailed"]) expect(await api.get(path)).toMatchObject([shown]);
    expect(await api.status("DELETE", "queues/%2F/q")).toBe(204);
    expect([await api.status("GET", "queues/%2F/q"), await api.status("DELETE", "queues/%2F/q")]).toEqual([404, 404]);
  });

  test("a quorum queue shows its delivery limit", async () => {
    const { api } = await managedBroker();
    await api.put("queues/%2F/q", { durable: true, type: "quorum" });
    expect(await api.get("queues/%2F/q")).toMatchObject({ type: "quorum", delivery_limit: 20 });
  });

  test("a conditional delete spares one that has messages or consumers", async () => {
    const { api, broker } = await managedBroker();
    await api.declare("q");
    await api.publish("q", "1");
    expect(await api.status("DELETE", "queues/%2F/q?if-empty=true")).toBe(400);
    await (await openChannel(broker)).consume("q", () => {});
    expect(await api.status("DELETE", "queues/%2F/q?if-unused=true")).toBe(400);
  });

  test.each([
    ["queues/nowhere/q", {}, 404],
    ["queues/%2F/amq.mine", {}, 401],
    [`queues/%2F/${"é".repeat(128).replaceAll("é", "%C3%A9")}`, {}, 400],
    ["queues/%2F/q", { arguments: { "x-message-ttl": "soon" } }, 400],
    ["exchanges/%2F/amq.mine", { type: "topic" }, 401],
    ["exchanges/%2F/e", { type: "unheard-of" }, 400],
  ])("PUT %s %j is %i", async (path, body, status) => {
    const { api } = await managedBroker();
    expect(await api.status("PUT", path, body)).toBe(status);
  });
});

describe("exchanges", () => {
  test("are made once, shown and deleted", async () => {
    const { api } = await managedBroker();
    const body = { type: "topic", durable: true, internal: true, arguments: { "alternate-exchange": "other" } };
    expect([
      await api.status("PUT", "exchanges/%2F/e", body),
      await api.status("PUT", "exchanges/%2F/e", body),
    ]).toEqual([201, 204]);
    expect(await api.get("exchanges/%2F/e")).toMatchObject({ ...body, name: "e", vhost: "/", auto_delete: false });
    expect((await api.get("exchanges/%2F/amq.default")).name).toBe("");
    expect(await api.get("exchanges/%2F?name=^e$&use_regex=true")).toHaveLength(1);
    await api.post("bindings/%2F/e/e/e/amq.topic");
    expect(await api.status("DELETE", "exchanges/%2F/e?if-unused=true")).toBe(400);
    expect(await api.status("DELETE", "exchanges/%2F/amq.topic")).toBe(401);
    await api.delete("exchanges/%2F/e");
    expect(await api.status("GET", "exchanges/%2F/e")).toBe(404);
    expect(await api.get("exchanges")).toHaveLength(7);
  });
});

describe("bindings", () => {
  test.each([
    [{}, "q/~"],
    [{ routing_key: "a.b_~ /*%#" }, "q/a.b_%257E%2B%252F%252A%2525%2523"],
    [{ routing_key: "é", arguments: { a: 1 } }, expect.stringMatching(/^q\/%25C3%25A9~\w+$/)],
  ])("%j can be read and deleted at its Location", async (body, expected) => {
    const { api } = await managedBroker();
    await api.declare("q");
    const { status, headers } = await api.call("POST", "bindings/%2F/e/amq.topic/q/q", body);
    expect([status, headers.location]).toEqual([201, expected]);
    const path = `bindings/%2F/e/amq.topic/q/${headers.location}`;
    expect(await api.get(path)).toMatchObject({
      source: "amq.topic",
      destination: "q",
      destination_type: "queue",
      ...body,
    });
    await api.delete(path);
    expect([await api.status("GET", path), await api.status("DELETE", path)]).toEqual([404, 404]);
  });

  test("are listed from either end, with those of the default exchange", async () => {
    const { api } = await managedBroker();
    await api.declare("q");
    await api.post("bindings/%2F/e/amq.topic/q/q", { routing_key: "a.#" });
    await api.post("bindings/%2F/e/amq.fanout/e/amq.topic");
    const ends = async (path: string) => (await api.get(path)).map((one) => `${one.source}>${one.destination}`);
    expect(await ends("bindings")).toEqual([">q", "amq.fanout>amq.topic", "amq.topic>q"]);
    expect(await ends("bindings/%2F")).toHaveLength(3);
    expect(await ends("queues/%2F/q/bindings")).toEqual([">q", "amq.topic>q"]);
    expect(await ends("exchanges/%2F/amq.topic/bindings/source")).toEqual(["amq.topic>q"]);
    expect(await ends("exchanges/%2F/amq.topic/bindings/destination")).toEqual(["amq.fanout>amq.topic"]);
    expect(await ends("bindings/%2F/e/amq.fanout/e/amq.topic")).toEqual(["amq.fanout>amq.topic"]);
    expect(await ends("bindings/%2F/e/amq.fanout/q/q")).toEqual([]);
    await api.delete("bindings/%2F/e/amq.topic/q/q/a.%23");
    await api.delete("bindings/%2F/e/amq.fanout/e/amq.topic/~");
    expect(await ends("bindings")).toEqual([">q"]);
  });

  test("need both ends, and cannot be from the default exchange", async () => {
    const { api } = await managedBroker();
    await api.declare("q");
    expect(await api.status("POST", "bindings/%2F/e/amq.topic/q/none")).toBe(404);
    expect(await api.status("POST", "bindings/%2F/e/none/q/q")).toBe(404);
    expect(await api.status("POST", "bindings/%2F/e/amq.default/q/q")).toBe(401);
  });
});

describe("permissions", () => {
  const GET = { count: 1, ackmode: "ack_requeue_true" };
  const DEAD_LETTERING = { arguments: { "x-dead-letter-exchange": "e" } };
  test.each([
    ["PUT", "queues/%2F/new", {}, ["configure"]],
    ["DELETE", "queues/%2F/q", undefined, ["configure"]],
    ["PATCH", "queues/%2F/q", { arguments: { "x-max-length": 5 } }, ["configure"]],
    ["PATCH", "queues/%2F/q", DEAD_LETTERING, ["configure", "read", "write"]],
    ["PUT", "queues/%2F/q/pause", undefined, ["configure"]],
    ["PUT", "queues/%2F/q/resume", undefined, ["configure"]],
    ["POST", "queues/%2F/q/get", GET, ["read"]],
    ["DELETE", "queues/%2F/q/contents", undefined, ["read"]],
    ["GET", "queues/%2F/q/messages", undefined, ["read"]],
    ["DELETE", "queues/%2F/q/messages/ID", undefined, ["read"]],
    ["POST", "queues/%2F/q/redrive", { to: "other" }, ["read", "write"]],
    ["PUT", "exchanges/%2F/new", {}, ["configure"]],
    ["DELETE", "exchanges/%2F/e", undefined, ["configure"]],
    ["POST", "exchanges/%2F/e/publish", { routing_key: "", payload: "" }, ["write"]],
    ["POST", "bindings/%2F/e/e/q/other", {}, ["read", "write"]],
    ["DELETE", "bindings/%2F/e/e/q/q/~", undefined, ["read", "write"]],
  ])("%s %s %j needs %j", async (method, template, body, needed) => {
    const { api, user } = await managedBroker();
    const app = await user("app", "management");
    await Promise.all([api.declare("q"), api.declare("other"), api.put("exchanges/%2F/e")]);
    await Promise.all([api.post("bindings/%2F/e/e/q/q"), api.publish("q", "1")]);
    const path = template.replace("ID", (await api.get("queues/%2F/q/messages")).items[0].id);
    const attempt = async (granted: string[]) => {
      const patterns = ["configure", "write", "read"].map((kind) => [kind, granted.includes(kind) ? ".*" : "^$"]);
      await api.put("permissions/%2F/app", Object.fromEntries(patterns));
      const { status, body: answer } = await app.call(method, path, body);
      return { status, reason: answer.reason };
    };
    // RabbitMQ's statuses.
    const refusal = {
      status: path.endsWith("publish") ? 400 : 401,
      reason: expect.stringContaining("refused for user 'app'"),
    };
    for (const lacking of needed) {
      expect(await attempt(["configure", "write", "read"].filter((kind) => kind !== lacking))).toEqual(refusal);
    }
    expect((await attempt(needed)).status).toBeLessThan(300);
  });

  test("lists hold only the user's virtual hosts, and a monitor sees figures but no messages", async () => {
    const { api, user } = await managedBroker({ vhosts: ["other"] });
    await api.put("queues/other/secret");
    const [app, monitor] = [await user("app", "management", {}), await user("monitor", "monitoring")];
    expect(await app.get("queues")).toEqual([]);
    expect((await app.get("overview")).object_totals.queues).toBe(0);
    expect(await app.status("GET", "nodes")).toBe(401);
    expect(await monitor.get("queues?columns=name")).toEqual([{ name: "secret" }]);
    expect(await monitor.status("GET", "queues/other/secret/messages")).toBe(401);
  });
});
