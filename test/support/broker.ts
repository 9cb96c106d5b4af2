import { randomBytes } from "node:crypto";
import { type ChannelModel, connect as connectAmqplib } from "amqplib";
import { afterAll, beforeAll, onTestFinished, test, vi } from "vitest";
import { type Handshake, RawClient } from "./raw-client.ts";

/** The URL of another broker to run the tests against, which shows that they expect what RabbitMQ does. */
export const PEER_URL = process.env.LEVERET_TEST_PEER || undefined;

// RabbitMQ waits three seconds before it answers a failed handshake.
if (PEER_URL) vi.setConfig({ testTimeout: 15_000 });

/** `test`, for cases that need Leveret's own options or behaviour. They are skipped on a peer. */
export const leveretTest = test.skipIf(PEER_URL);

export interface BrokerOptions {
  vhosts?: string[];
  dataDir?: string;
  clock?: "manual";
  limits?: { handshakeMs?: number; messageBytes?: number };
}

export interface TestBroker {
  readonly url: string;
  readonly port: number;
  /** Moves a manual clock forward. */
  advance(ms: number): Promise<void>;
  close(): Promise<void>;
}

async function launch(options: BrokerOptions): Promise<TestBroker> {
  if (PEER_URL) {
    if (Object.keys(options).length > 0) throw new Error("a peer takes no options: use leveretTest");
    const advance = () => Promise.reject(new Error("a peer has no manual clock: use leveretTest"));
    return { url: PEER_URL, port: Number(new URL(PEER_URL).port || 5672), advance, close: async () => {} };
  }
  const { startBroker } = await import("../../src/index.ts");
  return startBroker(options.dataDir ? options : { inMemory: true, ...options });
}

/** A broker for the running test alone, in memory unless `dataDir` is given. It is closed when the test ends. */
export async function ownBroker(options: BrokerOptions = {}): Promise<TestBroker> {
  const broker = await launch(options);
  onTestFinished(() => broker.close());
  return broker;
}

/** A broker for all the tests of a file. Call it at the top level. With options, use it in `leveretTest` only. */
export function sharedBroker(options: BrokerOptions = {}): TestBroker {
  let broker: TestBroker;
  beforeAll(async () => {
    broker = await launch(PEER_URL ? {} : options);
  });
  afterAll(() => broker?.close());
  return {
    get url() {
      return broker.url;
    },
    get port() {
      return broker.port;
    },
    advance: (ms) => broker.advance(ms),
    close: () => broker.close(),
  };
}

type Target = Pick<TestBroker, "url">;

/** An amqplib connection that is closed when the test ends. `path` may add a vhost and a query to the URL. */
export async function connect(broker: Target, path = ""): Promise<ChannelModel> {
  const connection = await connectAmqplib(broker.url + path, { noDelay: true });
  connection.on("error", () => {}); // Tests provoke errors, and see them as rejected calls.
  onTestFinished(() => connection.close().catch(() => {}));
  return connection;
}

/** A channel on the given connection, or on a new one to the given broker. */
export async function openChannel(on: Target | ChannelModel) {
  const connection = "url" in on ? await connect(on) : on;
  return (await connection.createChannel()).on("error", () => {});
}

/** Like `openChannel`, in confirm mode. */
export async function openConfirmChannel(on: Target | ChannelModel) {
  const connection = "url" in on ? await connect(on) : on;
  return (await connection.createConfirmChannel()).on("error", () => {});
}

/** A socket on which nothing has been sent yet. It is destroyed when the test ends. */
export function dialRaw(broker: Target): RawClient {
  const client = new RawClient(broker.url);
  onTestFinished(() => void client.socket.destroy());
  return client;
}

/** A raw client that is logged in, with channel 1 open. */
export function openRaw(broker: Target, handshake?: Handshake): Promise<RawClient> {
  return dialRaw(broker).open(handshake);
}

/** A queue or exchange name that no other test uses. On a peer, whatever bears it is deleted when the test ends. */
export function uniqueName(prefix = "test"): string {
  const name = `${prefix}-${randomBytes(6).toString("hex")}`;
  if (PEER_URL) onTestFinished(() => deleteNamed(PEER_URL, name));
  return name;
}

/** Deletes the exchange and the queue of that name, if there are any. */
export async function deleteNamed(url: string, name: string): Promise<void> {
  const connection = await connectAmqplib(url, { noDelay: true });
  const channel = (await connection.createChannel()).on("error", () => {});
  await channel.deleteExchange(name);
  await channel.deleteQueue(name).catch(() => {}); // An exclusive queue is locked, and goes with its connection.
  await connection.close();
}
