import { mkdtempSync, rmSync } from "node:fs";
import { request as httpRequest } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { expect, onTestFinished } from "vitest";
import { type BrokerOptions, startBroker } from "../../src/index.ts";

export const basic = (user: string, password = user) => ({ authorization: `Basic ${btoa(`${user}:${password}`)}` });

/** Not `fetch`, which tidies paths and will not send a Host of our choosing. */
function send(port: number, method: string, path: string, body: unknown, headers: object) {
  return new Promise<{ status: number; headers: Record<string, string | string[]>; body }>((resolve, reject) => {
    const request = httpRequest({ host: "127.0.0.1", port, method, path, headers, agent: false }, async (response) => {
      const raw = await text(response);
      const isJson = raw && response.headers["content-type"]?.includes("json");
      resolve({ status: response.statusCode, headers: response.headers, body: isJson ? JSON.parse(raw) : raw });
    });
    request.on("error", reject);
    request.end(body === undefined || typeof body === "string" || Buffer.isBuffer(body) ? body : JSON.stringify(body));
  });
}

/** A client of the API. Paths are under /api unless they begin with a slash. The short methods expect success. */
export function clientOf(port: number, identity: object) {
  const call = (method: string, path: string, body?: unknown, headers = {}) =>
    send(port, method, path.startsWith("/") ? path : `/api/${path}`, body, { ...identity, ...headers });
  const succeeding = (method: string) => async (path: string, body?: unknown) => {
    const response = await call(method, path, body);
    expect(response.status, `${method} ${path}: ${JSON.stringify(response.body)}`).toBeLessThan(300);
    return response.body;
  };
  const api = {
    call,
    status: async (method: string, path: string, body?: unknown) => (await call(method, path, body)).status,
    get: succeeding("GET"),
    put: succeeding("PUT"),
    post: succeeding("POST"),
    patch: succeeding("PATCH"),
    delete: succeeding("DELETE"),
    declare: (queue: string, args = {}) => api.put(`queues/%2F/${queue}`, { durable: true, arguments: args }),
    publish: (queue: string, payload: string, properties = {}) =>
      api.post("exchanges/%2F/amq.default/publish", { routing_key: queue, payload, properties }),
    /** The bodies that browsing shows. */
    bodies: async (queue: string, query = "") =>
      (await api.get(`queues/%2F/${queue}/messages?${query}`)).items.map(({ payload }) => payload),
    ready: async (queue: string) => (await api.get(`queues/%2F/${queue}`)).messages_ready,
  };
  return api;
}

/** A broker for the running test, in memory unless `dataDir` is given, with a client logged in as guest. */
export async function managedBroker(options: BrokerOptions = {}) {
  const broker = await startBroker({ inMemory: !options.dataDir, httpPort: 0, ...options });
  onTestFinished(() => broker.close());
  const as = (identity: object) => clientOf(broker.httpPort, identity);
  const api = as(basic("guest"));
  /** Makes a user whose password is its name, and returns its client. */
  const user = async (name: string, tags: string, permissions?: object) => {
    await api.put(`users/${name}`, { password: name, tags });
    if (permissions) await api.put(`permissions/%2F/${name}`, { configure: "", write: "", read: "", ...permissions });
    return as(basic(name));
  };
  return { broker, api, as, user };
}

export function dataFolder(): string {
  const folder = mkdtempSync(join(tmpdir(), "leveret-http-"));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}
