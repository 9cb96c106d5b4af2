import type { Duplex } from "node:stream";
import type { Session } from "../../broker/session.ts";
import { Block } from "../../message/block.ts";
import { AmqpError } from "../../message/errors.ts";
import type { ClientConnection, Host, Peer } from "../transport/host.ts";
import { Link, type LinkListener, Pause } from "../transport/link.ts";
import type { Output } from "../transport/output.ts";
import { AmqpChannel, type ChannelParent, expectedMethod } from "./amqp-channel.ts";
import { FrameReader, type FrameSink } from "./frame-reader.ts";
import { FrameWriter } from "./frame-writer.ts";
import { BASIC_PUBLISH, FRAME, FrameType, PROTOCOL_HEADER } from "./frames.ts";
import { Handshake, type Tuning } from "./handshake.ts";
import { HeldFrames } from "./held-frames.ts";
import { closeFields, decodeMethod } from "./method-codec.ts";
import type { Method } from "./methods.ts";

/** Past this, the whole connection waits with its suspended channels. */
const HELD_MAX_BYTES = 1024 * 1024;

// RabbitMQ also takes this header, which clients of the specification's first draft send.
const OLD_PROTOCOL_HEADER = Buffer.from("AMQP\x01\x01\x00\x09", "latin1");

/**
 * `leaving`: the client has gone or is going, but requests of its remain. `quiesced`: the broker is about to stop.
 * `closing`: the broker has sent its close.
 */
type Phase = "header" | "handshake" | "running" | "leaving" | "quiesced" | "closing" | "ended";

/** One AMQP 0-9-1 connection: gives each frame to its channel, and turns errors into closes. */
export class AmqpConnection implements ClientConnection, LinkListener, FrameSink, ChannelParent {
  readonly host: Host;
  readonly output: Output;
  readonly writer: FrameWriter;
  readonly #peer: Peer;
  readonly #link: Link;
  readonly #reader = new FrameReader(this);
  readonly #handshake: Handshake;
  readonly #channels = new Map<number, AmqpChannel>();
  readonly #held = new HeldFrames();
  /** Channels that tried to publish during an alarm. */
  readonly #blocked = new Set<number>();
  #phase: Phase = "header";
  #header: Buffer = Buffer.alloc(0);
  #session: Session | undefined;
  #channelMax = 0;
  #lastChannel: AmqpChannel | undefined;
  /** The class and method being handled, for the close that an error leads to. */
  #causeId = 0;
  #readAtMs = 0;
  #hasPublished = false;
  #hasJustPublished = false;
  #isToldBlocked = false;
  #owesCloseOk = false;

  constructor(socket: Duplex, peer: Peer, host: Host) {
    this.host = host;
    this.#peer = peer;
    this.#link = new Link(socket, host, this);
    this.output = this.#link.output;
    this.writer = new FrameWriter(this.output);
    this.#link.setDeadline(host.broker.limits.handshakeMs, "handshake timed out");
    this.#handshake = new Handshake(host, peer, {
      send: (method) => this.#phase !== "ended" && this.writer.method(0, method),
      onRefused: (error, mayTell) => (mayTell ? this.close(error) : this.#end()),
      onTuned: (tuning) => this.#tune(tuning),
      onOpened: (session) => {
        this.#session = session;
        this.#phase = "running";
        this.#link.clearDeadline();
      },
    });
  }

  onData(bytes: Buffer): void {
    const frames = this.#phase === "header" ? this.#readHeader(bytes) : bytes;
    if (frames === undefined || this.#phase === "ended") return;
    this.#readAtMs = this.host.broker.clock.nowMs();
    try {
      this.#reader.read(new Block(frames));
    } catch (error) {
      // Where the next frame begins is not known, so the client's answer cannot be waited for.
      this.#causeId = 0;
      this.#fail(0, error);
      this.#end();
    }
    this.#afterInput();
  }

  onPublish(
    channelId: number,
    block: Block,
    methodAt: number,
    headerAt: number,
    bodyAt: number,
    bodyBytes: number,
  ): boolean {
    const channel = this.#channelOf(channelId);
    if (channel === undefined || channel.incoming !== undefined || channel.isClosing) return false;
    if (this.#phase !== "running" || this.host.alarm !== undefined || this.#held.isSuspended(channelId)) return false;
    this.#hasJustPublished = true;
    try {
      channel.onPublish(block, methodAt, headerAt, bodyAt, bodyBytes, this.#readAtMs);
    } catch (error) {
      this.#causeId = BASIC_PUBLISH;
      this.#fail(channelId, error);
    }
    return true;
  }

  onFrame(type: number, channelId: number, block: Block, start: number, end: number): void {
    if (this.#phase === "leaving" || this.#phase === "ended") return;
    if (this.#phase !== "closing" && this.#held.isSuspended(channelId))
      this.#held.add(channelId, type, block, start, end);
    else this.#handleFrame(type, channelId, block, start, end);
  }

  onDrained(): void {
    this.#session?.resume();
  }

  sendHeartbeat(): void {
    this.writer.heartbeat();
  }

  onClosed(reason: string | undefined): void {
    if (reason !== undefined) this.host.broker.logger.warn({ peer: this.#peer.name, reason }, "connection dropped");
    // Requests that only wait for the disk are still carried out. Publishes that an alarm holds back were never taken.
    for (const channelId of this.#blocked) this.#held.resume(channelId, () => {});
    if (this.#phase === "running" || this.#phase === "leaving") this.#leave();
    else this.#end();
  }

  onAlarm(): void {
    if (this.#hasPublished) this.#tellAlarm();
    if (this.host.alarm !== undefined) return;
    const blocked = [...this.#blocked];
    this.#blocked.clear();
    for (const channelId of blocked) this.#proceed(channelId);
  }

  quiesce(): void {
    this.output.shut();
    if (this.#phase !== "header" && this.#phase !== "closing" && this.#phase !== "ended") this.#phase = "quiesced";
  }

  close(reason: AmqpError, causeId = 0): void {
    if (this.#phase === "header") this.#link.drop(reason.message);
    if (this.#phase === "ended") this.#link.end();
    if (this.#phase === "header" || this.#phase === "closing" || this.#phase === "ended") return;
    this.#phase = "closing";
    this.#link.expectClose();
    this.#release();
    this.writer.method(0, { method: "connection.close", ...closeFields(reason, causeId) });
    this.#link.unpause(Pause.held | Pause.store);
  }

  clientCan(capability: string): boolean {
    return this.#handshake.clientCan(capability);
  }

  suspend(channelId: number): (error?: unknown) => void {
    const causeId = this.#causeId;
    this.#held.suspend(channelId);
    return (error) => {
      this.#causeId = causeId;
      if (error !== undefined) this.#fail(channelId, error);
      this.#proceed(channelId);
    };
  }

  forget(channelId: number): void {
    this.#channels.delete(channelId);
    this.#lastChannel = undefined;
  }

  /** Returns what follows the protocol header, once that is complete and right. */
  #readHeader(bytes: Buffer): Buffer | undefined {
    const received = Buffer.concat([this.#header, bytes]);
    this.#header = received.subarray(0, PROTOCOL_HEADER.length);
    if (received.length < PROTOCOL_HEADER.length) return undefined;
    if (!this.#header.equals(PROTOCOL_HEADER) && !this.#header.equals(OLD_PROTOCOL_HEADER)) {
      this.output.copy(PROTOCOL_HEADER);
      this.#end();
      return undefined;
    }
    this.#header = PROTOCOL_HEADER;
    this.#phase = "handshake";
    this.#handshake.start();
    return received.subarray(PROTOCOL_HEADER.length);
  }

  #tune({ channelMax, frameMax, heartbeat }: Tuning): void {
    this.#channelMax = channelMax;
    this.#reader.payloadMaxBytes = frameMax;
    this.writer.bodyFrameMaxBytes = frameMax - FRAME.overheadBytes;
    this.#link.startHeartbeat(heartbeat * 1000);
  }

  #channelOf(channelId: number): AmqpChannel | undefined {
    if (this.#lastChannel?.channelId !== channelId) this.#lastChannel = this.#channels.get(channelId);
    return this.#lastChannel;
  }

  #handleFrame(type: number, channelId: number, block: Block, start: number, end: number): void {
    const phase = this.#phase;
    const channel = this.#channelOf(channelId);
    const methodId = type === FrameType.method && end - start >= 4 ? block.view.getInt32(start) : 0;
    this.#causeId = channel?.incoming ? BASIC_PUBLISH : methodId;
    try {
      if (phase === "closing") {
        if (channelId === 0 && methodId !== 0) this.#whileClosing(decodeMethod(block, start, end));
      } else if (phase === "ended" || phase === "quiesced") return;
      else if (type < FrameType.method || type > FrameType.body) this.#checkHeartbeat(type, channelId, end - start);
      else if (channel === undefined) {
        if (type !== FrameType.method) throw expectedMethod();
        if (channelId === 0) this.#onConnectionMethod(decodeMethod(block, start, end));
        else this.#openChannel(channelId, decodeMethod(block, start, end));
      } else if (
        methodId === BASIC_PUBLISH &&
        this.host.alarm !== undefined &&
        !channel.incoming &&
        !channel.isClosing
      ) {
        this.#block(channelId);
        this.#held.add(channelId, type, block, start, end);
      } else {
        if (type !== FrameType.method) this.#hasJustPublished = true;
        channel.onFrame(type, block, start, end);
      }
    } catch (error) {
      this.#fail(channelId, error);
    }
  }

  #checkHeartbeat(type: number, channelId: number, payloadBytes: number): void {
    this.#causeId = 0;
    if (type !== FrameType.heartbeat || payloadBytes > 0)
      throw new AmqpError("FRAME_ERROR", `type ${type}: unknown_frame`);
    if (channelId !== 0) throw new AmqpError("UNEXPECTED_FRAME", `a heartbeat on channel ${channelId}`);
  }

  #onConnectionMethod(method: Method): void {
    if (method.method === "connection.close") {
      this.#owesCloseOk = true;
      this.#leave();
    } else if (this.#phase === "handshake") {
      const pending = this.#handshake.handle(method);
      const proceed = pending && this.suspend(0);
      pending?.then(() => proceed?.(), proceed);
    } else if (method.method === "connection.update-secret")
      this.writer.method(0, { method: "connection.update-secret-ok" });
    else throw new AmqpError("CHANNEL_ERROR", "unexpected method in connection state running");
  }

  #openChannel(channelId: number, { method }: Method): void {
    if (this.#session === undefined) throw new AmqpError("CHANNEL_ERROR", "unexpected method before connection.open");
    if (method !== "channel.open") throw new AmqpError("CHANNEL_ERROR", "expected 'channel.open'");
    const max = this.#channelMax;
    if (channelId > max) {
      const detail = `number of channels opened (${this.#channels.size}) has reached the negotiated channel_max (${max})`;
      throw new AmqpError(
        "NOT_ALLOWED",
        this.#channels.size < max ? `channel ${channelId} is above channel_max (${max})` : detail,
      );
    }
    this.#channels.set(channelId, new AmqpChannel(channelId, this, this.#session));
    this.writer.method(channelId, { method: "channel.open-ok", channelId: "" });
  }

  #whileClosing({ method }: Method): void {
    if (method === "connection.close") this.writer.method(0, { method: "connection.close-ok" });
    if (method === "connection.close" || method === "connection.close-ok") this.#end();
  }

  #block(channelId: number): void {
    this.#held.suspend(channelId);
    this.#blocked.add(channelId);
    this.#hasPublished = true;
    this.#tellAlarm();
  }

  #tellAlarm(): void {
    const reason = this.host.alarm;
    const isBlocked = reason !== undefined;
    if (isBlocked === this.#isToldBlocked || this.#phase !== "running" || !this.clientCan("connection.blocked")) return;
    this.#isToldBlocked = isBlocked;
    this.writer.method(0, isBlocked ? { method: "connection.blocked", reason } : { method: "connection.unblocked" });
  }

  #proceed(channelId: number): void {
    this.#readAtMs = this.host.broker.clock.nowMs();
    this.#held.resume(channelId, ({ type, payload }) => this.#handleFrame(type, channelId, payload, 0, payload.size));
    this.#afterInput();
    if (this.#phase === "leaving") this.#leave();
  }

  #afterInput(): void {
    if (this.#phase === "closing" || this.#phase === "ended") return;
    if (this.#held.bytes > HELD_MAX_BYTES) this.#link.pause(Pause.held);
    else this.#link.unpause(Pause.held);
    if (!this.#hasJustPublished) return;
    this.#hasJustPublished = false;
    this.#hasPublished = true;
    this.#link.keepPaceWithStore();
  }

  /** The one place where an error becomes a close. */
  #fail(channelId: number, error: unknown): void {
    const { logger } = this.host.broker;
    const channel = this.#channels.get(channelId);
    if (!(error instanceof AmqpError)) {
      logger.error({ err: error, peer: this.#peer.name }, "internal error while serving a connection");
      this.close(new AmqpError("INTERNAL_ERROR", "see the broker's log"), this.#causeId);
    } else if (error.reply.closes === "channel" && channel) channel.fail(error, this.#causeId);
    else if (this.#phase !== "closing") {
      logger.warn({ peer: this.#peer.name, reason: error.message }, "closing a connection");
      this.close(error, this.#causeId);
    }
  }

  /** Finishes a close that the client began, once everything it sent before has been carried out and synced. */
  #leave(): void {
    this.#phase = "leaving";
    this.output.shut();
    if (!this.#held.isEmpty) return;
    this.#phase = "ended";
    this.#release();
    this.#link.expectClose();
    this.#link.unpause(Pause.held | Pause.store);
    this.host.broker.store.whenSynced(() => {
      // The client hangs up. Some take it for an error if the socket ends right behind the close-ok.
      if (this.#owesCloseOk) this.writer.method(0, { method: "connection.close-ok" });
      else this.#link.end();
    });
  }

  #end(): void {
    this.#phase = "ended";
    this.#release();
    this.#link.end();
  }

  #release(): void {
    for (const channel of this.#channels.values()) channel.isClosing = true;
    this.#channels.clear();
    this.#lastChannel = undefined;
    try {
      this.#session?.close();
    } catch (error) {
      this.host.broker.reportBug(error);
    }
    this.#session = undefined;
  }
}
