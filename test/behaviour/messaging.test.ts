import { randomBytes } from "node:crypto";
import { describe, expect, test } from "vitest";
import { collect, countOf, drain, embedded, labels, send } from "../client/support.ts";
import { eventually } from "../support/durable.ts";
import { numbered } from "../support/messaging.ts";
import { DRIVERS } from "./drivers.ts";

const PROPERTIES = {
  contentType: "text/plain",
  contentEncoding: "identity",
  deliveryMode: 2,
  priority: 3,
  correlationId: "c",
  replyTo: "r",
  expiration: "600000",
  messageId: "mü",
  type: "t",
  userId: "guest",
  appId: "a",
  timestamp: new Date(1_700_000_000_000),
};
const HEADERS = { text: "é", yes: true, count: -7, nested: { list: [1, "two"] }, nothing: null };

describe.for(Object.keys(DRIVERS))("%s", (name) => {
  async function start(bodies = [], queueOptions = {}) {
    const broker = await embedded({ httpPort: 0 });
    const connection = await DRIVERS[name](broker);
    const channel = await connection.createChannel();
    await channel.queueDeclare("q", queueOptions);
    await send(channel, bodies);
    return { broker, connection, channel };
  }

  test("messages arrive in order, and acked ones are gone", async () => {
    const { connection, channel } = await start(numbered(1500));
    const consuming = await connection.createChannel();
    const received = [];
    await consuming.basicConsume("q", (message) => received.push(message) && consuming.basicAck(message));
    await eventually(() => expect(received).toHaveLength(1500));
    await consuming.close();
    expect([labels(received), await countOf(channel)]).toEqual([numbered(1500), 0]);
  });

  test.for(Object.keys(DRIVERS))("bodies and properties reach %s intact", async (other) => {
    const { broker, channel } = await start();
    const { take } = await collect(await (await DRIVERS[other](broker)).createChannel());
    const bodies = [0, 1, 2048, 2049, 20_000, 40_000, 61_440, 61_441, 1_500_000].map((size) => randomBytes(size));
    for (const body of bodies) await channel.basicPublish("", "q", body, { ...PROPERTIES, headers: HEADERS });
    const messages = await take(bodies.length);
    const timestamp = other.startsWith("native") ? 1_700_000_000 : PROPERTIES.timestamp;
    expect(messages.map(({ body }, i) => bodies[i].equals(body ?? Buffer.alloc(0)))).not.toContain(false);
    for (const { properties } of messages) expect(properties).toEqual({ ...PROPERTIES, timestamp, headers: HEADERS });
  });

  test("exchanges route by their bindings, until those are removed", async () => {
    const { channel } = await start();
    const publish = (key) => channel.basicPublish("outer", key, key, { mandatory: false });
    await channel.exchangeDeclare("outer", "fanout");
    await channel.exchangeDeclare("inner", "topic");
    await channel.exchangeBind("inner", "outer", "");
    await channel.queueBind("q", "inner", "a.*");
    await channel.queueBind("q", "inner", "b.*");
    for (const key of ["a.1", "b.1", "c.1"]) await publish(key);
    await channel.queueUnbind("q", "inner", "a.*");
    for (const key of ["a.2", "b.2"]) await publish(key);
    await channel.exchangeUnbind("inner", "outer", "");
    await publish("b.3");
    expect(await channel.basicGet("q")).toMatchObject({ exchange: "outer", routingKey: "a.1" });
    expect(await drain(channel)).toEqual(["b.1", "b.2"]);
    await channel.exchangeDelete("inner");
    await expect(channel.exchangeDeclare("inner", "topic", { passive: true })).rejects.toThrow("NOT_FOUND");
  });

  test("purge and delete count what they remove", async () => {
    const { channel } = await start(numbered(3));
    expect(await channel.queuePurge("q")).toBe(3);
    await send(channel, numbered(2));
    expect(await channel.queueDelete("q")).toBe(2);
  });

  test.for([
    ["PRECONDITION_FAILED", (channel) => channel.queueDeclare("q", { durable: false })],
    ["PRECONDITION_FAILED", (channel) => channel.queueDelete("q", { ifEmpty: true })],
    ["PRECONDITION_FAILED", (channel) => channel.txCommit()],
    ["NOT_FOUND", (channel) => channel.queueBind("q", "missing", "")],
    ["NOT_FOUND", (channel) => channel.basicConsume("missing", () => {})],
    ["ACCESS_REFUSED", (channel) => channel.exchangeDeclare("amq.mine", "direct")],
  ])("a wrong request is refused with %s (%#)", async ([reason, act]) => {
    const { channel } = await start(["1"]);
    await expect(act(channel)).rejects.toThrow(reason);
  });

  test("an exclusive queue is locked to others, and goes with its connection", async () => {
    const { broker, connection } = await start([], { exclusive: true });
    const other = await DRIVERS[name](broker);
    await expect(countOf(await other.createChannel())).rejects.toThrow("RESOURCE_LOCKED");
    await connection.close();
    await expect(countOf(await other.createChannel())).rejects.toThrow("NOT_FOUND");
  });

  test.for([false, true])("prefetch holds deliveries back until an ack (global: %s)", async (global) => {
    const { channel } = await start(numbered(5));
    await channel.basicQos(2, { global });
    const { take } = await collect(channel);
    const [, second] = await take(2);
    expect(await countOf(channel)).toBe(3);
    channel.basicAck(second, { multiple: true });
    expect([labels(await take(2)), await countOf(channel)]).toEqual([["3", "4"], 1]);
  });

  test("nack and reject requeue in place, or dead-letter", async () => {
    const args = { "x-dead-letter-exchange": "", "x-dead-letter-routing-key": "dead" };
    const { channel } = await start(numbered(5), { arguments: args });
    await channel.queueDeclare("dead");
    const messages = [];
    for (let i = 0; i < 4; i++) messages.push(await channel.basicGet("q"));
    channel.basicReject(messages[3]);
    channel.basicReject(messages[2], { requeue: false });
    channel.basicNack(messages[1]);
    channel.basicNack(messages[0], { requeue: false });
    expect([await drain(channel), await drain(channel, "dead")]).toEqual([
      ["2*", "4*", "5"],
      ["3", "1"],
    ]);
  });

  test("cancel stops deliveries, and recover and close give back what is unsettled", async () => {
    const { connection, channel } = await start(["1"]);
    const { consumer, take } = await collect(channel);
    await take(1);
    await channel.basicRecover();
    expect(labels(await take(1))).toEqual(["1*"]);
    await channel.basicCancel(consumer.consumerTag);
    await send(channel, ["2"]);
    await channel.close();
    expect(await drain(await connection.createChannel())).toEqual(["1*", "2"]);
  });

  test("a mandatory message that reaches no queue is returned", async () => {
    const { channel } = await start();
    const returned = new Promise((resolve) => channel.on("return", resolve));
    await Promise.allSettled([channel.basicPublish("", "nowhere", "lost")]);
    expect(labels([await returned])).toEqual(["lost"]);
  });

  test("a transaction's publishes and acks take effect at its commit, and not after a rollback", async () => {
    const { connection, channel } = await start(["old"]);
    const watcher = await connection.createChannel();
    await channel.txSelect();
    const old = await channel.basicGet("q");
    channel.basicAck(old);
    await send(channel, ["dropped"]);
    await channel.txRollback();
    channel.basicAck(old);
    await send(channel, ["kept"]);
    expect(await countOf(watcher)).toBe(0);
    await channel.txCommit();
    await channel.close();
    expect(await drain(watcher)).toEqual(["kept"]);
  });
});
