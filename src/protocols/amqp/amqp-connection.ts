import { Block } from "../../message/block.ts";
import { AmqpError } from "../../message/errors.ts";
import { Connection } from "../transport/connection.ts";
import type { Host, Peer } from "../transport/host.ts";
import type { Link } from "../transport/link.ts";
import { AmqpChannel, type AmqpParent, expectedMethod } from "./amqp-channel.ts";
import { FrameReader, type FrameSink } from "./frame-reader.ts";
import { FrameWriter } from "./frame-writer.ts";
import { BASIC_GET, BASIC_PUBLISH, FRAME, FrameType } from "./frames.ts";
import { Handshake, type Tuning } from "./handshake.ts";
import { closeFields, decodeMethod } from "./method-codec.ts";
import type { Method } from "./methods.ts";

/** One AMQP 0-9-1 connection, from after its protocol header: gives each frame to its channel. */
export class AmqpConnection extends Connection implements FrameSink, AmqpParent {
  readonly writer: FrameWriter;
  unfinishedBytes = 0;
  readonly #reader = new FrameReader(this);
  readonly #handshake: Handshake;
  readonly #channels = new Map<number, AmqpChannel>();
  #channelMax = 0;
  #lastChannel: AmqpChannel | undefined;
  #owesCloseOk = false;

  constructor(link: Link, peer: Peer, host: Host) {
    super(link, peer, host);
    this.writer = new FrameWriter(this.output);
    this.#handshake = new Handshake(host, peer, {
      send: (method) => this.phase !== "ended" && this.writer.method(0, method),
      onRefused: (error, mayTell) => (mayTell ? this.close(error) : this.end()),
      onTuned: (tuning) => this.#tune(tuning),
      clientFor: (terms) => this.clientFor(terms),
      onOpened: (session) => this.open(session),
      onReferred: () => this.end(),
    });
    this.#handshake.start();
  }

  get wantedBytes(): number {
    return this.#lastChannel?.incoming?.wantedBytes ?? 0;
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
    if (this.phase !== "running" || this.host.alarm !== undefined || this.held.isSuspended(channelId)) return false;
    this.hasJustPublished = true;
    try {
      channel.onPublish(block, methodAt, headerAt, bodyAt, bodyBytes, this.readAtMs);
    } catch (error) {
      this.causeId = BASIC_PUBLISH;
      this.fail(channelId, error);
    }
    return true;
  }

  onFrame(type: number, channelId: number, block: Block, start: number, end: number): void {
    if (this.phase === "leaving" || this.phase === "ended") return;
    if (this.phase !== "closing" && this.held.isSuspended(channelId)) this.held.add(channelId, type, block, start, end);
    else this.handleFrame(type, channelId, block, start, end);
  }

  sendHeartbeat(): void {
    this.writer.heartbeat();
  }

  clientCan(capability: string): boolean {
    return this.#handshake.clientCan(capability);
  }

  forget(channelId: number): void {
    this.#channels.delete(channelId);
    this.#lastChannel = undefined;
  }

  protected read(bytes: Buffer): void {
    this.#reader.read(new Block(bytes));
  }

  protected refuse(channelId: number, error: AmqpError): boolean {
    const channel = error.reply.closes === "channel" ? this.#channels.get(channelId) : undefined;
    channel?.fail(error, this.causeId);
    return channel !== undefined;
  }

  protected sendAlarm(reason: string | undefined): void {
    if (!this.clientCan("connection.blocked")) return;
    this.writer.method(
      0,
      reason === undefined ? { method: "connection.unblocked" } : { method: "connection.blocked", reason },
    );
  }

  protected sendClose(reason: AmqpError, causeId: number): void {
    this.writer.method(0, { method: "connection.close", ...closeFields(reason, causeId) });
  }

  protected sendFarewell(): void {
    // The client hangs up. Some take it for an error if the socket ends right behind the close-ok.
    if (this.#owesCloseOk) this.writer.method(0, { method: "connection.close-ok" });
    else this.link.end();
  }

  protected forgetChannels(): void {
    for (const channel of this.#channels.values()) channel.isClosing = true;
    this.#channels.clear();
    this.#lastChannel = undefined;
  }

  #tune({ channelMax, frameMax, heartbeat }: Tuning): void {
    this.#channelMax = channelMax;
    this.#reader.payloadMaxBytes = frameMax;
    this.writer.bodyFrameMaxBytes = frameMax - FRAME.overheadBytes;
    this.link.startHeartbeat(heartbeat * 1000);
  }

  #channelOf(channelId: number): AmqpChannel | undefined {
    if (this.#lastChannel?.channelId !== channelId) this.#lastChannel = this.#channels.get(channelId);
    return this.#lastChannel;
  }

  protected handleFrame(type: number, channelId: number, block: Block, start: number, end: number): void {
    const phase = this.phase;
    const channel = this.#channelOf(channelId);
    const methodId = type === FrameType.method && end - start >= 4 ? block.view.getInt32(start) : 0;
    this.causeId = channel?.incoming ? BASIC_PUBLISH : methodId;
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
        this.block(channelId);
        this.held.add(channelId, type, block, start, end);
      } else if (methodId === BASIC_GET && this.output.isBackedUp) {
        this.awaitReader(channelId);
        this.held.add(channelId, type, block, start, end);
      } else {
        if (type !== FrameType.method) this.hasJustPublished = true;
        channel.onFrame(type, block, start, end);
      }
    } catch (error) {
      this.fail(channelId, error);
    }
  }

  #checkHeartbeat(type: number, channelId: number, payloadBytes: number): void {
    this.causeId = 0;
    if (type !== FrameType.heartbeat || payloadBytes > 0)
      throw new AmqpError("FRAME_ERROR", `type ${type}: unknown_frame`);
    if (channelId !== 0) throw new AmqpError("UNEXPECTED_FRAME", `a heartbeat on channel ${channelId}`);
  }

  #onConnectionMethod(method: Method): void {
    if (method.method === "connection.close") {
      this.#owesCloseOk = true;
      this.leave();
    } else if (this.phase === "handshake") {
      const pending = this.#handshake.handle(method);
      const proceed = pending && this.suspend(0);
      pending?.then(() => proceed?.(), proceed);
    } else if (method.method === "connection.update-secret")
      this.writer.method(0, { method: "connection.update-secret-ok" });
    else throw new AmqpError("CHANNEL_ERROR", "unexpected method in connection state running");
  }

  #openChannel(channelId: number, { method }: Method): void {
    if (this.session === undefined) throw new AmqpError("CHANNEL_ERROR", "unexpected method before connection.open");
    if (method !== "channel.open") throw new AmqpError("CHANNEL_ERROR", "expected 'channel.open'");
    const max = this.#channelMax;
    if (channelId > max) {
      const detail = `number of channels opened (${this.#channels.size}) has reached the negotiated channel_max (${max})`;
      throw new AmqpError(
        "NOT_ALLOWED",
        this.#channels.size < max ? `channel ${channelId} is above channel_max (${max})` : detail,
      );
    }
    this.#channels.set(channelId, new AmqpChannel(channelId, this, this.session));
    this.writer.method(channelId, { method: "channel.open-ok", channelId: "" });
  }

  #whileClosing({ method }: Method): void {
    if (method === "connection.close") this.writer.method(0, { method: "connection.close-ok" });
    if (method === "connection.close" || method === "connection.close-ok") this.end();
  }
}
