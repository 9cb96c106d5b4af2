import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { connect as connectAmqplib, credentials } from "amqplib";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { SILENT_LOGGER } from "../../src/broker/logger.ts";
import { connect as connectNative } from "../../src/client/index.ts";
import { NodeLink } from "../../src/cluster/node-link.ts";
import { RowKey } from "../../src/storage/catalog-rows.ts";
import { connect, openChannel, openConfirmChannel } from "../support/broker.ts";
import { serveChild } from "../support/child-broker.ts";
import { newAuthority, writePems } from "../tls/certificates.ts";
import { newDatabase, ownServer } from "./support/databases.ts";
import { holders, startNode, startPair, untilServed } from "./support/nodes.ts";
import { freePort, sql } from "./support/postgres-server.ts";
import { wireTo } from "./support/wire.ts";

async function publishConfirmed(node, ...bodies: (string | Buffer)[]) {
  const channel = await openConfirmChannel(node);
  await channel.assertQueue("orders");
  for (const body of bodies) channel.sendToQueue("orders", Buffer.from(body), { persistent: true });
  await channel.waitForConfirms();
}

async function takeAll(node) {
  const channel = await openChannel(node);
  const messages = [];
  for (let message = await channel.get("orders"); message; message = await channel.get("orders")) {
    messages.push(message);
  }
  return messages;
}

const textsOf = (messages) => messages.map(({ content }) => String(content));

describe("a client of any node", () => {
  test("reaches the same queues", async () => {
    const { owner, entry } = await startPair(await newDatabase());
    const large = randomBytes(5_000_000);
    await publishConfirmed(entry, "one", large);
    await publishConfirmed(await connect(owner, "/other"), "elsewhere");
    const [first, second, ...rest] = await takeAll(owner);
    expect([String(first.content), second.content.equals(large), rest]).toEqual(["one", true, []]);
    expect(textsOf(await takeAll(await connect(entry, "/other")))).toEqual(["elsewhere"]);
  });

  test.each(["leveret", "ws"])("may use the native protocol (%s), and rides out a hand-over", async (scheme) => {
    const { owner, entry } = await startPair(await newDatabase());
    const urlOf = (path: string) => `${scheme}://127.0.0.1:${scheme === "ws" ? entry.httpPort : entry.port}${path}`;
    const large = "x".repeat(3_000_000);
    await using passed = await connectNative(urlOf("/"));
    await using local = await connectNative(urlOf("/other"));
    const channels = [await passed.createChannel(), await local.createChannel()];
    for (const channel of channels) {
      await channel.queueDeclare("orders", { durable: true });
      await channel.basicPublish("", "orders", large, { persistent: true });
    }
    await owner.close();
    await expect.poll(() => entry.api.get("connections/username/guest")).toHaveLength(2);
    for (const channel of channels) await channel.basicPublish("", "orders", "after", { persistent: true });
    for (const path of ["/%2F", "/other"]) {
      const texts = textsOf(await takeAll(await connect(entry, path)));
      expect(texts.map((text) => (text === large ? "large" : text))).toEqual(["large", "after"]);
    }
  });

  test("is known to the owner by its own address and certificate", async () => {
    const authority = await newAuthority();
    const { ca } = authority;
    const tls = writePems({ ...(await authority.server()), ca });
    const { owner, entry } = await startPair(await newDatabase(), { tls });
    await owner.api.put("users/billing", { password_hash: "", tags: "" });
    await owner.api.put("permissions/%2F/billing", { configure: "", write: "", read: "" });
    const identity = { ca, ...(await authority.client("CN=billing")), credentials: credentials.external() };
    const connection = await connectAmqplib(`amqps://127.0.0.1:${entry.tlsPort}`, identity);
    const { localPort } = connection.connection.stream;
    expect(await owner.api.get("connections")).toMatchObject([
      { node: `leveret@${owner.advertise}`, user: "billing", ssl: true, peer_port: localPort, port: entry.tlsPort },
    ]);
    await connection.close();
  });

  test("counts toward the connection limit of the node that it came to", async () => {
    const { entry } = await startPair(await newDatabase(), { limits: { connections: 2 } });
    await connect(entry);
    await connect(entry, "/other");
    await expect(connect(entry)).rejects.toThrow();
  });

  test("is refused as by a single broker", async () => {
    const { entry } = await startPair(await newDatabase());
    await expect(connectAmqplib(entry.url.replace(":guest@", ":wrong@"))).rejects.toThrow("ACCESS_REFUSED");
    await expect(connectAmqplib(`${entry.url}/missing`)).rejects.toThrow("ConnectionClose");
  });

  test("gives back what it held when its socket drops", async () => {
    const { owner, entry } = await startPair(await newDatabase());
    await publishConfirmed(owner, "one");
    const connection = await connect(entry);
    await takeAll(connection);
    connection.connection.stream.destroy(new Error("unplugged"));
    const channel = await openChannel(owner);
    await expect.poll(async () => (await channel.checkQueue("orders")).messageCount).toBe(1);
  });

  test("is turned away in the end if nobody can serve its virtual host", async () => {
    const url = await newDatabase();
    const first = await startNode(url);
    await publishConfirmed(first, "one");
    await first.close();
    await sql(url, "DELETE FROM leveret.chunks");
    const logger = { info() {}, warn: vi.fn(), error: vi.fn() };
    const node = await startNode(url, { logger, limits: { handshakeMs: 2000 } });
    const reasonsOf = ({ mock }) => mock.calls.map(([fields]) => fields.reason).join();
    await expect.poll(() => reasonsOf(logger.error)).toContain("leveret.chunks is damaged");
    // On a slow machine, the short deadline may end a handshake before it has named the virtual host.
    while (!reasonsOf(logger.warn).includes("vhost '/' is down")) {
      await expect(connectAmqplib(node.url)).rejects.toThrow();
    }
  });
});

describe("shards", () => {
  test("are shared out evenly as nodes come and go", async () => {
    const url = await newDatabase();
    const shares = async () => {
      const addresses = await holders(url);
      return nodes.map(({ advertise }) => addresses.filter((address) => address === advertise).length);
    };
    const nodes = [await startNode(url, { vhosts: ["b", "c", "d", "e", "f"] })];
    await expect.poll(shares).toEqual([6]);
    nodes.push(...(await Promise.all([startNode(url), startNode(url)])));
    await expect.poll(shares).toEqual([2, 2, 2]);
    await nodes[0].close();
    await expect.poll(shares).toEqual([0, 3, 3]);
  });

  test("are handed over with their messages, and with what was delivered", async () => {
    const { owner, entry } = await startPair(await newDatabase());
    await publishConfirmed(entry, "one", "two");
    const connection = await connect(entry);
    await (await openChannel(connection)).get("orders");
    const closed = once(connection, "close");
    await owner.close();
    expect((await closed)[0].message).toContain("CONNECTION_FORCED");
    const messages = await takeAll(entry);
    expect(textsOf(messages)).toEqual(["one", "two"]);
    expect(messages.map(({ fields }) => fields.redelivered)).toEqual([true, false]);
  });

  test("that cannot be opened are tried less and less often, without growing, until they are mended", async () => {
    const url = await newDatabase();
    const first = await startNode(url);
    await publishConfirmed(first, "one");
    await first.close();
    const [row] = await sql(url, "DELETE FROM leveret.catalog WHERE key = $1 RETURNING *", [RowKey.definition(1)]);
    const logger = { info() {}, warn() {}, error: vi.fn() };
    const node = await startNode(url, { logger });
    const waitsMs = () => logger.error.mock.calls.flatMap(([{ retryMs }]) => retryMs ?? []);
    await expect.poll(() => waitsMs().slice(0, 2)).toEqual([1000, 2000]);
    expect(await sql(url, "TABLE leveret.journal")).toHaveLength(1);

    await sql(url, "INSERT INTO leveret.catalog VALUES ($1, $2, $3)", [row.shard, row.key, row.value]);
    await untilServed(node);
    expect(textsOf(await takeAll(node))).toEqual(["one"]);
  });
});

describe("without the database", () => {
  test("publishers are blocked, keep their connections, and carry on when it is back", async () => {
    const url = await newDatabase();
    const wire = await wireTo(url);
    const { entry } = await startPair(wire.url);
    const connection = await connect(entry);
    await publishConfirmed(connection, "before");
    const channel = await openConfirmChannel(connection);
    const blocked = once(connection, "blocked");
    wire.cut();
    const onConfirm = vi.fn();
    channel.sendToQueue("orders", Buffer.from("during"), { persistent: true }, onConfirm);
    expect((await blocked)[0]).toBe("waiting for the database");
    // Long enough past every lease for each node to have acted on it.
    const recent = "SELECT FROM leveret.nodes WHERE expires_at > now() - interval '500 milliseconds'";
    await expect.poll(() => sql(url, recent)).toEqual([]);
    expect(onConfirm).not.toHaveBeenCalled();

    wire.mend();
    await channel.waitForConfirms();
    await publishConfirmed(connection, "after");
    expect(textsOf(await takeAll(connection))).toEqual(["before", "during", "after"]);
  });

  test("a node that alone is cut off gives up its clients, and passes them to the new owner", async () => {
    const url = await newDatabase();
    const wire = await wireTo(url);
    const cutOff = await startNode(wire.url);
    await publishConfirmed(cutOff, "before");
    const connection = await connect(cutOff);
    const closed = new Promise((resolve) => connection.on("close", resolve));
    wire.cut();
    const other = await startNode(url);
    await closed;
    await publishConfirmed(cutOff, "after");
    expect(await holders(url)).toEqual([other.advertise]);
    expect(textsOf(await takeAll(other))).toEqual(["before", "after"]);
    wire.mend();
  });

  test("a node can still be stopped", async () => {
    const wire = await wireTo(await newDatabase());
    const node = await startNode(wire.url);
    await publishConfirmed(node, "one");
    wire.cut();
    await expect(node.close()).resolves.toBeUndefined();
  });
});

describe("a node that wakes from a freeze", () => {
  /** Its process is stopped. `wake` resolves to whether a transient message sent before that is confirmed. */
  async function frozenNode(url: string) {
    const node = await serveChild("--postgres", url, "--advertise", `127.0.0.1:${await freePort()}`);
    const channel = await openConfirmChannel(node);
    await channel.assertQueue("orders");
    node.child.kill("SIGSTOP");
    await expect.poll(() => sql(url, "SELECT FROM leveret.nodes WHERE expires_at > now()")).toEqual([]);
    const isConfirmed = new Promise((resolve) => {
      channel.sendToQueue("orders", Buffer.from("transient"), {}, (error) => resolve(!error));
    });
    return { wake: () => node.child.kill("SIGCONT") && isConfirmed };
  }

  test("confirms not even a transient message for a shard that another has taken", async () => {
    const url = await newDatabase();
    const { wake } = await frozenNode(url);
    await untilServed(await startNode(url));
    expect(await wake()).toBe(false);
  });

  test("carries on if it still has the shard", async () => {
    const { wake } = await frozenNode(await newDatabase());
    expect(await wake()).toBe(true);
  });
});

describe("a node", () => {
  test("says whether a standby protects the database", async () => {
    const server = await ownServer();
    const logger = { info: vi.fn(), warn: vi.fn(), error() {} };
    const node = await startNode(server.url, { logger });
    expect(logger.warn).toHaveBeenCalledWith({}, expect.stringContaining("no synchronous standby"));
    const standby = await server.addStandby();
    onTestFinished(() => standby.destroy());
    await expect.poll(() => logger.info.mock.calls.flat()).toContain("a synchronous standby protects the database");
    await expect(startNode(standby.url)).rejects.toThrow("needs the primary");
    await node.close();
  });

  test("needs only a schema of its own, over TLS, and overrides its role's synchronous_commit", async () => {
    const [server, authority] = [await ownServer(), await newAuthority()];
    await sql(server.url, "CREATE ROLE mq LOGIN PASSWORD 'p@ss/wörd'; CREATE SCHEMA leveret AUTHORIZATION mq");
    await sql(server.url, "ALTER ROLE mq SET synchronous_commit = off");
    await server.requireTlsOf("mq", await authority.server());
    const url = new URL(server.url);
    Object.assign(url, { username: "mq", password: "p@ss/wörd", search: "sslmode=verify-full" });
    await expect(startNode(url.href)).rejects.toThrow("certificate");
    url.searchParams.set("sslrootcert", writePems({ ca: authority.ca }).ca);
    const node = await startNode(url.href);
    await publishConfirmed(node, "one");

    await server.requireStandby();
    const onConfirm = vi.fn();
    const confirmed = publishConfirmed(node, "two").then(onConfirm);
    await expect
      .poll(() => sql(server.url, "SELECT FROM pg_stat_activity WHERE wait_event = 'SyncRep'"))
      .not.toEqual([]);
    expect(onConfirm).not.toHaveBeenCalled();
    await server.requireNoStandby();
    await confirmed;
    expect(textsOf(await takeAll(node))).toEqual(["one", "two"]);
  });

  test("does not start on a database that it cannot reach, and does not show the password", async () => {
    const url = (await newDatabase()).replace("leveret@", "leveret:hush@").replace("/test_", "/missing_");
    const { message } = await startNode(url).catch((error) => error);
    expect(message).toMatch(/^cannot use the database 127\.0\.0\.1:\d+\/missing_\w+: .*does not exist/);
  });

  test("talks only to those who have the cluster's key", async () => {
    const url = await newDatabase();
    const { advertise } = await startNode(url);
    const askWith = (key: Buffer) => {
      const link = new NodeLink(key, SILENT_LOGGER);
      onTestFinished(() => link.close());
      return link.offer("view", () => {})(advertise, undefined, new AbortController().signal);
    };
    const [{ link_key }] = await sql(url, "TABLE leveret.cluster");
    expect(await askWith(link_key)).toMatchObject({ nodes: [{ address: advertise }] });
    await expect(askWith(randomBytes(32))).rejects.toThrow(/SSL|ECONNRESET/);
  });
});
