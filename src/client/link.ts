import { Code } from "../protocols/native/wire/codes.ts";
import { FrameReader } from "../protocols/native/wire/frame-reader.ts";
import {
  decodeFrame,
  encodeFrame,
  type Fields,
  type Frame,
  FrameType,
  type KnownType,
  type pb,
} from "../protocols/native/wire/frames.ts";
import { PREAMBLE } from "../protocols/native/wire/preamble.ts";
import { type HeartbeatPeer, startHeartbeat } from "../protocols/transport/heartbeat.ts";
import type { Settings } from "./connect-options.ts";
import { type Endpoint, nameOf } from "./endpoints.ts";
import { BrokerError, brokerError, ConnectionLostError } from "./errors.ts";
import type { Platform, Socket, SocketListener } from "./platform.ts";
import { encodeTable } from "./tables.ts";
import { type Deferred, defer, waitAtMost } from "./waiting.ts";

const LOCK_RETRY_MS = 250;
const NOT_LEVERET = "is this Leveret, and the right port for the URL's scheme?";

export interface LinkOwner {
  readonly settings: Settings;
  readonly platform: Platform;
  nextRequestId(): number;
  /** Any frame but a response to the link's own `request`. */
  onFrame(frame: Frame): void;
  /** With `isOwnFault`, the broker closed it over something that it was sent. */
  onLost(link: Link, error: ConnectionLostError, isOwnFault: boolean): void;
}

function loginOf(endpoint: Endpoint, settings: Settings): pb.Login.$Properties {
  return {
    username: settings.username ?? endpoint.username ?? (settings.tls?.cert ? "" : "guest"),
    password: settings.password ?? endpoint.password ?? "guest",
    vhost: endpoint.vhost,
    heartbeatSeconds: settings.heartbeatSeconds,
    clientProperties: encodeTable("name", { product: "leveret/client", connection_name: settings.name }),
  };
}

/** One socket to one broker. It is never used again once it is lost. */
export class Link implements SocketListener, HeartbeatPeer {
  readCount = 0;
  writeCount = 0;
  readonly isMuted = false;
  readonly #owner: LinkOwner;
  readonly #endpoint: Endpoint;
  readonly #reader = new FrameReader(
    (type, bytes) => this.#onFrame(decodeFrame(type, bytes)),
    () => new Error(`the answer makes no sense: ${NOT_LEVERET}`),
  );
  readonly #requests = new Map<number, Deferred<pb.Response>>();
  readonly #lost = defer();
  #socket: Socket | undefined;
  #unwritten: Uint8Array[] = [PREAMBLE];
  #isOpen = false;
  #isLoggedIn = false;
  #error: ConnectionLostError | undefined;
  #stopHeartbeat: (() => void) | undefined;
  #heartbeatAtMs = performance.now();

  constructor(owner: LinkOwner, endpoint: Endpoint) {
    this.#owner = owner;
    this.#endpoint = endpoint;
  }

  async logIn(): Promise<pb.Welcome> {
    const { platform, settings } = this.#owner;
    const { connectTimeoutMs, heartbeatSeconds } = settings;
    const timer = setTimeout(() => this.drop(new Error(`no answer in ${connectTimeoutMs} ms`)), connectTimeoutMs);
    try {
      this.#socket = await platform.dial(this.#endpoint, settings, this);
      if (this.#error) this.#socket.destroy();
      const { welcome } = await this.request(FrameType.LOGIN, loginOf(this.#endpoint, settings));
      this.assertAlive();
      if (heartbeatSeconds > 0) this.#stopHeartbeat = startHeartbeat(this, heartbeatSeconds * 1000);
      return welcome as pb.Welcome;
    } finally {
      clearTimeout(timer);
    }
  }

  assertAlive(): void {
    if (this.#error) throw this.#error;
  }

  /** A request that is sent at once, and fails with the link. */
  async request<Type extends KnownType>(type: Type, fields: Fields<Type>): Promise<pb.Response> {
    this.assertAlive();
    const requestId = this.#owner.nextRequestId();
    const answer = defer<pb.Response>();
    this.#requests.set(requestId, answer);
    this.add(encodeFrame(type, fields, { requestId }));
    this.flush();
    const response = await answer.promise;
    if (!response.ok) throw brokerError(response.error);
    return response;
  }

  /**
   * The broker may not yet have noticed that the previous link is lost, and still keep for it what was exclusive.
   * This repeats an attempt that is refused with `code` until heartbeats must have told it.
   */
  async outwaitLock(code: number, attempt: () => Promise<unknown>): Promise<void> {
    const giveUpAtMs = performance.now() + (3 * this.#owner.settings.heartbeatSeconds + 1) * 1000;
    for (;;) {
      try {
        await attempt();
        return;
      } catch (error) {
        if (!(error instanceof BrokerError) || error.code !== code || performance.now() > giveUpAtMs) throw error;
      }
      await waitAtMost(LOCK_RETRY_MS, this.#lost.promise);
    }
  }

  add(frame: Uint8Array): void {
    this.#unwritten.push(frame);
  }

  flush(): void {
    if (!this.#isOpen || this.#unwritten.length === 0) return;
    this.writeCount++;
    this.#socket?.write(this.#unwritten);
    this.#unwritten = [];
  }

  drop(cause: Error): void {
    if (this.#error) return;
    const error = new ConnectionLostError(`lost the connection to ${nameOf(this.#endpoint)}: ${cause.message}`, {
      cause,
    });
    this.#error = error;
    this.#isOpen = false;
    this.#stopHeartbeat?.();
    this.#socket?.destroy();
    this.#lost.resolve();
    for (const answer of this.#requests.values()) answer.reject(error);
    this.#requests.clear();
    this.#owner.onLost(this, error, cause instanceof BrokerError && cause.code >= Code.frameError);
  }

  onOpen(): void {
    this.#isOpen = this.#error === undefined;
    this.flush();
  }

  onData(bytes: Uint8Array, isLent = false): void {
    this.readCount++;
    try {
      if (isLent) this.#reader.readCopying(bytes);
      else this.#reader.read(bytes);
    } catch (error) {
      this.drop(error as Error);
    }
    // A background tab's timers are held back, but what it receives is not.
    const intervalMs = this.#owner.settings.heartbeatSeconds * 1000;
    if (intervalMs > 0 && performance.now() - this.#heartbeatAtMs > intervalMs / 2) this.sendHeartbeat();
  }

  onClose(cause: Error | undefined): void {
    this.drop(
      cause ?? new Error(this.#isLoggedIn ? "the broker hung up" : `it hung up before the login: ${NOT_LEVERET}`),
    );
  }

  sendHeartbeat(): void {
    if (!this.#isLoggedIn) return;
    this.#heartbeatAtMs = performance.now();
    this.add(encodeFrame(FrameType.HEARTBEAT, {}));
    this.flush();
  }

  onSilence(): void {
    this.drop(new Error("missed heartbeats from the broker"));
  }

  /** A frame of an unknown type is a later broker's notice, and is skipped. */
  #onFrame(frame: Frame | undefined): void {
    if (frame === undefined || this.#error) return;
    if (frame.type === FrameType.CLOSED && frame.payload.channelId === 0) this.drop(brokerError(frame.payload.error));
    else if (frame.type === FrameType.RESPONSE && this.#requests.has(frame.payload.requestId))
      this.#answer(frame.payload);
    else this.#owner.onFrame(frame);
  }

  #answer(response: pb.Response): void {
    if (response.welcome) {
      this.#isLoggedIn = true;
      this.#reader.payloadMaxBytes = Infinity;
    }
    this.#requests.get(response.requestId)?.resolve(response);
    this.#requests.delete(response.requestId);
  }
}
