import { once } from "node:events";
import { connect, createServer } from "node:net";
import { PassThrough } from "node:stream";
import { connect as connectTls, createServer as createTlsServer } from "node:tls";
import { expect, onTestFinished, test, vi } from "vitest";
import { bulkRead } from "../../src/protocols/transport/bulk-read.ts";
import { newAuthority } from "../tls/authority.ts";

const MAX_BYTES = 100_000;
const posixTest = test.skipIf(process.platform === "win32");

async function pair(server = createServer({ pauseOnConnect: true }), dial = connect, event = "connection") {
  await once(server.listen(0, "127.0.0.1"), "listening");
  const client = dial({ host: "127.0.0.1", port: server.address().port, rejectUnauthorized: false });
  const [socket] = await once(server, event);
  onTestFinished(() => {
    for (const end of [client, socket]) end.destroy();
    server.close();
  });
  const send = (text) => new Promise((resolve) => client.write(text, resolve));
  return { client, socket, send };
}

posixTest("takes what has arrived, in a buffer of its size, and leaves the rest to Node", async () => {
  const { client, socket, send } = await pair();
  expect(bulkRead(socket, MAX_BYTES)).toBeUndefined();
  await send("first");
  const bytes = await vi.waitUntil(() => bulkRead(socket, MAX_BYTES));
  expect(bytes.toString()).toBe("first");
  expect(bytes.buffer.byteLength).toBeLessThan(MAX_BYTES);
  client.end("second");
  expect((await socket.toArray()).join("")).toBe("second");
});

test("does not overtake what Node has read already", async () => {
  const { socket, send } = await pair();
  socket.unshift(Buffer.from("earlier"));
  await send("later");
  expect(bulkRead(socket, MAX_BYTES)).toBeUndefined();
});

posixTest("a reset closes the socket", async () => {
  const { client, socket } = await pair();
  const failed = once(socket, "error");
  client.resetAndDestroy();
  await vi.waitUntil(() => bulkRead(socket, MAX_BYTES) ?? socket.destroyed);
  expect(await failed).toMatchObject([{ code: "ECONNRESET" }]);
});

test("leaves TLS and other streams alone", async () => {
  const server = createTlsServer(await (await newAuthority()).server());
  const { client, socket } = await pair(server, connectTls, "secureConnection");
  socket.write("ready");
  await once(client, "data");
  client.write("secret");
  expect(bulkRead(socket, MAX_BYTES)).toBeUndefined();
  client.end();
  expect((await socket.toArray()).join("")).toBe("secret");
  expect(bulkRead(new PassThrough(), MAX_BYTES)).toBeUndefined();
});
