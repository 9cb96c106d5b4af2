import type { Session } from "../../broker/session.ts";
import { Block } from "../../message/block.ts";
import { AmqpError } from "../../message/errors.ts";
import { Connection } from "../transport/connection.ts";
import { inRange, shortText, tableFromWire } from "./fields.ts";
import { identify } from "./login.ts";
import { NativeChannel } from "./native-channel.ts";
import { refusalOf } from "./refusals.ts";
import { decodeRequest, type Request } from "./requests.ts";
import { Code } from "./wire/codes.ts";
import { FrameReader } from "./wire/frame-reader.ts";
import { encodeFrame, type Fields, FrameType, type KnownType, type pb } from "./wire/frames.ts";
import { FIELDS_MAX_BYTES, PUBLISH_WINDOW_BYTES } from "./wire/limits.ts";

const HEARTBEAT_MAX_SECONDS = 0xffff;

/** One connection of the native protocol, from after its preamble: gives each request to its channel. */
export class NativeConnection extends Connection {
  // Room for all that a client may have sent before it heard of an alarm, so that its other channels are still read.
  protected override readonly heldMaxBytes = 2 * PUBLISH_WINDOW_BYTES;
  protected override hearsOfAlarms = true;
  protected override mayFinish = false;
  readonly #reader = new FrameReader(
    (type, bytes) => this.#onFrame(type, bytes),
    (detail) => new AmqpError("FRAME_ERROR", detail),
  );
  readonly #channels = new Map<number, NativeChannel>();
  #closeRequestId = 0;

  get unfinishedBytes(): number {
    return this.#reader.unfinishedBytes;
  }

  override onAlarm(): void {
    if (this.host.alarm === undefined) this.mayFinish = this.unfinishedBytes > 0;
    super.onAlarm();
  }

  sendHeartbeat(): void {
    this.#send(FrameType.HEARTBEAT, {});
  }

  forget(channelId: number): void {
    this.#channels.delete(channelId);
  }

  protected read(bytes: Buffer): void {
    this.#reader.read(bytes);
    if (this.host.alarm === undefined) this.mayFinish = this.unfinishedBytes > 0;
  }

  protected handleFrame(type: number, _channelId: number, { bytes }: Block): void {
    this.#handle(type, bytes);
  }

  protected refuse(channelId: number, error: AmqpError): boolean {
    if (error.reply.code === Code.frameError) return false;
    if (this.phase === "ended") return true;
    this.#channels.get(channelId)?.flush();
    this.#send(FrameType.RESPONSE, { requestId: this.causeId, channelId, error: refusalOf(error) });
    if (this.session === undefined) this.end();
    return true;
  }

  protected sendAlarm(reason: string | undefined): void {
    this.#send(FrameType.BLOCKED, { reason });
  }

  protected sendClose(reason: AmqpError): void {
    this.#send(FrameType.CLOSED, { error: refusalOf(reason) });
    this.end();
  }

  protected sendFarewell(): void {
    this.#respond(this.#closeRequestId, 0);
    this.link.end();
  }

  protected forgetChannels(): void {
    for (const channel of this.#channels.values()) channel.abandon();
    this.#channels.clear();
  }

  #send<Type extends KnownType>(type: Type, fields: Fields<Type>): void {
    this.output.copy(encodeFrame(type, fields));
  }

  #respond(requestId: number, channelId: number): void {
    if (requestId !== 0) this.#send(FrameType.RESPONSE, { requestId, channelId, ok: true });
  }

  #onFrame(type: number, bytes: Uint8Array): void {
    if (this.phase !== "leaving") this.#handle(type, bytes, this.mayFinish);
    this.mayFinish = false;
  }

  #handle(type: number, bytes: Uint8Array, isPastAlarm = false): void {
    const { phase, held } = this;
    if (phase === "quiesced" || phase === "closing" || phase === "ended") return;
    const request = decodeRequest(type, bytes);
    // Whatever follows a login waits for it.
    const channelId = phase === "handshake" ? 0 : request.channelId;
    const isPublish = type === FrameType.PUBLISH && this.#channels.has(channelId);
    if (!held.isSuspended(channelId)) {
      if (isPublish && this.host.alarm !== undefined && !isPastAlarm) this.block(channelId);
      else if (type === FrameType.GET && this.output.isBackedUp) this.awaitReader(channelId);
    }
    if (held.isSuspended(channelId)) {
      held.add(channelId, type, new Block(bytes as Buffer), 0, bytes.length);
      return;
    }
    this.causeId = request.requestId;
    this.hasJustPublished ||= isPublish;
    try {
      this.#dispatch(type, request);
    } catch (error) {
      this.fail(request.channelId, error);
    }
  }

  #dispatch(type: number, { requestId, channelId, bytes, frame }: Request): void {
    const { session } = this;
    if (frame === undefined) throw new AmqpError("NOT_IMPLEMENTED", `unknown request type ${type}`);
    if (session === undefined) {
      if (frame.type !== FrameType.LOGIN) throw new AmqpError("COMMAND_INVALID", "the first request must be LOGIN");
      const proceed = this.suspend(0);
      this.#logIn(frame.payload).then(() => proceed(), proceed);
    } else if (type === FrameType.LOGIN) throw new AmqpError("COMMAND_INVALID", "already logged in");
    else if (type === FrameType.HEARTBEAT) this.#respond(requestId, channelId);
    else if (type === FrameType.CONNECTION_CLOSE) {
      this.#closeRequestId = requestId;
      this.leave();
    } else if (type === FrameType.CHANNEL_OPEN) {
      this.#openChannel(channelId, session);
      this.#respond(requestId, channelId);
    } else {
      const channel = this.#channels.get(channelId);
      if (channel === undefined) throw new AmqpError("CHANNEL_ERROR", `channel ${channelId} is not open`);
      channel.onRequest(frame, bytes, requestId, this.readAtMs);
    }
  }

  async #logIn(login: pb.Login): Promise<void> {
    const { broker, version } = this.host;
    const heartbeatSeconds = inRange("heartbeat_seconds", login.heartbeatSeconds, 0, HEARTBEAT_MAX_SECONDS);
    const vhost = shortText("the virtual host's name", login.vhost || "/");
    const user = await identify(login, this.peer, this.host);
    if (this.phase !== "handshake") return;
    if (this.peer.refer?.(vhost)) return this.end();
    const mechanism = login.username === "" ? "EXTERNAL" : "PLAIN";
    const terms = {
      protocol: "Leveret",
      mechanism,
      properties: tableFromWire(login.clientProperties),
      heartbeatSeconds,
    };
    this.open(broker.openSession(vhost, user, this.clientFor(terms)));
    const { messageBytes: maxMessageBytes, channelsPerConnection: maxChannels } = broker.limits;
    this.#reader.payloadMaxBytes = maxMessageBytes + FIELDS_MAX_BYTES;
    this.link.startHeartbeat(heartbeatSeconds * 1000);
    const welcome = { version, maxMessageBytes, maxChannels };
    this.#send(FrameType.RESPONSE, { requestId: login.requestId, ok: true, welcome });
    if (this.host.alarm !== undefined) this.onAlarm();
  }

  #openChannel(channelId: number, session: Session): void {
    const max = this.host.broker.limits.channelsPerConnection;
    if (channelId === 0) throw new AmqpError("CHANNEL_ERROR", "channel 0 stands for the connection");
    if (this.#channels.has(channelId)) throw new AmqpError("CHANNEL_ERROR", `channel ${channelId} is already open`);
    if (this.#channels.size >= max) throw new AmqpError("NOT_ALLOWED", `reached maximum (${max}) of channels`);
    this.#channels.set(channelId, new NativeChannel(channelId, this, session));
  }
}
