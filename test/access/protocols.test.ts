import { describe, expect, onTestFinished, test } from "vitest";
import { connect } from "../../src/client/index.ts";
import { ALL, NONE, passwordOf, site } from "./support.ts";

// AMQP has every rule in permissions.test.ts, and HTTP in test/http. These show that the others share them.
describe.for([
  ["leveret", "port"],
  ["ws", "httpPort"],
])("over %s", ([scheme, port]) => {
  async function dial(s, password = passwordOf("ann")) {
    const url = `${scheme}://ann:${encodeURIComponent(password)}@127.0.0.1:${s.broker[port]}`;
    const connection = await connect(url, { reconnect: false });
    connection.on("error", () => {}); // Tests provoke errors, and see them as rejected calls.
    onTestFinished(() => connection.close().catch(() => {}));
    return connection;
  }

  test("a login needs the password, and a permission in the virtual host", async () => {
    const s = await site();
    await s.addUser("ann");
    await expect(dial(s, "wrong")).rejects.toThrow("ACCESS_REFUSED");
    await expect(dial(s)).rejects.toThrow("access to vhost '/' refused for user 'ann'");
  });

  test.for([
    ["configure", "queue 'new'", (c) => c.queueDeclare("new")],
    ["write", "exchange 'amq.default'", (c) => c.basicPublish("", "q", "m")],
    ["read", "queue 'q'", (c) => c.basicGet("q")],
  ])("%s is checked, also after it is revoked", async ([operation, subject, act]) => {
    const s = await site();
    await s.put("queues/%2F/q");
    await s.addUser("ann", { ...NONE, [operation]: ".*" });
    const channel = await (await dial(s)).createChannel();
    await act(channel);
    await s.grant("ann", { ...ALL, [operation]: "" });
    await expect(act(channel)).rejects.toThrow(`${operation} access to ${subject}`);
  });

  test("each key of a batch is checked against the topic rule", async () => {
    const s = await site();
    await s.put("queues/%2F/q");
    await s.request("POST", "bindings/%2F/e/amq.topic/q/q", { routing_key: "#" });
    await s.addUser("ann", ALL);
    await s.put("topic-permissions/%2F/ann", { exchange: "amq.topic", write: "^good", read: "" });
    const channel = await (await dial(s)).createChannel();
    const [, bad] = await Promise.allSettled(["good", "bad"].map((key) => channel.basicPublish("amq.topic", key, key)));
    expect(bad.reason.message).toContain("write access to topic 'bad'");
    expect((await s.get("queues/%2F/q/messages")).items.map(({ payload }) => payload)).toEqual(["good"]);
  });

  test("deleting the user ends the connection", async () => {
    const s = await site();
    await s.addUser("ann", ALL);
    const connection = await dial(s);
    await s.delete("users/ann");
    expect((await connection.closed).message).toContain("user 'ann' is deleted");
  });
});
