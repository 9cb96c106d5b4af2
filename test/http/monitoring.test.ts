import { once } from "node:events";
import { AMQPClient } from "@cloudamqp/amqp-client";
import { connect as connectAmqp } from "amqplib";
import { describe, expect, test } from "vitest";
import { connect, openChannel, openConfirmChannel } from "../support/broker.ts";
import { subscribe } from "../support/messaging.ts";
import { newAuthority, writePems } from "../tls/certificates.ts";
import { basic, managedBroker } from "./api.ts";

/** Five are published, three delivered, one acknowledged, and so two are unacknowledged. */
async function busyBroker() {
  const managed = await managedBroker({ clock: "manual" });
  const channel = await openConfirmChannel(managed.broker);
  await channel.assertQueue("q");
  await channel.bindQueue("q", "amq.fanout", "");
  for (let i = 0; i < 5; i++) channel.publish("amq.fanout", "", Buffer.from("x"), { timestamp: 100 + i });
  await channel.waitForConfirms();
  await channel.prefetch(2);
  const consumer = await subscribe(channel, "q", { consumerTag: "worker", priority: 3 });
  channel.ack((await consumer.take(2))[0]);
  await consumer.take(1);
  await managed.broker.advance(1500);
  return managed;
}

describe("figures", () => {
  const LENGTHS = { messages: 4, messages_ready: 2, messages_unacknowledged: 2 };
  const TRAFFIC = { publish: 5, deliver: 3, deliver_get: 3, ack: 1, redeliver: 0 };

  test("are exact at once for a queue, an exchange, a channel and the whole", async () => {
    const { api } = await busyBroker();
    expect(await api.get("queues/%2F/q")).toMatchObject({
      ...{ ...LENGTHS, message_stats: TRAFFIC, consumers: 1 },
      ...{ oldest_message_age_ms: 1500, head_message_timestamp: 101 },
    });
    expect((await api.get("exchanges/%2F/amq.fanout")).message_stats).toMatchObject({ publish_in: 5, publish_out: 5 });
    expect(await api.get("channels")).toMatchObject([
      {
        number: 1,
        confirm: true,
        prefetch_count: 2,
        messages_unacknowledged: 2,
        message_stats: { ...TRAFFIC, confirm: 5 },
      },
    ]);
    expect(await api.get("overview")).toMatchObject({
      ...{ rabbitmq_version: "4.2.0", queue_totals: LENGTHS, message_stats: { ...TRAFFIC, confirm: 5 } },
      object_totals: { connections: 1, channels: 1, consumers: 1, queues: 1, exchanges: 7 },
      listeners: [{ protocol: "amqp" }, { protocol: "http" }],
    });
  });

  test("count a transaction's publishes at its commit, and gets that find nothing", async () => {
    const { api, broker } = await managedBroker();
    await api.declare("q");
    const client = await new AMQPClient(broker.url).connect();
    const channel = await client.channel();
    await channel.basicGet("q");
    await channel.txSelect();
    await channel.basicPublish("amq.direct", "nowhere", "");
    await channel.txRollback();
    await channel.basicPublish("amq.direct", "nowhere", "");
    await channel.basicPublish("", "q", "");
    await channel.txCommit();
    expect((await api.get("channels"))[0].message_stats).toMatchObject({
      publish: 2,
      drop_unroutable: 1,
      get_empty: 1,
    });
    expect((await api.get("exchanges/%2F/amq.direct")).message_stats).toMatchObject({ publish_in: 1, publish_out: 0 });
    await client.close();
  });

  test("come with samples on request, within a bound", async () => {
    const { api } = await busyBroker();
    const [{ messages_details, message_stats }] = await api.get("queues?lengths_age=60&lengths_incr=5");
    expect(messages_details.samples[0]).toEqual({ sample: expect.any(Number), timestamp: expect.any(Number) });
    expect(message_stats.publish_details).toEqual({ rate: expect.any(Number) });
    expect(await api.status("GET", "queues?lengths_age=86400&lengths_incr=1")).toBe(400);
  });

  test("the node shows its memory and its alarms", async () => {
    const { api } = await managedBroker({ limits: { memoryBytes: 1 } });
    const [node] = await api.get("nodes?node_stats_age=60&node_stats_incr=5");
    expect(node).toMatchObject({ running: true, mem_alarm: true, mem_limit: 1, disk_free_alarm: false });
    expect(node.mem_used_details.samples.at(-1).sample).toBeGreaterThan(1_000_000);
    expect((await api.get(`nodes/${encodeURIComponent(node.name)}`)).name).toBe(node.name);
    expect(await api.get("version")).toBe("4.2.0");
    expect(await api.status("GET", "nodes/other")).toBe(404);
    expect(await api.get("feature-flags")).toContainEqual(
      expect.objectContaining({ name: "stream_queue", state: "enabled" }),
    );
  });
});

describe("connections", () => {
  test("are shown with their channels and consumers", async () => {
    const { api, broker } = await busyBroker();
    const [connection] = await api.get("connections");
    const { name } = connection;
    expect(name).toBe(`127.0.0.1:${connection.peer_port} -> 127.0.0.1:${broker.port}`);
    expect(connection).toMatchObject({
      ...{ user: "guest", vhost: "/", protocol: "AMQP 0-9-1", state: "running", channels: 1, ssl: false },
      client_properties: { product: "amqplib" },
    });
    expect(Math.min(connection.recv_oct, connection.send_oct)).toBeGreaterThan(100);
    const path = `connections/${encodeURIComponent(name)}`;
    expect((await api.get(path)).name).toBe(name);
    for (const list of ["vhosts/%2F/connections", "connections/username/guest"]) {
      expect(await api.get(`${list}?columns=name`)).toEqual([{ name }]);
    }
    for (const list of [`${path}/channels`, "vhosts/%2F/channels"]) {
      expect(await api.get(`${list}?columns=name`)).toEqual([{ name: `${name} (1)` }]);
    }
    const consumers = [
      {
        ...{ consumer_tag: "worker", prefetch_count: 2, ack_required: true, arguments: { "x-priority": 3 } },
        ...{ queue: { name: "q", vhost: "/" }, channel_details: { connection_name: name, number: 1 } },
      },
    ];
    expect(await api.get("consumers")).toMatchObject(consumers);
    expect(await api.get("consumers/%2F")).toMatchObject(consumers);
    expect((await api.get("queues/%2F/q")).consumer_details).toMatchObject(consumers);
    expect((await api.get(`channels/${encodeURIComponent(`${name} (1)`)}`)).consumer_details).toMatchObject(consumers);
    expect(await api.status("GET", `channels/${encodeURIComponent(`${name} (2)`)}`)).toBe(404);
  });

  test("are found by the name that their client gave, which their exclusive queues show too", async () => {
    const { api, broker } = await managedBroker();
    await connect(broker);
    const named = await connectAmqp(broker.url, { clientProperties: { connection_name: "Facturé" } });
    await (await named.createChannel()).assertQueue("own", { exclusive: true });
    const found = await api.get(`connections?name=${encodeURIComponent("facturé")}`);
    expect(found).toMatchObject([{ user_provided_name: "Facturé" }]);
    expect((await api.get("queues/%2F/own")).owner_pid_details).toMatchObject({
      name: found[0].name,
      user_provided_name: "Facturé",
    });
    await named.close();
  });

  test("direct reply-to shows no queue and no consumer", async () => {
    const { api, broker } = await managedBroker();
    await (await openChannel(broker)).consume("amq.rabbitmq.reply-to", () => {}, { noAck: true });
    for (const list of ["queues", "consumers", "bindings"]) expect(await api.get(list)).toEqual([]);
    expect((await api.get("overview")).object_totals).toMatchObject({ queues: 0, consumers: 0 });
    expect(await api.get("/metrics")).not.toContain("reply-to");
  });

  test("a consumer that stands by is shown as waiting", async () => {
    const { api, broker } = await managedBroker();
    await api.declare("q", { "x-single-active-consumer": true });
    const channel = await openChannel(broker);
    for (const consumerTag of ["first", "second"]) await subscribe(channel, "q", { consumerTag });
    expect(await api.get("queues/%2F/q")).toMatchObject({
      single_active_consumer_tag: "first",
      consumer_details: [{ activity_status: "single_active" }, { activity_status: "waiting", active: false }],
    });
  });

  test("closing one tells its client why", async () => {
    const { api, broker } = await managedBroker();
    const closed = once(await connect(broker), "close");
    const path = `connections/${encodeURIComponent((await api.get("connections"))[0].name)}`;
    expect((await api.call("DELETE", path, undefined, { "x-reason": "maintenance" })).status).toBe(204);
    expect((await closed)[0].message).toContain("CONNECTION_FORCED - maintenance");
    expect(await api.status("DELETE", path)).toBe(404);
  });

  test("users see and close their own, monitors see all, and administrators close any", async () => {
    const { api, broker, user } = await managedBroker();
    const [app, monitor] = [await user("app", "management", {}), await user("monitor", "monitoring")];
    await connect(broker);
    const closed = once(await connectAmqp(broker.url.replaceAll("guest", "app")), "close");
    const path = `connections/${encodeURIComponent((await api.get("connections/username/guest"))[0].name)}`;
    expect(await app.get("connections?columns=user")).toEqual([{ user: "app" }]);
    expect(await monitor.get("connections")).toHaveLength(2);
    expect([await app.status("GET", path), await monitor.status("DELETE", path)]).toEqual([401, 401]);
    expect(await app.status("DELETE", "connections/username/guest")).toBe(401);
    await app.delete("connections/username/app");
    await closed;
    expect(await api.get("connections?columns=user")).toEqual([{ user: "guest" }]);
  });
});

describe("health checks", () => {
  test("pass on a healthy broker, and leave nothing behind", async () => {
    const { api, broker } = await managedBroker();
    const checks = ["alarms", "local-alarms", "virtual-hosts", "is-in-service", "node-is-quorum-critical"];
    checks.push("ready-to-serve-clients", "below-node-connection-limit", "certificate-expiration/1/months");
    checks.push(`port-listener/${broker.port}`, "protocol-listener/amqp091,http");
    for (const check of checks) expect((await api.get(`health/checks/${check}`)).status).toBe("ok");
    expect(await api.get("health/checks/metadata-store/initialized")).toEqual({ status: "ok" });
    expect(await api.get("healthchecks/node")).toEqual({ status: "ok" });
    expect(await api.get("aliveness-test/%2F")).toEqual({ status: "ok" });
    expect(await api.get("queues")).toEqual([]);
    expect(await api.status("GET", "aliveness-test/none")).toBe(404);
  });

  test("warn of a certificate that is about to expire", async () => {
    const { api } = await managedBroker({ tls: writePems(await (await newAuthority()).server()) });
    const statusWithin = (days: number) => api.status("GET", `health/checks/certificate-expiration/${days}/days`);
    expect([await statusWithin(0), await statusWithin(2)]).toEqual([200, 503]);
    expect(await api.status("GET", "health/checks/certificate-expiration/1/ages")).toBe(400);
    await api.get("health/checks/protocol-listener/amqps");
  });

  test("fail with the reason", async () => {
    const { api, broker } = await managedBroker({ limits: { memoryBytes: 1, connections: 1 } });
    await connect(broker);
    const checks = ["alarms", "port-listener/1", "protocol-listener/mqtt", "ready-to-serve-clients"];
    for (const path of [...checks.map((check) => `health/checks/${check}`), "aliveness-test/%2F"]) {
      expect(await api.call("GET", path)).toMatchObject({
        status: 503,
        body: { status: "failed", reason: expect.any(String) },
      });
    }
  });
});

describe("/metrics", () => {
  test("uses RabbitMQ's names, and escapes names in labels", async () => {
    const { api } = await busyBroker();
    await api.declare(encodeURIComponent('a"b\\c'));
    const { headers, body } = await api.call("GET", "/metrics");
    expect(headers["content-type"]).toContain("version=0.0.4");
    const lines = body.trimEnd().split("\n");
    expect(lines).toEqual(
      expect.arrayContaining([
        "# TYPE rabbitmq_global_messages_received_total counter",
        "rabbitmq_global_messages_received_total 5",
        "rabbitmq_connections 1",
        'rabbitmq_queue_messages_ready{vhost="/",queue="q"} 2',
        'rabbitmq_queue_messages_unacked{vhost="/",queue="q"} 2',
        'rabbitmq_queue_messages{vhost="/",queue="a\\"b\\\\c"} 0',
        'leveret_queue_oldest_message_age_seconds{vhost="/",queue="q"} 1.5',
      ]),
    );
    for (const line of lines) expect(line).toMatch(/^(# (HELP|TYPE) \w+ .+|\w+(\{.+\})? [\d.]+)$/);
  });

  test("needs a monitoring user, except where guest could log in", async () => {
    const { api, as, user } = await managedBroker();
    await Promise.all([user("app", "management"), user("monitor", "monitoring")]);
    const scrape = (headers: object) => as(headers).status("GET", "/metrics");
    const remote = { "x-forwarded-for": "192.0.2.1" };
    expect([await scrape({}), await scrape(remote), await scrape(basic("app"))]).toEqual([200, 401, 401]);
    expect(await scrape({ ...remote, ...basic("monitor") })).toBe(200);
    await api.delete("users/guest");
    expect(await scrape({})).toBe(401);
  });
});
