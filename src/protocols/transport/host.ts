import type { Broker } from "../../broker/broker.ts";
import type { Arena } from "../../message/block.ts";
import type { AmqpError } from "../../message/errors.ts";
import type { BlockPool } from "./block-pool.ts";
import type { Turnstile } from "./turnstile.ts";

/** What the server may ask of a connection of any protocol. */
export interface ClientConnection {
  /** `Host.alarm` has changed. */
  onAlarm(): void;
  /** The broker is stopping: act on no more requests, and deliver nothing more. */
  quiesce(): void;
  /** Tells the client why, and closes. */
  close(reason: AmqpError): void;
}

/** What the connections of one server share. */
export interface Host {
  readonly broker: Broker;
  readonly version: string;
  /** Why publishers are blocked, if they are. */
  readonly alarm: string | undefined;
  readonly pool: BlockPool;
  /** For messages that arrive in pieces. */
  readonly arena: Arena;
  readonly turnstile: Turnstile;
}

export interface Peer {
  /** Its address and port, for logs. */
  readonly name: string;
  readonly address: string;
  readonly port: number;
  /** The end of its socket that it connected to. */
  readonly local: { readonly address: string; readonly port: number; readonly isTls: boolean };
  readonly isLoopback: boolean;
  /** The user that its TLS certificate names, if it has one from a trusted authority. */
  readonly certificateName?: string | undefined;
  /** Asked before a session is opened. True means that a cluster takes the client elsewhere, so this connection ends. */
  readonly refer?: (vhost: string) => boolean;
  /** It was referred here: its bytes come from the start, but the replies before its session have been sent already. */
  readonly isGreeted?: boolean;
}
