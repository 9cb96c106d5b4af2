import type { IncomingMessage } from "node:http";
import type { Duplex } from "node:stream";
import { createWebSocketStream, type WebSocket, WebSocketServer } from "ws";

const SUBPROTOCOLS = ["amqp", "leveret"];

/** A client may put a whole publish in one WebSocket message: its body, this much else, and AMQP's frame heads. */
const FIELDS_MAX_BYTES = 1024 * 1024;
const FRAME_HEADS_SHARE = 1 / 512;

/** Far more than any login. */
const STRANGER_MAX_BYTES = 64 * 1024;

/**
 * A message is gathered whole before the protocol's own limits see it, so a stranger is read only so far, and then runs
 * into the handshake's deadline. Returns the function that lifts this.
 */
function limitUntilLogin(webSocket: WebSocket, socket: Duplex): () => void {
  let bytes = 0;
  const count = ({ length }: Buffer): void => {
    bytes += length;
    if (bytes > STRANGER_MAX_BYTES) webSocket.pause();
  };
  socket.on("data", count);
  return () => {
    socket.off("data", count);
    if (bytes > STRANGER_MAX_BYTES) webSocket.resume();
    bytes = 0;
  };
}

/** One pong at a time, for the latest ping, as RFC 6455 allows. Otherwise they pile up for a client that does not read. */
function answerPings(webSocket: WebSocket): void {
  let isSending = false;
  let latest: Buffer | undefined;
  const answer = (): void => {
    isSending = latest !== undefined;
    if (isSending) webSocket.pong(latest, false, answer);
    latest = undefined;
  };
  webSocket.on("ping", (data) => {
    latest = data;
    if (!isSending) answer();
  });
}

/** Finishes the WebSocket handshake, and hands over the connection as a stream of bytes. */
export function openWebSocket(
  request: IncomingMessage,
  socket: Duplex,
  head: Buffer,
  messageBytes: number,
  onOpen: (stream: Duplex, onLoggedIn: () => void) => void,
): void {
  const server = new WebSocketServer({
    noServer: true,
    clientTracking: false,
    autoPong: false,
    maxPayload: Math.ceil(messageBytes * (1 + FRAME_HEADS_SHARE)) + FIELDS_MAX_BYTES,
    handleProtocols: (offered) => SUBPROTOCOLS.find((name) => offered.has(name)) ?? false,
  });
  server.handleUpgrade(request, socket, head, (webSocket) => {
    const stream = createWebSocketStream(webSocket);
    answerPings(webSocket);
    // A WebSocket cannot be half open, and ending a stream over a broken one would never finish.
    stream.on("end", () => stream.destroy());
    onOpen(stream, limitUntilLogin(webSocket, socket));
  });
}
