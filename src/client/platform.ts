import type { Settings } from "./connect-options.ts";
import type { Endpoint } from "./endpoints.ts";

export interface SocketListener {
  onOpen(): void;
  /** Bytes that are lent are overwritten after the call. */
  onData(bytes: Uint8Array, isLent?: boolean): void;
  onClose(cause: Error | undefined): void;
}

export interface Socket {
  /** The frames must not change afterwards. */
  write(frames: readonly Uint8Array[]): void;
  destroy(): void;
}

/** What differs between Node and a browser. */
export interface Platform {
  /** Resolves as soon as there is a socket, before its listener hears anything. */
  dial(endpoint: Endpoint, settings: Settings, listener: SocketListener): Promise<Socket>;
  /** Calls back once the running code, and the promise callbacks that it leads to, are done. */
  afterTick(callback: () => void): void;
}
