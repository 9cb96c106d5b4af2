import { connect } from "node:net";
import type { Duplex } from "node:stream";
import { connect as connectTls } from "node:tls";
import { createWebSocketStream, WebSocket } from "ws";
import { Block } from "../../src/message/block.ts";
import { getUint64 } from "../../src/message/byte-reader.ts";
import { ByteWriter, setUint64 } from "../../src/message/byte-writer.ts";
import { EMPTY_TABLE } from "../../src/message/field-value.ts";
import { FrameReader, type FrameSink } from "../../src/protocols/amqp/frame-reader.ts";
import {
  ACK,
  BASIC_ACK,
  BASIC_DELIVER,
  CONTENT_HEADER,
  FRAME,
  FRAME_MAX_BYTES,
  FrameType,
  PROTOCOL_HEADER,
  setFrameHead,
} from "../../src/protocols/amqp/frames.ts";
import { decodeMethod, encodeMethod } from "../../src/protocols/amqp/method-codec.ts";
import type { Method } from "../../src/protocols/amqp/methods.ts";
import { writeFrame } from "./frame.ts";
import { STAMP_BYTES } from "./publishes.ts";

const BACKED_UP_BYTES = 256 * 1024;

/** Reused from one delivery to the next. */
export interface Delivery {
  channelId: number;
  tag: number;
  redelivered: boolean;
  /** The first byte of the consumer tag, or 0 for a get. */
  consumer: number;
  bodyBytes: number;
  /** The start of the body. */
  readonly stamp: Block;
}

function dial({ protocol, hostname: host, port, origin }: URL): Duplex {
  if (protocol === "ws:") return createWebSocketStream(new WebSocket(origin, "amqp"));
  const address = { host, port: Number(port || (protocol === "amqps:" ? 5671 : 5672)) };
  // The benchmark's certificate is self-signed.
  return (
    protocol === "amqps:" ? connectTls({ ...address, rejectUnauthorized: false }) : connect(address)
  ).setNoDelay();
}

/** An AMQP client that does so little per message that the broker is what gets measured. */
export class WireClient implements FrameSink {
  out = new ByteWriter();
  onDelivery: (delivery: Delivery) => void = () => {};
  onConfirm: (channelId: number, tag: number, multiple: boolean) => void = () => {};
  onHeader: ((payload: Buffer) => void) | undefined;
  /** Called after each read, before what it led to is sent. */
  onRead: () => void = () => {};
  /** Rejects when the broker closes the connection or a channel, or refuses a publish. */
  readonly failed: Promise<never>;
  readonly #socket: Duplex;
  readonly #reader = new FrameReader(this);
  readonly #replies = new Map<number, { resolve(reply: Method): void; reject(error: Error): void }>();
  readonly #spareWriters: ByteWriter[] = [];
  readonly #delivery: Delivery = {
    channelId: 0,
    tag: 0,
    redelivered: false,
    consumer: 0,
    bodyBytes: 0,
    stamp: Block.allocate(STAMP_BYTES),
  };
  #bodySeen = 0;
  #failure: Error | undefined;
  #fail: (error: Error) => void = () => {};

  private constructor(socket: Duplex) {
    this.#socket = socket;
    this.#reader.payloadMaxBytes = FRAME_MAX_BYTES;
    this.failed = new Promise((_, reject) => {
      this.#fail = (error) => {
        this.#failure ??= error;
        reject(error);
        for (const waiting of this.#replies.values()) waiting.reject(error);
      };
    });
    this.failed.catch(() => {});
    socket.on("error", this.#fail).on("close", () => this.#fail(new Error("the broker closed the connection")));
    socket.on("data", (bytes: Buffer) => {
      this.#reader.read(new Block(bytes));
      this.onRead();
      this.flush();
    });
  }

  /** Logs in, and opens channels 1 to `channelCount`. */
  static async open(address: string, channelCount = 1): Promise<WireClient> {
    const url = new URL(address);
    const client = new WireClient(dial(url));
    client.out.bytes(PROTOCOL_HEADER);
    await client.reply(0);
    const response = `\0${decodeURIComponent(url.username)}\0${decodeURIComponent(url.password)}`;
    await client.call(0, {
      method: "connection.start-ok",
      clientProperties: EMPTY_TABLE,
      mechanism: "PLAIN",
      response,
      locale: "en_US",
    });
    client.send(0, { method: "connection.tune-ok", channelMax: 2047, frameMax: FRAME_MAX_BYTES, heartbeat: 0 });
    await client.call(0, {
      method: "connection.open",
      virtualHost: decodeURIComponent(url.pathname.slice(1)) || "/",
      capabilities: "",
      insist: false,
    });
    await client.onEachChannel(channelCount, { method: "channel.open", outOfBand: "" });
    return client;
  }

  get isBackedUp(): boolean {
    return this.#socket.writableLength > BACKED_UP_BYTES;
  }

  send(channelId: number, method: Method): void {
    writeFrame(this.out, FrameType.method, channelId, () => encodeMethod(this.out, method));
  }

  call(channelId: number, method: Method): Promise<Method> {
    this.send(channelId, method);
    return this.reply(channelId);
  }

  async onEachChannel(channelCount: number, method: Method): Promise<void> {
    await Promise.all(Array.from({ length: channelCount }, (_, index) => this.call(index + 1, method)));
  }

  reply(channelId: number): Promise<Method> {
    this.flush();
    if (this.#failure) return Promise.reject(this.#failure);
    return new Promise((resolve, reject) => this.#replies.set(channelId, { resolve, reject }));
  }

  ack(channelId: number, tag: number, multiple: boolean): void {
    const at = this.out.claim(ACK.bytes + FRAME.overheadBytes);
    const view = this.out.block.view;
    const start = at + FRAME.payloadAt;
    setFrameHead(view, at, FrameType.method, channelId, ACK.bytes);
    view.setInt32(start, BASIC_ACK);
    setUint64(view, start + ACK.tagAt, tag);
    view.setUint8(start + ACK.multipleAt, Number(multiple));
    view.setUint8(start + ACK.bytes, FRAME.endMarker);
  }

  /** `onSent` is called once the socket has taken it. */
  flush(onSent?: () => void): void {
    const writer = this.out;
    if (writer.length === 0) return;
    this.out = this.#spareWriters.pop() ?? new ByteWriter();
    this.#socket.write(writer.written(), () => {
      writer.length = 0;
      this.#spareWriters.push(writer);
      onSent?.();
    });
  }

  stopReading(): void {
    this.#socket.pause();
  }

  /** Hangs up without a word. */
  drop(): void {
    this.#socket.destroy();
  }

  async close(): Promise<void> {
    this.onDelivery = () => {};
    await this.call(0, { method: "connection.close", replyCode: 200, replyText: "", classId: 0, methodId: 0 });
    this.#socket.destroy();
  }

  onPublish(): boolean {
    return false;
  }

  onFrame(type: number, channelId: number, block: Block, start: number, end: number): void {
    const delivery = this.#delivery;
    const view = block.view;
    if (type === FrameType.body) {
      const stamp = delivery.stamp.bytes;
      for (let i = this.#bodySeen, at = start; i < STAMP_BYTES && at < end; ) stamp[i++] = view.getUint8(at++);
      this.#bodySeen += end - start;
      if (this.#bodySeen === delivery.bodyBytes) this.onDelivery(delivery);
    } else if (type === FrameType.header) {
      delivery.bodyBytes = getUint64(view, start + CONTENT_HEADER.bodySizeAt);
      this.#bodySeen = 0;
      this.onHeader?.(block.bytes.subarray(start, end));
    } else if (type !== FrameType.method) return;
    else if (view.getInt32(start) === BASIC_DELIVER) {
      const tagAt = start + 5 + view.getUint8(start + 4);
      delivery.channelId = channelId;
      delivery.consumer = view.getUint8(start + 5);
      delivery.tag = getUint64(view, tagAt);
      delivery.redelivered = view.getUint8(tagAt + 8) === 1;
    } else if (view.getInt32(start) === BASIC_ACK) {
      this.onConfirm(channelId, getUint64(view, start + ACK.tagAt), view.getUint8(start + ACK.multipleAt) === 1);
    } else this.#onMethod(channelId, decodeMethod(block, start, end));
  }

  #onMethod(channelId: number, method: Method): void {
    if (method.method === "channel.close" || method.method === "connection.close")
      this.#fail(new Error(method.replyText));
    else if (method.method === "basic.nack") this.#fail(new Error("a publish was refused"));
    else this.#replies.get(channelId)?.resolve(method);
  }
}
