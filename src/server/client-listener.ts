import { BlockList, createServer, isIPv6, type Server, type Socket } from "node:net";
import type { Broker } from "../broker/broker.ts";
import { Arena } from "../message/block.ts";
import type { AmqpError } from "../message/errors.ts";
import { AmqpConnection } from "../protocols/amqp/amqp-connection.ts";
import { BlockPool } from "../protocols/transport/block-pool.ts";
import type { ClientConnection, Host } from "../protocols/transport/host.ts";
import { VERSION } from "./version.ts";

/** Finds clients that vanished without a word and asked for no heartbeats. */
const KEEP_ALIVE_MS = 60_000;

const LOOPBACK = new BlockList();
LOOPBACK.addSubnet("127.0.0.0", 8);
LOOPBACK.addAddress("::1", "ipv6");

export function isLoopback(address: string): boolean {
  return LOOPBACK.check(address, isIPv6(address) ? "ipv6" : "ipv4");
}

/** Accepts messaging clients, and keeps track of their connections. */
export class ClientListener implements Host {
  readonly broker: Broker;
  readonly version = VERSION;
  readonly pool = new BlockPool();
  readonly arena = new Arena();
  readonly server: Server;
  alarm: string | undefined;
  readonly #connections = new Set<ClientConnection>();

  constructor(broker: Broker) {
    this.broker = broker;
    const socketOptions = { noDelay: true, keepAlive: true, keepAliveInitialDelay: KEEP_ALIVE_MS };
    this.server = createServer(socketOptions, (socket) => this.#accept(socket));
    this.server.maxConnections = broker.limits.connections;
    this.server.on("drop", () => broker.logger.warn({ limit: broker.limits.connections }, "connection limit reached"));
    this.server.once("listening", () => {
      this.server.on("error", (error) => broker.logger.error({ err: error }, "cannot accept a connection"));
    });
  }

  setAlarm(reason: string | undefined): void {
    this.alarm = reason;
    for (const connection of this.#connections) connection.onAlarm();
  }

  quiesce(): void {
    for (const connection of this.#connections) connection.quiesce();
  }

  closeAll(reason: AmqpError): void {
    for (const connection of this.#connections) connection.close(reason);
  }

  #accept(socket: Socket): void {
    const { remoteAddress = "", remotePort } = socket;
    const peer = { name: `${remoteAddress}:${remotePort}`, isLoopback: isLoopback(remoteAddress) };
    const connection = new AmqpConnection(socket, peer, this);
    this.#connections.add(connection);
    socket.on("close", () => this.#connections.delete(connection));
  }
}
