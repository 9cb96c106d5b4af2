import { IncomingMessage, type Server, STATUS_CODES } from "node:http";
import type { Duplex } from "node:stream";
import type { Caller } from "../../broker/access/authenticator.ts";
import { screenRequest } from "../http/request-guard.ts";
import type { Peer } from "../transport/host.ts";

export interface WebSocketOptions {
  readonly allowedOrigins: readonly string[];
  /** The broker's limit on a message's body. */
  readonly messageBytes: number;
  accept(socket: Duplex, peer: Peer & Caller): void;
  onError(error: unknown): void;
}

const OFFERS_UPGRADE = Symbol();

/**
 * Node takes every request that offers an upgrade away from the API, such as the `h2c` that Java and curl offer.
 * A server made with this class serves those as if nothing had been offered.
 */
export class WebSocketAwareRequest extends IncomingMessage {
  declare [OFFERS_UPGRADE]: boolean;

  get upgrade(): boolean {
    return this[OFFERS_UPGRADE] && this.headers.upgrade?.toLowerCase() === "websocket";
  }

  set upgrade(isOffered: boolean) {
    this[OFFERS_UPGRADE] = isOffered;
  }
}

function refuse(socket: Duplex, status: number, reason: string): void {
  const head = [
    `HTTP/1.1 ${status} ${STATUS_CODES[status]}`,
    "Connection: close",
    "Content-Type: text/plain; charset=utf-8",
    "X-Content-Type-Options: nosniff",
    `Content-Length: ${Buffer.byteLength(reason)}`,
  ];
  socket.end(`${head.join("\r\n")}\r\n\r\n${reason}`, () => socket.destroy());
}

/** Lets messaging clients in through an HTTP server, on any path. A WebSocket carries the same bytes as TCP would. */
export function serveWebSockets(server: Server, options: WebSocketOptions): void {
  server.on("upgrade", async (request: IncomingMessage, socket: Duplex, head: Buffer) => {
    socket.on("error", () => {}); // "close" follows.
    const { refusal, peer } = screenRequest(request, options.allowedOrigins);
    if (refusal !== undefined) return refuse(socket, 403, refusal);
    try {
      // On first use, to keep start-up short.
      const { openWebSocket } = await import("./websocket-stream.ts");
      openWebSocket(request, socket, head, options.messageBytes, (stream, onLoggedIn) =>
        options.accept(stream, { ...peer, onLoggedIn }),
      );
    } catch (error) {
      options.onError(error);
      socket.destroy();
    }
  });
}
