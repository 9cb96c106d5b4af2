import { connect, type Socket } from "node:net";
import { bytes, decodeMethod, type Fields, FRAME, type Method, method, PROTOCOL_HEADER } from "./frames.ts";

export interface Handshake {
  /** Fields that replace those of a correct `connection.start-ok`. */
  startOk?: Fields;
  /** Fields that replace those of a correct `connection.tune-ok`. */
  tuneOk?: Fields;
  vhost?: string;
}

const CAPABILITIES = { authentication_failure_close: true, consumer_cancel_notify: true };
const CARRIES_CONTENT = new Set(["basic.deliver", "basic.get-ok", "basic.return"]);
const PAYLOAD_AT = 7;
const PROPERTIES_AT = 12;

const isClosure = ({ name }: Method) => name.endsWith(".close") || name === "dropped";

/** A client that sends exactly the bytes it is given, for what no client library will send. */
export class RawClient {
  readonly socket: Socket;
  readonly #url: URL;
  #unread = bytes();
  #ended = false;
  #wake = () => {};

  constructor(url: string) {
    this.#url = new URL(url);
    this.socket = connect({ host: this.#url.hostname, port: Number(this.#url.port || 5672), noDelay: true });
    this.socket.on("data", (chunk) => {
      this.#unread = Buffer.concat([this.#unread, chunk]);
      this.#wake();
    });
    this.socket.on("error", () => {}); // A reset is one of the ways to be dropped; "close" follows it.
    this.socket.on("close", () => {
      this.#ended = true;
      this.#wake();
    });
  }

  /** Runs the handshake as far as it succeeds, and returns the broker's last answer. */
  async handshake({ startOk, tuneOk, vhost = "/" }: Handshake = {}): Promise<Method> {
    const tune = await this.login(startOk);
    if (tune.name !== "connection.tune") return tune;
    this.send("connection.tune-ok", { ...tune, heartbeat: 0, ...tuneOk });
    return this.call("connection.open", { vhost });
  }

  /** Runs the handshake up to `connection.start-ok`, and returns the answer to that. */
  async login(startOk?: Fields): Promise<Method> {
    this.write(PROTOCOL_HEADER);
    await this.expect("connection.start");
    return this.call("connection.start-ok", {
      properties: { capabilities: CAPABILITIES },
      mechanism: "PLAIN",
      response: `\0${this.#url.username}\0${this.#url.password}`,
      locale: "en_US",
      ...startOk,
    });
  }

  /** Completes the handshake and opens channel 1. */
  async open(options?: Handshake): Promise<this> {
    const answer = await this.handshake(options);
    if (answer.name !== "connection.open-ok") throw new Error(`handshake failed: ${JSON.stringify(answer)}`);
    this.send("channel.open");
    await this.expect("channel.open-ok");
    return this;
  }

  write(...frames: Buffer[]): void {
    this.socket.write(Buffer.concat(frames));
  }

  send(name: string, fields?: Fields, channel?: number): void {
    this.write(method(name, fields, channel));
  }

  /** Sends a method and returns whatever comes next. */
  call(name: string, fields?: Fields, channel?: number): Promise<Method> {
    this.send(name, fields, channel);
    return this.next();
  }

  /**
   * The next method with its `channel`, and for a message its encoded `properties`, its `body` and the sizes of its
   * `bodyFrames`. A heartbeat is named "heartbeat", and the end of the socket "dropped".
   */
  async next(): Promise<Method> {
    const first = await this.#nextFrame();
    if (!first) return { name: "dropped" };
    if (first.type === FRAME.heartbeat) return { name: "heartbeat", channel: first.channel };
    if (first.type !== FRAME.method) throw new Error(`expected a method, got a frame of type ${first.type}`);
    const received = { ...decodeMethod(first.payload), channel: first.channel };
    return CARRIES_CONTENT.has(received.name) ? { ...received, ...(await this.#content(first.channel)) } : received;
  }

  /** The next method, which must be `name`. */
  async expect(name: string): Promise<Method> {
    const received = await this.next();
    if (received.name !== name) throw new Error(`expected ${name}, got ${JSON.stringify(received)}`);
    return received;
  }

  /** A round trip that changes nothing. Returns what arrived before its answer, and fails if anything closes. */
  async sync(channel = 1): Promise<Method[]> {
    this.send("channel.flow", { active: true }, channel);
    const earlier: Method[] = [];
    for (;;) {
      const received = await this.next();
      if (received.name === "channel.flow-ok") return earlier;
      if (isClosure(received)) throw new Error(`unexpected ${JSON.stringify(received)}`);
      earlier.push(received);
    }
  }

  /** Skips to the next `channel.close`, `connection.close` or "dropped". */
  async closure(): Promise<Method> {
    for (;;) {
      const received = await this.next();
      if (isClosure(received)) return received;
    }
  }

  /** Waits for the broker to end the socket, and returns the bytes not yet read. */
  async rest(): Promise<Buffer> {
    await this.#buffered(Number.POSITIVE_INFINITY);
    return this.#unread;
  }

  async #content(channel: number) {
    const payloadOf = async (type: number) => {
      const received = await this.#nextFrame();
      if (received?.type !== type || received.channel !== channel) throw new Error("content was interrupted");
      return received.payload;
    };
    const header = await payloadOf(FRAME.header);
    const parts: Buffer[] = [];
    let missingBytes = Number(header.readBigUInt64BE(4));
    while (missingBytes > 0) {
      const part = await payloadOf(FRAME.body);
      parts.push(part);
      missingBytes -= part.length;
    }
    return {
      properties: header.subarray(PROPERTIES_AT),
      body: Buffer.concat(parts).toString("latin1"),
      bodyFrames: parts.map((part) => part.length),
    };
  }

  async #nextFrame() {
    if (!(await this.#buffered(PAYLOAD_AT))) return undefined;
    const end = PAYLOAD_AT + this.#unread.readUInt32BE(3);
    if (!(await this.#buffered(end + 1))) return undefined;
    const frame = this.#unread;
    if (frame[end] !== FRAME.end) throw new Error("the broker sent a bad frame end");
    this.#unread = frame.subarray(end + 1);
    return { type: frame.readUInt8(0), channel: frame.readUInt16BE(1), payload: frame.subarray(PAYLOAD_AT, end) };
  }

  async #buffered(count: number): Promise<boolean> {
    while (this.#unread.length < count && !this.#ended) {
      await new Promise<void>((resolve) => {
        this.#wake = resolve;
      });
    }
    return this.#unread.length >= count;
  }
}
