import { createServer, type Socket } from "node:net";
import type { Peer } from "../protocols/transport/host.ts";
import { peerOf } from "../protocols/transport/peer.ts";
import type { ServerContext } from "./context.ts";
import { listen, type Ports } from "./listen.ts";
import type { Tls } from "./tls.ts";

/** Keep-alive finds clients that vanished without a word and asked for no heartbeats. */
const SOCKET_OPTIONS = { noDelay: true, keepAlive: true, keepAliveInitialDelay: 60_000 };

/** Opens the messaging ports, and hands each socket to `accept`. */
export async function listenForClients(
  context: ServerContext,
  tls: Tls | undefined,
  accept: (socket: Socket, peer: Peer) => void,
): Promise<Ports> {
  const { settings } = context;
  const plain = settings.tls.only
    ? undefined
    : createServer(SOCKET_OPTIONS, (socket) => accept(socket, peerOf(socket)));
  const secure = tls?.createServer(SOCKET_OPTIONS, (socket, name) => accept(socket, peerOf(socket, name)));
  return {
    plain: plain && (await listen(context, plain, "AMQP", settings.port)),
    secure: secure && (await listen(context, secure, "AMQP over TLS", settings.tls.port)),
  };
}
