import { once } from "node:events";
import { type AddressInfo, createServer, connect as dial, type Socket } from "node:net";
import { expect, onTestFinished } from "vitest";
import { type ConnectOptions, connect } from "../../src/client/index.ts";
import { startBroker } from "../../src/index.ts";
import { eventually } from "../support/durable.ts";

export async function embedded(options = {}) {
  const broker = await startBroker({ inMemory: !options.dataDir, ...options });
  onTestFinished(() => broker.close());
  return { ...broker, wsUrl: `ws://guest:guest@127.0.0.1:${broker.httpPort}` };
}

/** A connection with one channel, closed when the test ends. `errors` gathers what it reports. */
export async function open(url, options: ConnectOptions = {}) {
  const connection = await connect(url, { connectTimeoutMs: 30_000, closeTimeoutMs: 30_000, ...options });
  const errors: Error[] = [];
  connection.on("error", (error) => errors.push(error));
  onTestFinished(() => connection.close());
  const next = (event) => new Promise((resolve) => connection.on(event, resolve));
  return { connection, channel: await connection.createChannel(), errors, next };
}

/** A broker, a channel on it, and the queue "q". */
export async function withQueue(queueOptions = {}, brokerOptions = {}) {
  const broker = await embedded(brokerOptions);
  const client = await open(broker.url);
  await client.channel.queueDeclare("q", queueOptions);
  return { broker, ...client };
}

export const send = (channel, bodies, options?, queue = "q") =>
  Promise.all(bodies.map((body) => channel.basicPublish("", queue, body, options)));

export const countOf = async (channel, queue = "q") =>
  (await channel.queueDeclare(queue, { passive: true })).messageCount;

/** Bodies as text, with "*" after those marked as redelivered. */
export const labels = (messages) => messages.map((message) => `${message.text()}${message.redelivered ? "*" : ""}`);

export async function drain(channel, queue = "q") {
  const messages = [];
  for (;;) {
    const message = await channel.basicGet(queue, { autoAck: true });
    if (!message) return labels(messages);
    messages.push(message);
  }
}

export async function collect(channel, options = {}, queue = "q") {
  const waiting = [];
  const consumer = await channel.basicConsume(queue, (message) => waiting.push(message), options);
  const take = async (count) => {
    await eventually(() => expect(waiting.length).toBeGreaterThanOrEqual(count));
    return waiting.splice(0, count);
  };
  return { consumer, waiting, take };
}

export function gate() {
  let release: (value?: unknown) => void;
  const opened = new Promise((resolve) => {
    release = resolve;
  });
  return { opened, release };
}

/** A port that refuses connections. It is one end of a connection, so no other test's listener can be given it. */
export async function refusingPort(): Promise<number> {
  const server = createServer((accepted) => accepted.on("error", () => {}).resume());
  await once(server.listen(0, "127.0.0.1"), "listening");
  const socket = dial({ host: "127.0.0.1", port: (server.address() as AddressInfo).port });
  onTestFinished(() => {
    socket.destroy();
    server.close();
  });
  await once(socket, "connect");
  return socket.localPort;
}

/** A relay in front of a broker, which can lose bytes in either direction, cut its connections and turn new ones away. */
export async function relayTo(target: { port: number }) {
  const sockets = new Set<Socket>();
  const relay = {
    url: "",
    target,
    isDown: false,
    losesRequests: false,
    losesReplies: false,
    /** What clients have sent. */
    reads: [] as Buffer[],
    cut() {
      relay.losesRequests = false;
      relay.losesReplies = false;
      for (const socket of sockets) socket.destroy();
    },
  };
  const server = createServer({ noDelay: true }, (client) => {
    if (relay.isDown) return void client.destroy();
    const broker = dial({ host: "127.0.0.1", port: relay.target.port, noDelay: true });
    client.on("data", (bytes) => relay.reads.push(bytes) && (relay.losesRequests || broker.write(bytes)));
    broker.on("data", (bytes) => relay.losesReplies || client.write(bytes));
    for (const [one, other] of [
      [client, broker],
      [broker, client],
    ]) {
      sockets.add(one);
      one.on("error", () => {}).on("close", () => sockets.delete(one) && other.end());
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    server.close();
    relay.cut();
  });
  relay.url = `leveret://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return relay;
}
