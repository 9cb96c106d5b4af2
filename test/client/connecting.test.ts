import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { AccessRefusedError, ConnectError, connect } from "../../src/client/index.ts";
import { ALL, passwordOf, site } from "../access/support.ts";
import { MIB, smallDisk } from "../faults/small-disk.ts";
import { spawnNode } from "../support/child-broker.ts";
import { eventually } from "../support/durable.ts";
import { newAuthority, writePems } from "../tls/certificates.ts";
import { collect, countOf, drain, embedded, labels, open, refusingPort, send, withQueue } from "./support.ts";

test("credentials and the virtual host come from the URL", async () => {
  const broker = await embedded({ defaultUser: "a@b", defaultPassword: "p/ä:%", defaultVhost: "x/y" });
  await open(broker.url.replace("amqp", "leveret"));
  await expect(connect(broker.url, { password: "wrong" })).rejects.toThrow(AccessRefusedError);
  await expect(connect(`${broker.url}z`)).rejects.toThrow("vhost x/yz not found");
});

test("a wrong address is explained, without its password", async () => {
  const broker = await embedded({ httpPort: 0 });
  const goneUrl = `amqp://guest:secret@127.0.0.1:${await refusingPort()}`;
  const error = await connect(goneUrl).catch((reason) => reason);
  expect(error).toBeInstanceOf(ConnectError);
  expect(error.message).toMatch(/^cannot connect to 127.0.0.1:\d+ \(connect ECONNREFUSED [\d.:]+\)$/);
  await expect(connect(`leveret://127.0.0.1:${broker.httpPort}`)).rejects.toThrow("the right port");
  await expect(connect(`ws://127.0.0.1:${broker.port}`)).rejects.toThrow(ConnectError);
  await expect(connect("127.0.0.1:5672")).rejects.toThrow("must look like leveret://");
  await open([goneUrl, broker.url]);
});

test("TLS checks the broker's certificate, over WebSocket too, and a client's certificate logs it in", async () => {
  const authority = await newAuthority();
  const { ca } = authority;
  const broker = await embedded({ tls: { ...writePems({ ...(await authority.server()), ca }), httpPort: 0 } });
  const secure = `leverets://127.0.0.1:${broker.tlsPort}`;
  const body = "x".repeat(1_000_000);
  for (const url of [secure, `wss://127.0.0.1:${broker.httpsPort}`]) {
    await expect(connect(url)).rejects.toThrow("certificate");
    const { channel } = await open(url, { tls: { ca } });
    await channel.queueDeclare("q");
    await send(channel, ["1", body]);
    expect(await drain(channel)).toEqual(["1", body]);
  }
  await open(secure, { tls: { ca, ...(await authority.client("CN=guest")) } });
  const stranger = connect(secure, { tls: { ca, ...(await authority.client("CN=nobody")) } });
  await expect(stranger).rejects.toThrow(AccessRefusedError);
});

test("permissions apply, and a deleted user's connection ends", async () => {
  const api = await site();
  await api.addUser("billing", { ...ALL, write: "^$" });
  const login = { username: "billing", password: passwordOf("billing") };
  const { connection, channel } = await open(api.broker.url, login);
  await channel.queueDeclare("q");
  await expect(send(channel, ["1"])).rejects.toThrow(AccessRefusedError);
  const { consumer } = await collect(channel);
  await api.grant("billing", { ...ALL, read: "^$" });
  expect(await consumer.closed).toBeInstanceOf(AccessRefusedError);
  await send(channel, ["1"]);
  await api.delete("users/billing");
  expect(await connection.closed).toBeInstanceOf(AccessRefusedError);
});

test("operators see the connection and its traffic", async () => {
  const api = await site();
  const { channel } = await open(api.broker.url, { name: "billing" });
  await channel.queueDeclare("q");
  await send(channel, ["1", "2"]);
  await collect(channel, { prefetch: 1 });
  expect(await api.get("connections")).toMatchObject([
    { protocol: "Leveret", user: "guest", channels: 1, client_properties: { connection_name: "billing" } },
  ]);
  await eventually(async () => {
    const queue = { messages_ready: 1, messages_unacknowledged: 1, message_stats: { publish: 2, deliver: 1 } };
    expect(await api.get("queues/%2F/q")).toMatchObject(queue);
  });
});

test("an alarm holds publishes, while another channel goes on consuming", async () => {
  const disk = await smallDisk(400 * MIB);
  const { connection, channel, next } = await withQueue({}, { dataDir: disk.dataDir });
  await send(channel, ["1", "2"]);
  disk.otherBytes = 380 * MIB;
  expect(await next("blocked")).toBe("low on disk");
  const held = send(channel, Array(12).fill(Buffer.alloc(MIB)));
  const other = await connection.createChannel();
  const { take, consumer } = await collect(other, { prefetch: 1 });
  other.basicAck((await take(1))[0]);
  expect([labels(await take(1)), await countOf(other)]).toEqual([["2"], 0]);
  await consumer.cancel();
  disk.otherBytes = 0;
  await Promise.all([next("unblocked"), held]);
  expect(await countOf(other)).toBe(12);
});

test.for([
  ["module", 'import { connect } from "leveret/client";'],
  ["commonjs", 'const { connect } = require("leveret/client");'],
  ["commonjs", 'const { connect } = require("./dist/client/node.cjs");'],
])("a %s program ends by itself once it has closed (%#)", async ([type, load]) => {
  const { broker, channel } = await withQueue();
  const program = `${load}
    connect(process.argv[1]).then(async (connection) => {
      await (await connection.createChannel()).basicPublish("", "q", "hello");
      await connection.close();
    });`;
  const { code, stderr } = await spawnNode(`--input-type=${type}`, "--eval", program, broker.url).ended;
  expect([code, stderr, await drain(channel)]).toEqual([0, "", ["hello"]]);
});

test("importing it loads nothing of the server", () => {
  const bundle = readFileSync(new URL("../../dist/client/node.js", import.meta.url), "utf8");
  const imported = new Set(Array.from(bundle.matchAll(/^import .* from "(.*)";$/gm), ([, name]) => name));
  expect([...imported].sort()).toEqual(["node:net", "protobufjs/minimal.js"]);
  expect(bundle).not.toMatch(/^\/\/ src\/(broker|storage|server)\//m);
});
