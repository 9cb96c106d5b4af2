import { once } from "node:events";
import { connect } from "node:net";
import { Worker } from "node:worker_threads";
import { HttpClient } from "../load/http-client.ts";
import { repeat } from "../load/measures.ts";
import type { Measurement, Row, Target } from "../row.ts";

const ECHO_SERVER = `
  const server = require("node:net").createServer({ noDelay: true }, (socket) => socket.pipe(socket));
  server.listen(0, "127.0.0.1", () => require("node:worker_threads").parentPort.postMessage(server.address().port));`;

async function echoes(_target: Target, seconds: number): Promise<Measurement> {
  const server = new Worker(ECHO_SERVER, { eval: true });
  const [port] = await once(server, "message");
  const socket = connect({ port, host: "127.0.0.1", noDelay: true });
  const step = (): Promise<number> => new Promise((resolve) => socket.once("data", () => resolve(1)).write("."));
  const measurement = await repeat([step], seconds);
  socket.destroy();
  await server.terminate();
  return measurement;
}

async function healthChecks(target: Target, seconds: number): Promise<Measurement> {
  const api = new HttpClient(target);
  return repeat([() => api.text("/health").then(() => 1)], seconds).finally(() => api.close());
}

/** Round trips in which the server does nothing: the most that any broker could reach with one request at a time. */
export const FLOOR_ROWS: Row[] = [
  { name: "floor/tcp-echo", unit: "requests", leveretOnly: true, measure: echoes },
  { name: "floor/http", unit: "requests", leveretOnly: true, measure: healthChecks },
];
