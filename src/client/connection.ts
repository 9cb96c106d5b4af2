import { FrameType } from "../protocols/native/wire/frames.ts";
import { Channel } from "./channel.ts";
import { type ConnectOptions, resolveSettings } from "./connect-options.ts";
import { ConnectionCore } from "./connection-core.ts";
import { parseEndpoint } from "./endpoints.ts";
import type { ConnectionLostError } from "./errors.ts";
import type { Platform } from "./platform.ts";

export interface ConnectionEvents {
  /** Something failed that no call was waiting for. Without a listener, it is written to the console. */
  error: [error: Error];
  /** The connection is lost, and is being made again. Calls wait meanwhile. */
  disconnect: [error: ConnectionLostError];
  /** It is back, with its channels, topology and consumers. */
  reconnect: [];
  /** The broker is short of memory or disk. Publishes wait, and so do later calls on their channels. */
  blocked: [reason: string];
  unblocked: [];
}

/** A connection to a broker, over one socket at a time. */
export class Connection implements AsyncDisposable {
  readonly #core: ConnectionCore;

  /** @internal */
  constructor(core: ConnectionCore) {
    this.#core = core;
  }

  /** False while it reconnects, and once it is closed. */
  get isConnected(): boolean {
    return this.#core.trunk.link !== undefined;
  }

  /** Why publishes wait, if they do. An alarm that is on at the login comes before anyone can listen for `blocked`. */
  get blockedReason(): string | undefined {
    return this.#core.blockedReason;
  }

  /** Resolves when it has ended for good: to undefined after `close`, or else to the reason. */
  get closed(): Promise<Error | undefined> {
    return this.#core.closed.promise;
  }

  async createChannel(): Promise<Channel> {
    const channel = this.#core.addChannel();
    try {
      await channel.call(FrameType.CHANNEL_OPEN, {}, () => {
        channel.agreed.isOpen = true;
      });
      return new Channel(channel);
    } catch (error) {
      channel.end(error as Error, true);
      throw error;
    }
  }

  /**
   * Returns a function that removes the listener.
   * @example connection.on("error", (error) => logger.error(error));
   */
  on<Name extends keyof ConnectionEvents>(
    event: Name,
    listener: (...args: ConnectionEvents[Name]) => void,
  ): () => void {
    return this.#core.events.on(event, listener);
  }

  /** Closes its channels, which wait for the answers to earlier calls, and then the socket. It never rejects. */
  close(): Promise<void> {
    return this.#core.close();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }
}

export type Connect = (url?: string | URL | readonly (string | URL)[], options?: ConnectOptions) => Promise<Connection>;

export function connectOn(platform: Platform): Connect {
  return async (url = "leveret://127.0.0.1", options = {}) => {
    const endpoints = [url].flat().map(parseEndpoint);
    if (endpoints.length === 0) throw new TypeError("the list of the brokers' URLs is empty");
    const core = new ConnectionCore(endpoints, resolveSettings(options), platform);
    await core.connect();
    return new Connection(core);
  };
}
