import type { Session, SessionClient, Terms } from "../../broker/session.ts";
import type { Block } from "../../message/block.ts";
import { AmqpError } from "../../message/errors.ts";
import { HeldFrames } from "./held-frames.ts";
import type { ClientConnection, Host, Peer } from "./host.ts";
import { type Link, type LinkListener, Pause } from "./link.ts";
import type { Output } from "./output.ts";

/** A connection with more than this of a message may have to wait to send the rest. */
const UNFINISHED_FREE_BYTES = 1024 * 1024;

/**
 * `leaving`: the client has gone or is going, but requests of its remain. `quiesced`: the broker is about to stop.
 * `closing`: the broker has sent its close.
 */
type Phase = "handshake" | "running" | "leaving" | "quiesced" | "closing" | "ended";

/** What a channel of any protocol needs of its connection. */
export interface ChannelParent {
  readonly host: Host;
  readonly output: Output;
  /** Holds the channel's further frames until the returned function is called, with an error if there was one. */
  suspend(channelId: number): (error?: unknown) => void;
  forget(channelId: number): void;
}

/** The life of a connection, whatever its frames look like: channels that wait, alarms, errors and closing. */
export abstract class Connection implements ClientConnection, LinkListener, ChannelParent {
  readonly host: Host;
  readonly output: Output;
  protected readonly peer: Peer;
  protected readonly link: Link;
  protected readonly held = new HeldFrames();
  /** Past this, the whole connection waits with its suspended channels. */
  protected readonly heldMaxBytes: number = 1024 * 1024;
  protected phase: Phase = "handshake";
  protected session: Session | undefined;
  /** How the protocol names the request being handled, for the error that it may lead to. */
  protected causeId = 0;
  protected readAtMs = 0;
  protected hasJustPublished = false;
  /** Only a connection that publishes needs to hear of alarms. */
  protected hearsOfAlarms = false;
  /** What is unfinished was begun before the alarm, so it will be accepted. If not, it counts as held. */
  protected mayFinish = true;
  /** Channels that tried to publish during an alarm. */
  readonly #blocked = new Set<number>();
  /** Channels that asked for a message while the client had much left to read. */
  readonly #aheadOfReader = new Set<number>();
  #largeBytes = 0;
  #isToldBlocked = false;
  #isSocketGone = false;

  constructor(link: Link, peer: Peer, host: Host) {
    this.host = host;
    this.peer = peer;
    this.link = link;
    this.output = link.output;
  }

  /** What has arrived of publishes that are incomplete. */
  abstract readonly unfinishedBytes: number;
  abstract sendHeartbeat(): void;
  abstract forget(channelId: number): void;
  /** Splits input into frames. If it throws, the stream cannot be read further. */
  protected abstract read(bytes: Buffer): void;
  /** Acts on a frame whose channel is not suspended. */
  protected abstract handleFrame(type: number, channelId: number, block: Block, start: number, end: number): void;
  /** Tells the client of an error that need not end the connection, or returns false. */
  protected abstract refuse(channelId: number, error: AmqpError): boolean;
  /** Undefined says that the alarm has passed. */
  protected abstract sendAlarm(reason: string | undefined): void;
  protected abstract sendClose(reason: AmqpError, causeId: number): void;
  /** The client's requests are all carried out and synced, and it can go. */
  protected abstract sendFarewell(): void;
  protected abstract forgetChannels(): void;

  onData(bytes: Buffer): void {
    if (this.phase === "ended") return;
    this.readAtMs = this.host.broker.clock.nowMs();
    try {
      this.read(bytes);
    } catch (error) {
      // Where the next frame begins is not known, so the client's answer cannot be waited for.
      this.causeId = 0;
      this.fail(0, error);
      this.end();
    }
    this.#afterInput();
  }

  onDrained(): void {
    this.#proceedAll(this.#aheadOfReader);
    this.session?.resume();
  }

  onClosed(reason: string | undefined): void {
    if (reason !== undefined) this.host.broker.logger.warn({ peer: this.peer.name, reason }, "connection dropped");
    this.#isSocketGone = true;
    if (this.phase === "running" || this.phase === "leaving") this.leave();
    else this.end();
  }

  onAlarm(): void {
    if (this.hearsOfAlarms) this.#tellAlarm();
    if (this.host.alarm === undefined) this.#proceedAll(this.#blocked);
    this.#afterInput();
  }

  quiesce(): void {
    this.output.shut();
    if (this.phase !== "closing" && this.phase !== "ended") this.phase = "quiesced";
  }

  close(reason: AmqpError, causeId = 0): void {
    if (this.phase === "ended") this.link.end();
    if (this.phase === "closing" || this.phase === "ended") return;
    this.phase = "closing";
    this.link.expectClose();
    this.#release();
    this.sendClose(reason, causeId);
    this.link.unpause(Pause.held | Pause.store);
  }

  suspend(channelId: number): (error?: unknown) => void {
    const { causeId } = this;
    this.held.suspend(channelId);
    return (error) => {
      this.causeId = causeId;
      if (error !== undefined) this.fail(channelId, error);
      this.#proceed(channelId);
    };
  }

  /** This connection as its session sees it. */
  protected clientFor(terms: Terms): SessionClient {
    const { address, port, local } = this.peer;
    return {
      name: `${this.peer.name} -> ${local.address}:${local.port}`,
      close: (reason) => this.close(reason),
      describe: () => ({
        host: local.address,
        port: local.port,
        peerHost: address,
        peerPort: port,
        isTls: local.isTls,
        isBlocked: this.#blocked.size > 0,
        receivedBytes: this.link.receivedBytes,
        sentBytes: this.output.sentBytes,
        ...terms,
      }),
    };
  }

  protected open(session: Session): void {
    this.session = session;
    this.phase = "running";
    this.link.clearDeadline();
  }

  /** Suspends a channel until the alarm has passed. */
  protected block(channelId: number): void {
    this.held.suspend(channelId);
    this.#blocked.add(channelId);
    this.hearsOfAlarms = true;
    this.#tellAlarm();
  }

  /** Suspends a channel until the client has read what it was sent. */
  protected awaitReader(channelId: number): void {
    this.held.suspend(channelId);
    this.#aheadOfReader.add(channelId);
  }

  /** The one place where an error becomes a refusal or a close. */
  protected fail(channelId: number, error: unknown): void {
    const { logger } = this.host.broker;
    if (!(error instanceof AmqpError)) {
      logger.error({ err: error, peer: this.peer.name }, "internal error while serving a connection");
      this.close(new AmqpError("INTERNAL_ERROR", "see the broker's log"), this.causeId);
    } else if (!this.refuse(channelId, error) && this.phase !== "closing") {
      logger.warn({ peer: this.peer.name, reason: error.message }, "closing a connection");
      this.close(error, this.causeId);
    }
  }

  /** Finishes a close that the client began, once everything it sent before has been carried out and synced. */
  protected leave(): void {
    this.phase = "leaving";
    this.output.shut();
    // Requests that only wait for the disk are still carried out. Those that wait for the client or an alarm are not.
    for (const channelId of this.#isSocketGone ? [...this.#blocked, ...this.#aheadOfReader] : []) {
      this.held.resume(channelId, () => {});
    }
    if (!this.held.isEmpty) return;
    this.phase = "ended";
    this.#release();
    this.link.expectClose();
    this.link.unpause(Pause.held | Pause.store);
    this.host.broker.store.whenSynced(() => this.sendFarewell());
  }

  protected end(): void {
    this.phase = "ended";
    this.#release();
    this.link.end();
  }

  #tellAlarm(): void {
    const isBlocked = this.host.alarm !== undefined;
    if (isBlocked === this.#isToldBlocked || this.phase !== "running") return;
    this.#isToldBlocked = isBlocked;
    this.sendAlarm(this.host.alarm);
  }

  #proceedAll(waiting: Set<number>): void {
    if (waiting.size === 0) return;
    const channelIds = [...waiting];
    waiting.clear();
    for (const channelId of channelIds) this.#proceed(channelId);
  }

  #proceed(channelId: number): void {
    this.readAtMs = this.host.broker.clock.nowMs();
    this.held.resume(channelId, ({ type, payload }) => this.handleFrame(type, channelId, payload, 0, payload.size));
    this.#afterInput();
    if (this.phase === "leaving") this.leave();
  }

  #afterInput(): void {
    if (this.phase === "closing" || this.phase === "ended") return;
    this.#paceLargeMessage(this.mayFinish && this.unfinishedBytes > UNFINISHED_FREE_BYTES ? this.unfinishedBytes : 0);
    if (this.held.bytes + (this.mayFinish ? 0 : this.unfinishedBytes) > this.heldMaxBytes) this.link.pause(Pause.held);
    else this.link.unpause(Pause.held);
    if (!this.hasJustPublished) return;
    this.hasJustPublished = false;
    this.hearsOfAlarms = true;
    this.link.keepPaceWithStore();
  }

  #paceLargeMessage(bytes: number): void {
    if (bytes === 0 && this.#largeBytes === 0) return;
    const { turnstile, alarm, broker } = this.host;
    turnstile.bytes += bytes - this.#largeBytes;
    this.#largeBytes = bytes;
    if (bytes > 0 && (alarm !== undefined || turnstile.bytes > broker.limits.unfinishedBytes))
      turnstile.enter(this.link);
    else turnstile.leave(this.link);
  }

  #release(): void {
    this.#paceLargeMessage(0);
    this.forgetChannels();
    try {
      this.session?.close();
    } catch (error) {
      this.host.broker.reportBug(error);
    }
    this.session = undefined;
  }
}
