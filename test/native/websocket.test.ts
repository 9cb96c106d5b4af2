import { once } from "node:events";
import { request } from "node:http";
import { text } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { WebSocket } from "ws";
import { pb } from "../../src/protocols/native/wire/frames.ts";
import { embedded } from "../client/support.ts";
import { login, PREAMBLE } from "./raw.ts";

function dial({ httpPort }, headers = {}) {
  const socket = new WebSocket(`ws://127.0.0.1:${httpPort}/ws`, "leveret", { headers });
  onTestFinished(() => socket.terminate());
  return socket.on("error", () => {});
}

async function logIn(socket) {
  await once(socket, "open");
  socket.send(Buffer.concat([PREAMBLE, login()]));
  await once(socket, "message");
}

test.for([
  [{}, "welcome"],
  [{ origin: "https://app.example" }, "welcome"],
  [{ origin: "https://other.example" }, "Unexpected server response: 403"],
  [{ origin: "null" }, "Unexpected server response: 403"],
  [{ host: "other.example", origin: "http://other.example" }, "Unexpected server response: 403"],
  [{ "x-forwarded-for": "192.0.2.1" }, "ACCESS_REFUSED"],
])("guest with the headers %j gets: %s", async ([headers, expected]) => {
  const socket = dial(await embedded({ httpPort: 0, allowedOrigins: ["https://app.example"] }), headers);
  socket.on("open", () => socket.send(Buffer.concat([PREAMBLE, login()])));
  const outcome = await once(socket, "message").then(
    ([bytes]) => pb.Response.decode(bytes.subarray(8)).error?.text ?? "welcome",
    (error) => error.message,
  );
  expect(outcome).toContain(expected);
});

test("a WebSocket message past the limit closes the connection", async () => {
  const socket = dial(await embedded({ httpPort: 0, limits: { messageBytes: 1000 } }));
  await logIn(socket);
  socket.send(Buffer.alloc(2 ** 21));
  const received = [];
  socket.on("message", (bytes) => received.push(bytes));
  await new Promise((resolve) => socket.on("close", resolve));
  expect(received).toEqual([]);
});

test.for([
  ["a stranger is not read to its end", [], "closed"],
  ["a client that has sent its login is read on", [Buffer.concat([PREAMBLE, login()])], "read"],
])("a large WebSocket message from %s", async ([, first, expected]) => {
  const socket = dial(await embedded({ httpPort: 0, limits: { handshakeMs: 1000 } }));
  await once(socket, "open");
  for (const message of first) socket.send(message);
  socket.send(Buffer.alloc(2 ** 20), { fin: false });
  socket.ping();
  const outcome = new Promise((resolve) =>
    socket.on("pong", () => resolve("read")).on("close", () => resolve("closed")),
  );
  expect(await outcome).toBe(expected);
});

test("pongs do not pile up: of a burst of pings, the first and the last are answered", async () => {
  const socket = dial(await embedded({ httpPort: 0 }));
  const upgraded = once(socket, "upgrade");
  await logIn(socket);
  const [{ socket: tcp }] = await upgraded;
  const pongs = [];
  socket.on("pong", (data) => pongs.push(String(data)));
  tcp.cork();
  for (let n = 1; n <= 50; n++) socket.ping(String(n));
  tcp.uncork();
  await expect.poll(() => pongs).toEqual(["1", "50"]);
});

test("stopping the broker closes its WebSockets", async () => {
  const broker = await embedded({ httpPort: 0 });
  const socket = dial(broker);
  await once(socket, "open");
  await Promise.all([once(socket, "close"), broker.close()]);
  expect(socket.readyState).toBe(WebSocket.CLOSED);
});

test("a request that offers another upgrade is served by the API", async () => {
  const { httpPort: port } = await embedded({ httpPort: 0 });
  const headers = { connection: "Upgrade", upgrade: "h2c", "content-type": "application/json" };
  const options = { host: "127.0.0.1", port, auth: "guest:guest", method: "PUT", path: "/api/queues/%2F/q", headers };
  const [response] = await once(request(options).end('{"durable":true}'), "response");
  expect([response.statusCode, await text(response)]).toEqual([201, ""]);
});
