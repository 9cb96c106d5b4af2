import { connect, isIP, type Socket as NodeSocket, type OnReadOpts } from "node:net";
import type { ConnectionOptions } from "node:tls";
import type { Platform, Socket, SocketListener } from "./platform.ts";
import { overWebSocket, SUBPROTOCOL, type WebSocketLike, webSocketUrl } from "./web-socket.ts";

const READ_BYTES = 256 * 1024;

/** Reading into one buffer saves making one for each read, and the stream's bookkeeping. */
function readingFor(listener: SocketListener): OnReadOpts {
  const buffer = Buffer.allocUnsafeSlow(READ_BYTES);
  return {
    buffer,
    callback(count) {
      listener.onData(buffer.subarray(0, count), true);
      return true;
    },
  };
}

function overStream(socket: NodeSocket, openEvent: string, listener: SocketListener): Socket {
  let cause: Error | undefined;
  socket.setNoDelay(true);
  socket.on(openEvent, () => listener.onOpen());
  socket.on("error", (error) => {
    // A host with several addresses fails with one error for each, and no message of its own.
    cause = error instanceof AggregateError ? error.errors[0] : error;
  });
  socket.on("end", () => socket.destroy());
  socket.on("close", () => listener.onClose(cause));
  return {
    write(frames) {
      if (frames.length > 1) socket.cork();
      for (const frame of frames) socket.write(frame);
      if (frames.length > 1) socket.uncork();
    },
    destroy: () => socket.destroy(),
  };
}

export const NODE: Platform = {
  async dial(endpoint, settings, listener) {
    const tls = settings.tls as Pick<ConnectionOptions, "ca" | "cert" | "key" | "servername"> | undefined;
    if (endpoint.isWebSocket) {
      const { WebSocket } = await import("ws");
      const options = { ...tls, perMessageDeflate: false, maxPayload: 0 };
      const webSocket = new WebSocket(webSocketUrl(endpoint, settings), SUBPROTOCOL, options);
      return overWebSocket(webSocket as unknown as WebSocketLike, listener);
    }
    const address = { host: endpoint.host.replace(/^\[|\]$/g, ""), port: endpoint.port, onread: readingFor(listener) };
    if (!endpoint.isSecure) return overStream(connect(address), "connect", listener);
    const { connect: connectSecurely } = await import("node:tls");
    const servername = tls?.servername ?? (isIP(address.host) ? undefined : address.host);
    return overStream(connectSecurely({ ...tls, ...address, servername }), "secureConnect", listener);
  },

  // From inside a promise callback, the next tick comes only after all the others.
  afterTick: (callback) => void Promise.resolve().then(() => process.nextTick(callback)),
};
