import type { Duplex } from "node:stream";
import type { AmqpError } from "../message/errors.ts";
import { AmqpConnection } from "./amqp/amqp-connection.ts";
import { PROTOCOL_HEADER } from "./amqp/frames.ts";
import { PREAMBLE } from "./native/wire/preamble.ts";
import type { Connection } from "./transport/connection.ts";
import type { ClientConnection, Host, Peer } from "./transport/host.ts";
import { Link, type LinkListener, Pause } from "./transport/link.ts";

// RabbitMQ also takes this header, which clients of the specification's first draft send.
const OLD_PROTOCOL_HEADER = Buffer.from("AMQP\x01\x01\x00\x09", "latin1");

/** Stands for a connection until its first bytes say which protocol it speaks, and then hands it over. */
export class ProtocolSwitch implements ClientConnection, LinkListener {
  readonly #host: Host;
  readonly #peer: Peer;
  readonly #link: Link;
  /** Undefined once the protocol is known, or the client has gone. */
  #received: Buffer | undefined = Buffer.alloc(0);
  #connection: Connection | undefined;

  constructor(socket: Duplex, peer: Peer, host: Host) {
    this.#host = host;
    this.#peer = peer;
    this.#link = new Link(socket, host, this);
    this.#link.setDeadline(host.broker.limits.handshakeMs, "handshake timed out");
  }

  onData(bytes: Buffer): void {
    if (this.#received === undefined) return;
    this.#received = Buffer.concat([this.#received, bytes]);
    if (this.#received.length < PROTOCOL_HEADER.length) return;
    const header = this.#received.subarray(0, PROTOCOL_HEADER.length);
    if (header.equals(PROTOCOL_HEADER) || header.equals(OLD_PROTOCOL_HEADER)) this.#handOver(AmqpConnection);
    else if (header.equals(PREAMBLE)) void this.#handOverToNative();
    else {
      this.#received = undefined;
      this.#link.output.copy(PROTOCOL_HEADER);
      this.#link.end();
    }
  }

  onDrained(): void {}

  sendHeartbeat(): void {}

  onClosed(reason: string | undefined): void {
    this.#received = undefined;
    if (reason !== undefined) this.#host.broker.logger.warn({ peer: this.#peer.name, reason }, "connection dropped");
  }

  onAlarm(): void {
    this.#connection?.onAlarm();
  }

  quiesce(): void {
    if (this.#connection) this.#connection.quiesce();
    else this.#received = undefined;
  }

  close(reason: AmqpError): void {
    if (this.#connection) this.#connection.close(reason);
    else this.#link.drop(reason.message);
  }

  /** Protobuf is loaded on first use, to keep start-up short. */
  async #handOverToNative(): Promise<void> {
    this.#link.pause(Pause.held);
    try {
      const { NativeConnection } = await import("./native/native-connection.ts");
      this.#link.unpause(Pause.held);
      this.#handOver(NativeConnection);
    } catch (error) {
      this.#host.broker.reportBug(error);
      this.#link.drop("cannot load the native protocol");
    }
  }

  #handOver(Protocol: new (link: Link, peer: Peer, host: Host) => Connection): void {
    const rest = this.#received?.subarray(PROTOCOL_HEADER.length);
    if (rest === undefined) return;
    this.#received = undefined;
    this.#connection = new Protocol(this.#link, this.#peer, this.#host);
    this.#link.listener = this.#connection;
    this.#connection.onData(rest);
  }
}
