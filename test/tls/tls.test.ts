import { createPrivateKey } from "node:crypto";
import { once } from "node:events";
import { get } from "node:https";
import { connect as connectTcp } from "node:net";
import { dirname } from "node:path";
import { connect as connectTls } from "node:tls";
import { connect, credentials } from "amqplib";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { type BrokerOptions, startBroker } from "../../src/index.ts";
import { serveChild } from "../support/child-broker.ts";
import { newAuthority, writePems } from "./certificates.ts";

const authority = await newAuthority();
const stranger = await newAuthority("Another authority");
const server = await authority.server();
const { ca } = authority;

async function tlsBroker(tls: BrokerOptions["tls"] = {}, options: BrokerOptions = {}) {
  const files = writePems({ ...server, ca });
  const broker = await startBroker({ inMemory: true, tls: { ...files, httpPort: 0, ...tls }, ...options });
  onTestFinished(() => broker.close());
  return { ...broker, folder: dirname(files.cert) };
}

async function logIn(url, options = {}) {
  const connection = await connect(url, { ca, ...options });
  connection.on("error", () => {});
  onTestFinished(() => connection.close().catch(() => {}));
  return connection;
}

function healthStatus(port, options = {}) {
  return new Promise((resolve, reject) => {
    const request = { host: "127.0.0.1", port, path: "/health", ca, agent: false, ...options };
    get(request, (response) => resolve(response.resume().statusCode)).on("error", reject);
  });
}

async function presentedName(port) {
  const socket = connectTls({ host: "127.0.0.1", port, ca });
  await once(socket, "secureConnect");
  const name = socket.getPeerCertificate().subject.CN;
  socket.destroy();
  return name;
}

test("a large message published over TLS is consumed unchanged, with TLS and without", async () => {
  const broker = await tlsBroker();
  const body = Buffer.from(Uint32Array.from({ length: 300_000 }, (_, index) => index).buffer);
  const secure = await (await logIn(broker.tlsUrl)).createConfirmChannel();
  await secure.assertQueue("q");
  secure.sendToQueue("q", body);
  secure.sendToQueue("q", body);
  await secure.waitForConfirms();
  for (const channel of [secure, await (await logIn(broker.url)).createChannel()]) {
    expect((await channel.get("q")).content.equals(body)).toBe(true);
  }
  expect(await healthStatus(broker.httpsPort)).toBe(200);
});

test("tls.only opens no plain port", async () => {
  const broker = await tlsBroker({ only: true }, { httpPort: 0 });
  expect(broker).toMatchObject({ url: broker.tlsUrl, port: broker.tlsPort, httpPort: undefined });
  await logIn(broker.url);
});

test("plain AMQP on the TLS port is dropped and logged", async () => {
  const logger = { info() {}, warn: vi.fn(), error() {} };
  const broker = await tlsBroker({}, { logger });
  await expect(connect(`amqp://127.0.0.1:${broker.tlsPort}`)).rejects.toThrow();
  await vi.waitFor(() => expect(logger.warn).toHaveBeenCalledWith(expect.anything(), "TLS handshake failed"));
  await logIn(broker.tlsUrl);
});

test("a handshake that stalls is dropped at the limit", async () => {
  const broker = await tlsBroker({}, { limits: { handshakeMs: 50 } });
  await once(connectTcp(broker.tlsPort, "127.0.0.1").resume(), "close");
});

test("closing the broker ends handshakes that are under way", async () => {
  const broker = await tlsBroker({}, { limits: { handshakeMs: "1h" } });
  const sockets = [broker.tlsPort, broker.httpsPort].map((port) => connectTcp(port, "127.0.0.1").resume());
  const closed = sockets.map((socket) => new Promise((resolve) => socket.on("error", () => {}).on("close", resolve)));
  await Promise.all([logIn(broker.tlsUrl), healthStatus(broker.httpsPort)]);
  await broker.close();
  await Promise.all(closed);
});

describe("client certificates", async () => {
  const trusted = await authority.client("O=Shop, CN=zoë");
  const untrusted = {
    "no certificate": {},
    "another authority's": await stranger.client("O=Shop, CN=zoë"),
    "an expired one": await authority.client("O=Shop, CN=zoë", -1),
  };
  const external = { credentials: credentials.external() };

  test.each([
    ["common-name", "zoë"],
    ["distinguished-name", "CN=zoë,O=Shop"],
  ] as const)("EXTERNAL logs in as the %s", async (loginFrom, defaultUser) => {
    const broker = await tlsBroker({ loginFrom }, { defaultUser, defaultPassword: "unused" });
    const url = `amqps://127.0.0.1:${broker.tlsPort}`;
    await logIn(url, { ...trusted, ...external });
    await expect(logIn(url, { ...(await authority.client("CN=nobody")), ...external })).rejects.toThrow(
      /ACCESS.REFUSED/,
    );
  });

  test.each(Object.entries(untrusted))("with %s, only a password logs in", async (_, pems) => {
    const broker = await tlsBroker({}, { defaultUser: "zoë", defaultPassword: "secret" });
    const target = { protocol: "amqps", hostname: "127.0.0.1", port: broker.tlsPort };
    await expect(logIn(target, { ...pems, ...external })).rejects.toThrow();
    await logIn({ ...target, username: "zoë", password: "secret" }, pems);
  });

  test.each(Object.entries(untrusted))("where one is required, %s is refused on both ports", async (_, pems) => {
    const broker = await tlsBroker({ requireClientCert: true });
    await expect(logIn(broker.tlsUrl, pems)).rejects.toThrow();
    await expect(healthStatus(broker.httpsPort, pems)).rejects.toThrow();
    await logIn(broker.tlsUrl, trusted);
    expect(await healthStatus(broker.httpsPort, trusted)).toBe(200);
  });
});

describe("reloading", () => {
  test("new connections get the new certificate, and open ones go on", async () => {
    const broker = await tlsBroker();
    const earlier = await logIn(broker.tlsUrl);
    writePems(await authority.server("renewed"), broker.folder);
    await broker.reloadCertificates();
    expect([await presentedName(broker.tlsPort), await presentedName(broker.httpsPort)]).toEqual([
      "renewed",
      "renewed",
    ]);
    await earlier.createChannel();
  });

  test("half a renewal changes nothing", async () => {
    const broker = await tlsBroker();
    writePems({ cert: (await authority.server("renewed")).cert }, broker.folder);
    await expect(broker.reloadCertificates()).rejects.toThrow("the key does not belong to the certificate");
    expect(await presentedName(broker.tlsPort)).toBe("broker");
  });

  test.skipIf(process.platform === "win32")("the command reloads on SIGHUP, and outlives a bad file", async () => {
    const { cert, key } = writePems(server);
    const running = await serveChild(
      "--in-memory",
      "--tls-cert",
      cert,
      "--tls-key",
      key,
      "--tls-port=0",
      "--tls-http-port=0",
    );
    const port = Number(/amqps:\S+:(\d+)/.exec(running.output.stdout)[1]);
    for (const [pems, logged, name] of [
      [{ cert: "not yet" }, "kept the earlier TLS certificates", "broker"],
      [await authority.server("renewed"), "reloaded the TLS certificates", "renewed"],
    ]) {
      writePems(pems, dirname(cert));
      running.child.kill("SIGHUP");
      await vi.waitFor(() => expect(running.output.stderr).toContain(logged), 30_000);
      expect(await presentedName(port)).toBe(name);
    }
  });
});

describe("files", async () => {
  const encryption = { type: "pkcs8", format: "pem", cipher: "aes-256-cbc", passphrase: "sesame" } as const;
  const encryptedKey = createPrivateKey(server.key).export(encryption) as string;

  test.each([
    ["a certificate that is not PEM", { cert: "hello" }, /TLS certificate \S+cert\.pem: it is not/],
    ["a key that is not PEM", { key: server.cert }, /TLS key \S+key\.pem: it is not/],
    ["an empty key", { key: "" }, /TLS key \S+key\.pem/],
    ["an authority that is not PEM", { ca: "hello" }, /TLS authority certificate \S+ca\.pem: it is not/],
    ["another certificate's key", { key: (await authority.server()).key }, /does not belong to the certificate/],
    ["an encrypted key without its passphrase", { key: encryptedKey }, /passphrase/],
  ])("%s stops the start, by name", async (_, pems, message) => {
    await expect(tlsBroker(writePems(pems))).rejects.toThrow(message);
  });

  test("an encrypted key works with its passphrase", async () => {
    await logIn((await tlsBroker({ ...writePems({ key: encryptedKey }), passphrase: "sesame" })).tlsUrl);
  });

  test("files saved on Windows work", async () => {
    const saved = Object.entries({ ...server, ca }).map(([name, pem]) => [
      name,
      `\uFEFF${pem.replaceAll("\n", "\r\n")}`,
    ]);
    const broker = await tlsBroker({ ...writePems(Object.fromEntries(saved)), requireClientCert: true });
    await logIn(broker.tlsUrl, await authority.client("CN=any"));
  });
});
