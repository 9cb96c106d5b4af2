import type { Settings } from "./connect-options.ts";
import { type Endpoint, nameOf } from "./endpoints.ts";
import type { Socket, SocketListener } from "./platform.ts";

export const SUBPROTOCOL = "leveret";

/** What a browser's WebSocket and that of the `ws` package have in common. */
export interface WebSocketLike {
  binaryType: string;
  addEventListener(type: "open" | "close", listener: () => void): void;
  addEventListener(type: "error", listener: (event: { error?: Error }) => void): void;
  addEventListener(type: "message", listener: (event: { data: ArrayBuffer | Uint8Array }) => void): void;
  send(bytes: Uint8Array): void;
  close(): void;
  terminate?(): void;
}

export function webSocketUrl(endpoint: Endpoint, { webSocketPath }: Settings): string {
  return `${endpoint.isSecure ? "wss" : "ws"}://${nameOf(endpoint)}/${webSocketPath.replace(/^\//, "")}`;
}

export function overWebSocket(webSocket: WebSocketLike, listener: SocketListener): Socket {
  let cause: Error | undefined;
  webSocket.addEventListener("open", () => listener.onOpen());
  webSocket.addEventListener("message", ({ data }) =>
    listener.onData(data instanceof Uint8Array ? data : new Uint8Array(data)),
  );
  webSocket.addEventListener("error", ({ error }) => {
    // A browser tells a page nothing of why.
    cause = error ?? new Error("the WebSocket failed: is the broker running, and this page among its allowed origins?");
  });
  webSocket.addEventListener("close", () => listener.onClose(cause));
  return {
    write(frames) {
      for (const frame of frames) webSocket.send(frame);
    },
    destroy: () => (webSocket.terminate ? webSocket.terminate() : webSocket.close()),
  };
}
