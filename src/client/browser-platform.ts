import type { Platform } from "./platform.ts";
import { overWebSocket, SUBPROTOCOL, type WebSocketLike, webSocketUrl } from "./web-socket.ts";

declare const WebSocket: new (url: string, protocol: string) => WebSocketLike;
declare const MessageChannel: new () => Record<
  "port1" | "port2",
  { onmessage(): void; postMessage(data: 0): void; close(): void }
>;

export const BROWSER: Platform = {
  async dial(endpoint, settings, listener) {
    if (!endpoint.isWebSocket) throw new Error("a browser needs a ws:// or wss:// URL, with the broker's HTTP port");
    const webSocket = new WebSocket(webSocketUrl(endpoint, settings), SUBPROTOCOL);
    webSocket.binaryType = "arraybuffer";
    return overWebSocket(webSocket, listener);
  },

  // Not a timer, which a background tab may hold back for a minute.
  afterTick(callback) {
    const { port1, port2 } = new MessageChannel();
    port1.onmessage = () => {
      port1.close();
      callback();
    };
    port2.postMessage(0);
  },
};
