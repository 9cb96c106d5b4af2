import { type Frame, FrameType } from "../protocols/native/wire/frames.ts";
import { BodyEncoder } from "./body-encoder.ts";
import { ChannelCore } from "./channel-core.ts";
import type { Settings } from "./connect-options.ts";
import type { ConnectionEvents } from "./connection.ts";
import { Emitter } from "./emitter.ts";
import { type Endpoint, nameOf } from "./endpoints.ts";
import { AccessRefusedError, BrokerError, ClosedError, ConnectError, ConnectionLostError } from "./errors.ts";
import { Link, type LinkOwner } from "./link.ts";
import type { Platform } from "./platform.ts";
import { TopologyRecord } from "./topology-record.ts";
import { Trunk } from "./trunk.ts";
import { defer, waitAtMost } from "./waiting.ts";

const RECONNECT_MIN_MS = 50;
const RECONNECT_MAX_MS = 2000;

/** Topology is restored on this channel, which is then closed. */
const RESTORING_CHANNEL_ID = 1;

/** Keeps a connection up, over one link after another, and gives each frame to its channel. */
export class ConnectionCore implements LinkOwner {
  readonly settings: Settings;
  readonly platform: Platform;
  readonly trunk: Trunk;
  readonly topology = new TopologyRecord();
  readonly encoder = new BodyEncoder();
  readonly events = new Emitter<ConnectionEvents>();
  readonly channels = new Map<number, ChannelCore>();
  readonly closed = defer<Error | undefined>();
  maxMessageBytes = 0;
  blockedReason: string | undefined;
  readonly #endpoints: readonly Endpoint[];
  #endpointIndex = 0;
  /** The link in use, or the one being tried. */
  #link: Link | undefined;
  #lastChannelId = RESTORING_CHANNEL_ID;
  #closing: Promise<void> | undefined;
  #closedError: ClosedError | undefined;
  #isEnded = false;
  #wakeReconnect: (() => void) | undefined;

  constructor(endpoints: readonly Endpoint[], settings: Settings, platform: Platform) {
    this.#endpoints = endpoints;
    this.settings = settings;
    this.platform = platform;
    this.trunk = new Trunk(platform, settings.maxBufferedBytes);
  }

  /** Tries each host once, and restores everything on the first that lets it in. */
  async connect(): Promise<void> {
    const problems: string[] = [];
    let cause: unknown;
    let refusal: BrokerError | undefined;
    while (problems.length < this.#endpoints.length && !this.#isEnded) {
      const endpoint = this.#endpoints[this.#endpointIndex++ % this.#endpoints.length] as Endpoint;
      const link = new Link(this, endpoint);
      try {
        return await this.#adopt(link);
      } catch (error) {
        link.drop(error as Error);
        if (error instanceof BrokerError) refusal = error;
        cause = error instanceof ConnectionLostError ? error.cause : error;
        problems.push(`${nameOf(endpoint)} (${(cause as Error).message})`);
      }
    }
    throw refusal ?? new ConnectError(`cannot connect to ${problems.join(" or ")}`, { cause });
  }

  nextRequestId(): number {
    return this.trunk.nextRequestId();
  }

  addChannel(): ChannelCore {
    if (this.#closedError) throw this.#closedError;
    const channel = new ChannelCore(this, ++this.#lastChannelId);
    this.channels.set(channel.id, channel);
    return channel;
  }

  /** For an error that no call is waiting to be rejected with. */
  readonly report = (error: Error): void => {
    if (!this.events.emit("error", error)) console.error(error);
  };

  onFrame(frame: Frame): void {
    if (frame.type === FrameType.BLOCKED) this.#setBlocked(frame.payload.reason);
    else this.channels.get(frame.payload.channelId)?.onFrame(frame);
  }

  onLost(link: Link, error: ConnectionLostError, isOwnFault: boolean): void {
    if (link !== this.#link || this.#isEnded) return;
    this.#setBlocked("");
    if (link !== this.trunk.link) return;
    this.trunk.link = undefined;
    for (const channel of this.channels.values()) channel.onLinkLost(error, isOwnFault);
    if (this.#closing && this.channels.size === 0) return;
    if (!this.settings.reconnect) this.#end(error);
    else {
      void this.#reconnect(error);
      this.events.emit("disconnect", error);
    }
  }

  close(): Promise<void> {
    this.#closing ??= this.#close();
    return this.#closing;
  }

  async #close(): Promise<void> {
    this.#closedError ??= new ClosedError("the connection is closed");
    const deadlineMs = performance.now() + this.settings.closeTimeoutMs;
    await Promise.all(Array.from(this.channels.values(), (channel) => channel.close()));
    await waitAtMost(
      Math.max(0, deadlineMs - performance.now()),
      this.trunk.link?.request(FrameType.CONNECTION_CLOSE, {}),
    );
    this.#end(undefined);
  }

  async #adopt(link: Link): Promise<void> {
    this.#link = link;
    this.maxMessageBytes = (await link.logIn()).maxMessageBytes;
    await this.topology.restore(link, RESTORING_CHANNEL_ID, this.report);
    link.assertAlive();
    this.trunk.link = link;
    for (const channel of this.channels.values()) channel.restore(link);
    this.trunk.resume();
  }

  async #reconnect(loss: ConnectionLostError): Promise<void> {
    const { offlineTimeoutMs } = this.settings;
    let cause: Error = loss;
    const patience = setInterval(() => {
      const error = new ConnectionLostError(`the broker has been out of reach for too long: ${cause.message}`, {
        cause,
      });
      for (const channel of this.channels.values()) channel.giveUpWaiting(error);
    }, offlineTimeoutMs);

    for (let delayMs = RECONNECT_MIN_MS; !this.#isEnded; delayMs = Math.min(2 * delayMs, RECONNECT_MAX_MS)) {
      const woken = defer();
      this.#wakeReconnect = woken.resolve;
      // At random, so that the clients of a restarted broker do not all come at once.
      await waitAtMost(delayMs * (0.5 + Math.random() / 2), woken.promise);
      try {
        await this.connect();
        this.events.emit("reconnect");
        break;
      } catch (error) {
        cause = error as Error;
        if (error instanceof AccessRefusedError) this.#end(error);
      }
    }
    clearInterval(patience);
  }

  #setBlocked(reason: string): void {
    const isBlocked = reason !== "";
    this.blockedReason = isBlocked ? reason : undefined;
    if (isBlocked === this.trunk.isBlocked) return;
    this.trunk.isBlocked = isBlocked;
    this.trunk.resume();
    if (isBlocked) this.events.emit("blocked", reason);
    else this.events.emit("unblocked");
  }

  #end(cause: Error | undefined): void {
    if (this.#isEnded) return;
    const error = this.#closedError ?? new ClosedError(`the connection is closed: ${cause?.message}`, { cause });
    this.#isEnded = true;
    this.#closedError = error;
    this.trunk.link = undefined;
    for (const channel of this.channels.values()) channel.end(error, cause !== undefined);
    this.#link?.drop(error);
    this.#wakeReconnect?.();
    this.closed.resolve(cause);
    if (cause) this.report(cause);
  }
}
