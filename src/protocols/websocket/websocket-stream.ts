import type { IncomingMessage } from "node:http";
import type { Duplex } from "node:stream";
import { createWebSocketStream, WebSocketServer } from "ws";

const SUBPROTOCOLS = ["amqp", "leveret"];

/** A client may put a whole publish in one WebSocket message: its body, this much else, and AMQP's frame heads. */
const FIELDS_MAX_BYTES = 1024 * 1024;
const FRAME_HEADS_SHARE = 1 / 512;

/** Finishes the WebSocket handshake, and hands over the connection as a stream of bytes. */
export function openWebSocket(
  request: IncomingMessage,
  socket: Duplex,
  head: Buffer,
  messageBytes: number,
  onOpen: (stream: Duplex) => void,
): void {
  const server = new WebSocketServer({
    noServer: true,
    clientTracking: false,
    maxPayload: Math.ceil(messageBytes * (1 + FRAME_HEADS_SHARE)) + FIELDS_MAX_BYTES,
    handleProtocols: (offered) => SUBPROTOCOLS.find((name) => offered.has(name)) ?? false,
  });
  server.handleUpgrade(request, socket, head, (webSocket) => {
    const stream = createWebSocketStream(webSocket);
    // A WebSocket cannot be half open, and ending a stream over a broken one would never finish.
    onOpen(stream.on("end", () => stream.destroy()));
  });
}
