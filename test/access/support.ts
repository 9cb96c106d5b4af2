import { connect as connectAmqplib } from "amqplib";
import { expect, onTestFinished } from "vitest";
import { startBroker } from "../../src/index.ts";

export const ALL = { configure: ".*", write: ".*", read: ".*" };
export const NONE = { configure: "", write: "", read: "" };

/** Quick to check, unlike the default. */
const SHA256 = "rabbit_password_hashing_sha256";

export const passwordOf = (user) => (user === "guest" ? "guest" : `secret of ${user}`);

/** A broker with its HTTP API, and short ways to act on it as any user. It is closed when the test ends. */
export async function site(options = {}) {
  const broker = await startBroker({ inMemory: !options.dataDir, httpPort: 0, ...options });
  onTestFinished(() => broker.close());

  async function request(method, path, body?, user = "guest", password = passwordOf(user)) {
    const isRaw = body instanceof Uint8Array || body instanceof FormData;
    const response = await fetch(`http://127.0.0.1:${broker.httpPort}/api/${path}`, {
      method,
      headers: { authorization: `Basic ${Buffer.from(`${user}:${password}`).toString("base64")}` },
      body: isRaw ? body : JSON.stringify(body),
    });
    const text = await response.text();
    return { status: response.status, headers: response.headers, body: text ? JSON.parse(text) : undefined };
  }

  async function succeed(method, path, body?, user?) {
    const answer = await request(method, path, body, user);
    expect(answer.status, JSON.stringify(answer.body)).toBeLessThan(300);
    return answer.body;
  }

  async function connect(username = "guest", vhost = "/", password = passwordOf(username)) {
    const target = { hostname: "127.0.0.1", port: broker.port, username, password, vhost: encodeURIComponent(vhost) };
    const connection = await connectAmqplib(target, { noDelay: true });
    connection.on("error", () => {});
    onTestFinished(() => connection.close().catch(() => {}));
    return connection;
  }

  const grant = (user, permission, vhost = "/") =>
    succeed("PUT", `permissions/${encodeURIComponent(vhost)}/${user}`, { ...NONE, ...permission });

  return {
    broker,
    request,
    connect,
    grant,
    get: (path, user?) => succeed("GET", path, undefined, user),
    put: (path, body = {}) => succeed("PUT", path, body),
    delete: (path) => succeed("DELETE", path),
    async addUser(user, permission?, tags = "") {
      await succeed("PUT", `users/${user}`, { password: passwordOf(user), hashing_algorithm: SHA256, tags });
      if (permission) await grant(user, permission);
    },
    channel: async (user?, vhost?) => (await (await connect(user, vhost)).createConfirmChannel()).on("error", () => {}),
    logsIn: (user, password, vhost = "/") =>
      connect(user, vhost, password).then(
        () => true,
        (error) => (error.message.includes("ACCESS_REFUSED") ? false : Promise.reject(error)),
      ),
  };
}

/** "ok", or the text with which the broker closed the channel. */
export async function outcomeOf(channel, act) {
  let refusal: string | undefined;
  channel.on("error", (error) => {
    refusal = /with message "(.*)"$/.exec(error.message)?.[1];
  });
  try {
    await act(channel);
    await channel.waitForConfirms();
    return "ok";
  } catch (error) {
    if (refusal === undefined) throw error;
    return refusal;
  }
}

/** Resolves to the message of the error with which a channel or a connection closes. */
export function closingOf(emitter) {
  return new Promise((resolve) => {
    emitter.once("error", (error) => resolve(error.message));
    emitter.once("close", (error) => resolve(error?.message));
  });
}
