import { once } from "node:events";
import { describe, expect, test } from "vitest";
import { basic, clientOf, managedBroker } from "../http/api.ts";
import { connect, openChannel } from "../support/broker.ts";
import { newDatabase, ownServer } from "./support/databases.ts";
import { startNode, startPair } from "./support/nodes.ts";
import { sql } from "./support/postgres-server.ts";

const VHOSTS = ["%2F", "other", "a", "z"];

/** Queues of the same names in every virtual host, of lengths that tie. */
async function fill(api) {
  for (const [index, vhost] of VHOSTS.entries()) {
    await api.put(`vhosts/${vhost}`, {});
    await api.put(`exchanges/${vhost}/events`, { type: "topic", durable: true });
    for (const [place, queue] of ["orders", "audit", "mail"].entries()) {
      await api.put(`queues/${vhost}/${queue}`, { durable: true, arguments: { "x-max-length": 10 } });
      await api.post(`bindings/${vhost}/e/events/q/${queue}`, { routing_key: queue });
      for (let i = 0; i < (index + place) % 3; i++) {
        await api.post(`exchanges/${vhost}/events/publish`, { routing_key: queue, payload: "é", properties: {} });
      }
    }
  }
}

test("every node answers as a single broker would", async () => {
  const { owner, entry } = await startPair(await newDatabase());
  const { api: single } = await managedBroker({ vhosts: ["other"] });
  await fill(entry.api);
  await fill(single);
  const columns = "columns=name,vhost,messages";
  const paths = [
    `queues?${columns}`,
    "queues?columns=name&sort=messages",
    `queues?${columns}&sort_reverse=true&page=2&page_size=5`,
    `queues?${columns}&sort=messages&sort_reverse=true&page=2&page_size=4`,
    `queues?${columns}&name=^[am]&use_regex=true&sort=name&page=3&page_size=3`,
    `queues?${columns}&page=1&page_size=500`,
    "queues?page=2&page_size=500",
    "queues?page=0",
    "queues?name=(&use_regex=true",
    "exchanges?columns=name,vhost,type&page=2&page_size=20",
    "bindings",
    "vhosts?columns=name,messages&sort=messages",
    "overview?columns=object_totals,queue_totals.messages,message_stats.publish",
    "definitions",
    "health/checks/virtual-hosts",
    "connections/nobody",
    "queues/missing",
    ...VHOSTS.flatMap((vhost) => [
      `queues/${vhost}/mail?columns=name,messages,arguments`,
      `queues/${vhost}/missing`,
      `vhosts/${vhost}?columns=name,messages`,
      `definitions/${vhost}`,
      `aliveness-test/${vhost}`,
    ]),
  ];
  const answerOf = async (api, path: string) => {
    const { status, body } = await api.call("GET", path);
    // Each broker has salted guest's password for itself.
    return { path, status, body: path === "definitions" ? { ...body, users: body.users.length } : body };
  };
  for (const path of paths) {
    const expected = await answerOf(single, path);
    for (const { api } of [owner, entry]) expect(await answerOf(api, path)).toEqual(expected);
  }
});

test("the overview has every node, and adds up their histories", async () => {
  const url = await newDatabase();
  const { owner, entry } = await startPair(url);
  await fill(owner.api);
  await sql(url, "INSERT INTO leveret.nodes VALUES (gen_random_uuid(), '127.0.0.1:1', false, now())");
  const names = [owner, entry].map(({ advertise }) => `leveret@${advertise}`).sort();
  await expect
    .poll(() => entry.api.get("nodes?columns=name,running"))
    .toEqual([{ name: "leveret@127.0.0.1:1", running: false }, ...names.map((name) => ({ name, running: true }))]);
  for (const name of names) expect(await entry.api.get(`nodes/${name}`)).toMatchObject({ name });

  const overview = () => entry.api.get("overview?lengths_age=60&lengths_incr=5");
  await expect.poll(async () => (await overview()).queue_totals.messages_details.samples[0].sample).toBe(12);
  const { listeners, synchronous_standby } = await overview();
  expect([...new Set(listeners.map(({ node }) => node))].sort()).toEqual(names);
  expect(synchronous_standby).toBe(false);
});

test("a connection is seen and closed from any node, with the client's own address", async () => {
  const { owner, entry } = await startPair(await newDatabase());
  const connection = await connect(entry);
  await (await openChannel(connection)).assertQueue("orders");
  const [listed, ...rest] = await entry.api.get("connections");
  const { localPort } = connection.connection.stream;
  expect([listed, rest]).toMatchObject([
    { peer_port: localPort, port: entry.port, node: `leveret@${owner.advertise}` },
    [],
  ]);
  const path = `connections/${encodeURIComponent(listed.name)}`;
  expect(await entry.api.get(`${path}/channels`)).toHaveLength(1);
  const closed = once(connection, "close");
  await entry.api.call("DELETE", path, undefined, { "x-reason": "enough" });
  expect((await closed)[0].message).toContain("enough");
});

test("a node without an HTTP port answers for its virtual hosts", async () => {
  const url = await newDatabase();
  await (await openChannel(await startNode(url, { httpPort: undefined }))).assertQueue("orders");
  expect(await (await startNode(url)).api.get("queues?columns=name")).toEqual([{ name: "orders" }]);
});

test("a virtual host that is down is reported, never exported as empty, and can still be deleted", async () => {
  const url = await newDatabase();
  const first = await startNode(url, { vhosts: ["other"] });
  await first.api.declare("orders");
  await first.api.publish("orders", "one", { delivery_mode: 2 });
  await first.close();
  await sql(url, "DELETE FROM leveret.chunks");
  const { api } = await startNode(url);
  await api.get("queues/other");
  const paths = ["health/checks/virtual-hosts", "definitions", "queues/%2F/orders"];
  expect(await Promise.all(paths.map((path) => api.call("GET", path)))).toMatchObject([
    { status: 503, body: { "virtual-hosts": ["/"] } },
    { status: 503 },
    { status: 503, body: { reason: "vhost '/' is down: no node is serving it" } },
  ]);
  await api.delete("vhosts/%2F");
  await api.get("definitions");
});

describe("access", () => {
  test("users, permissions and policies count on every node at once", async () => {
    const { owner, entry } = await startPair(await newDatabase());
    await entry.api.put("users/billing", { password: "billing", tags: "management" });
    await entry.api.put("permissions/%2F/billing", { configure: "^invoices$", write: "", read: "" });
    const connection = await connect({ url: owner.url.replace("guest:guest", "billing:billing") });
    await (await openChannel(connection)).assertQueue("invoices");
    await expect((await openChannel(connection)).assertQueue("orders")).rejects.toThrow("ACCESS_REFUSED");

    await entry.api.put("policies/%2F/short", { pattern: "", definition: { "max-length": 1 } });
    expect(await owner.api.get("queues/%2F/invoices")).toMatchObject({ policy: "short" });

    await entry.api.put("queues/other/private", {});
    const billing = clientOf(owner.httpPort, basic("billing"));
    expect(await billing.get("queues?columns=name")).toEqual([{ name: "invoices" }]);
    expect(await billing.status("GET", "queues/other/private")).toBe(401);

    const closed = once(connection, "close");
    await entry.api.delete("users/billing");
    expect(await billing.status("GET", "whoami")).toBe(401);
    await closed;
  });

  test("a change that the standby lacks is not answered as done when it is made again, on any node", async () => {
    const server = await ownServer();
    const { owner, entry } = await startPair(server.url);
    await server.requireStandby();
    const putOn = ({ api }) => api.status("PUT", "users/billing", { password_hash: "", tags: "" });
    const cancel = "SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE wait_event = 'SyncRep'";
    const putCancellingWaits = async (node) => {
      let status: number | undefined;
      const answered = putOn(node).then((answer) => (status = answer));
      await expect.poll(() => sql(server.url, cancel).then(() => status)).toBeDefined();
      return answered;
    };
    const stored = "SELECT FROM leveret.directory WHERE encode(key, 'escape') LIKE '%billing%'";
    expect(await putCancellingWaits(owner)).toBe(500);
    expect(await sql(server.url, stored)).toHaveLength(1);
    for (const node of [owner, entry]) expect(await putCancellingWaits(node)).toBe(500);
    for (const { api } of [owner, entry]) expect(await api.status("GET", "health/checks/virtual-hosts")).toBe(200);

    await server.requireNoStandby();
    expect(await putOn(entry)).toBe(204);
    expect(await owner.api.get("users/billing")).toMatchObject({ name: "billing" });
  });

  test("a browser's login is good on every node, until it ends on any", async () => {
    const { owner, entry } = await startPair(await newDatabase());
    // As behind a load balancer.
    const host = "localhost:8080";
    const { headers } = await owner.api.call("POST", "login", { username: "guest", password: "guest" }, { host });
    const cookie = headers["set-cookie"][0].split(";")[0];
    const [atOwner, atEntry] = [owner, entry].map(({ httpPort }) => clientOf(httpPort, { cookie, host }));
    expect(await atEntry.get("whoami")).toMatchObject({ name: "guest" });
    await atEntry.post("logout");
    expect(await atOwner.status("GET", "whoami")).toBe(401);
  });
});

test("a body that is not text is downloaded intact from any node", async () => {
  const { owner, entry } = await startPair(await newDatabase());
  const body = Buffer.from([0xef, 0xbb, 0xbf, 0xff, 0x00, 0x80]);
  const message = { routing_key: "q", payload: body.toString("base64"), payload_encoding: "base64" };
  await owner.api.declare("q");
  await owner.api.post("exchanges/%2F/amq.default/publish", message);
  const [{ id }] = (await owner.api.get("queues/%2F/q/messages")).items;
  for (const { httpPort } of [owner, entry]) {
    const url = `http://127.0.0.1:${httpPort}/api/queues/%2F/q/messages/${id}/body`;
    expect(Buffer.from(await (await fetch(url, { headers: basic("guest") })).arrayBuffer())).toEqual(body);
  }
});

describe("definitions", () => {
  const vhosts = ["/", "other", "new"];
  const file = {
    vhosts: vhosts.map((name) => ({ name })),
    queues: vhosts.map((vhost) => ({ vhost, name: "orders" })),
  };
  const queuesOf = async ({ api }) => (await api.get("queues")).map(({ vhost, name }) => `${vhost} ${name}`);

  test("are checked by every owner before any is applied", async () => {
    const { entry } = await startPair(await newDatabase());
    await entry.api.declare("orders", { "x-max-length": 1 });
    const { status, body } = await entry.api.call("POST", "definitions", file);
    expect([status, body.reason]).toEqual([400, expect.stringContaining("queues[0] 'orders'")]);
    expect([await queuesOf(entry), await entry.api.status("GET", "vhosts/new")]).toEqual([["/ orders"], 404]);

    const bindings = [{ vhost: "/", source: "amq.topic", destination: "orders", destination_type: "queue" }];
    await entry.api.post("definitions", { ...file, queues: file.queues.slice(1), bindings });
    expect(await queuesOf(entry)).toEqual(["/ orders", "new orders", "other orders"]);
    expect(await entry.api.get("bindings/%2F/e/amq.topic/q/orders")).toHaveLength(1);
  });

  test("can be given to several nodes that start together", async () => {
    const url = await newDatabase();
    const nodes = await Promise.all([1, 2, 3].map(() => startNode(url, { definitions: file })));
    await expect.poll(() => queuesOf(nodes[0])).toEqual(["/ orders", "new orders", "other orders"]);
  });
});
