import type { Duplex } from "node:stream";
import type { Broker } from "../broker/broker.ts";
import { Arena } from "../message/block.ts";
import type { AmqpError } from "../message/errors.ts";
import { ProtocolSwitch } from "../protocols/protocol-switch.ts";
import { BlockPool } from "../protocols/transport/block-pool.ts";
import type { ClientConnection, Host, Peer } from "../protocols/transport/host.ts";
import { Turnstile } from "../protocols/transport/turnstile.ts";
import { VERSION } from "./version.ts";

/** The messaging connections of one broker, whichever listener they came through. */
export class Connections implements Host {
  readonly broker: Broker;
  readonly version = VERSION;
  readonly pool = new BlockPool();
  readonly arena = new Arena();
  readonly turnstile = new Turnstile();
  alarm: string | undefined;
  readonly #open = new Map<ClientConnection, Duplex>();
  #onAllClosed: (() => void) | undefined;

  constructor(broker: Broker) {
    this.broker = broker;
  }

  accept(socket: Duplex, peer: Peer): void {
    const { limits, logger, isStopping } = this.broker;
    const isFull = this.#open.size >= limits.connections;
    if (isFull) logger.warn({ limit: limits.connections }, "connection limit reached");
    if (isFull || isStopping) {
      socket.destroy();
      return;
    }
    const connection = new ProtocolSwitch(socket, peer, this);
    this.#open.set(connection, socket);
    socket.on("close", () => {
      this.#open.delete(connection);
      if (this.#open.size === 0) this.#onAllClosed?.();
    });
  }

  setAlarm(reason: string | undefined): void {
    this.alarm = reason;
    for (const connection of this.#open.keys()) connection.onAlarm();
  }

  quiesce(): void {
    for (const connection of this.#open.keys()) connection.quiesce();
  }

  /** Resolves once every socket has closed. `graceMs` is for giving clients less time than they usually get. */
  async closeAll(reason: AmqpError, graceMs?: number): Promise<void> {
    const timer = graceMs && setTimeout(() => this.#dropAll(), graceMs);
    await new Promise<void>((resolve) => {
      this.#onAllClosed = resolve;
      if (this.#open.size === 0) resolve();
      for (const connection of this.#open.keys()) connection.close(reason);
    });
    clearTimeout(timer);
  }

  #dropAll(): void {
    for (const socket of this.#open.values()) socket.destroy();
  }
}
