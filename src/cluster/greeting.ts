import { Duplex } from "node:stream";

/** Far more than any handshake. Past it the client is not read from, and so runs into the handshake's deadline. */
const HEARD_MAX_BYTES = 2 * 1024 * 1024;

/**
 * Stands between a new client and the connection that greets it, and remembers what the client says. Once that has
 * named its virtual host, the socket can go to whoever serves it, with all it has said put back in.
 */
export class Greeting extends Duplex {
  readonly #socket: Duplex;
  readonly #heard: Buffer[] = [];
  #heardBytes = 0;
  #onReleased: (() => void) | undefined;

  constructor(socket: Duplex) {
    super();
    this.#socket = socket;
    socket.on("data", this.#hear).on("close", () => this.destroy());
    socket.on("error", () => {}); // "close" follows.
  }

  /** Calls back once the greeter has sent its last and ended. The socket is paused then. */
  release(onReleased: () => void): void {
    const socket = this.#socket;
    if (!socket.readable) return;
    this.#onReleased = onReleased;
    socket.pause().off("data", this.#hear);
    socket.unshift(Buffer.concat(this.#heard.splice(0)));
  }

  override _read(): void {}

  override _write(bytes: Buffer, _encoding: BufferEncoding, done: (error?: Error | null) => void): void {
    this.#socket.write(bytes, done);
  }

  override _final(done: () => void): void {
    done();
    if (this.#onReleased === undefined) this.#socket.end();
    else this.destroy();
  }

  override _destroy(error: Error | null, done: (error: Error | null) => void): void {
    if (this.#onReleased && this.writableEnded) this.#onReleased();
    else this.#socket.destroy();
    done(error);
  }

  readonly #hear = (bytes: Buffer): void => {
    this.#heard.push(bytes);
    this.#heardBytes += bytes.length;
    if (this.#heardBytes > HEARD_MAX_BYTES) this.#socket.pause();
    this.push(bytes);
  };
}
