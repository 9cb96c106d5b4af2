import type { IncomingMessage, ServerResponse } from "node:http";
import { Agent, createServer, type RequestOptions, request, type Server } from "node:https";
import type { Socket } from "node:net";
import type { Duplex } from "node:stream";
import { buffer } from "node:stream/consumers";
import type { ConnectionOptions } from "node:tls";
import { deserialize, serialize } from "node:v8";
import type { Logger } from "../broker/logger.ts";

/** Changes when nodes of different versions could no longer understand each other. */
const PROTOCOL = "leveret-link-1";
const HANDSHAKE_MS = 10_000;
const IDLE_MS = 30_000;
const KEEP_ALIVE_MS = 60_000;

// The one suite allowed has no certificates, so each side has proved that it knows the key, and keeps forward secrecy.
// TLS 1.3 would also let a server that does not know the key go on with a certificate.
const TLS = { minVersion: "TLSv1.2", maxVersion: "TLSv1.2", ciphers: "ECDHE-PSK-CHACHA20-POLY1305" } as const;

/** Asks the node at an address. It rejects if that node does not answer, or its handler throws. */
export type Ask<Question, Answer> = (address: string, question: Question, signal: AbortSignal) => Promise<Answer>;

/** An address is a host and a port, as in a URL. */
export function endpointOf(address: string): { host: string; port: number } {
  const { hostname, port } = new URL(`link://${address}`);
  return { host: hostname.replace(/^\[|\]$/g, ""), port: Number(port) };
}

/** How nodes talk to each other: HTTP inside TLS, on a key that only those who can read the database know. */
export class NodeLink {
  readonly server: Server;
  readonly #agent: Agent;
  readonly #logger: Logger;
  readonly #handlers = new Map<string | undefined, (question: never) => unknown>();
  readonly #sockets = new Set<Duplex>();

  constructor(key: Buffer, logger: Logger) {
    this.#logger = logger;
    const pskCallback = (_socket: unknown, identity: string): Buffer | null => (identity === PROTOCOL ? key : null);
    this.server = createServer({ ...TLS, pskCallback, handshakeTimeout: HANDSHAKE_MS, noDelay: true });
    // The caller closes idle connections first, so that it never sends on one that is being closed.
    this.server.keepAliveTimeout = 2 * IDLE_MS;
    this.server.on("request", (question, answer) => void this.#answer(question, answer));
    this.server.on("connection", (socket) => {
      this.#sockets.add(socket);
      socket.on("close", () => this.#sockets.delete(socket));
    });
    const options: ConnectionOptions = {
      ...TLS,
      pskCallback: () => ({ psk: key, identity: PROTOCOL }),
      checkServerIdentity: () => undefined,
    };
    this.#agent = new Agent({ ...options, keepAlive: true, timeout: IDLE_MS, maxCachedSessions: 0 });
  }

  /** Answers a kind of question from now on, and returns the way to put it to other nodes. Values are cloned. */
  offer<Question, Answer>(name: string, handler: (question: Question) => Answer): Ask<Question, Awaited<Answer>> {
    const path = `/${name}`;
    this.#handlers.set(path, handler);
    return async (address, question, signal): Promise<Awaited<Answer>> => {
      const response = await new Promise<IncomingMessage>((resolve, reject) => {
        const options = { ...this.#optionsFor(address), method: "POST", path, signal };
        request(options, resolve).on("error", reject).end(serialize(question));
      });
      const bytes = await buffer(response);
      if (response.statusCode !== 200) throw new Error(`the node at ${address} failed; see its log`);
      return deserialize(bytes);
    };
  }

  offers(name: string): boolean {
    return this.#handlers.has(`/${name}`);
  }

  /** Resolves to a paused stream of bytes, if the other node takes it. */
  openStream(address: string, query: URLSearchParams, signal: AbortSignal): Promise<Duplex> {
    return new Promise((resolve, reject) => {
      const headers = { connection: "upgrade", upgrade: PROTOCOL };
      const asking = request({ ...this.#optionsFor(address), path: `/?${query}`, headers });
      const abort = (): void => void asking.destroy(signal.reason);
      signal.addEventListener("abort", abort);
      // The other node says nothing more until it is spoken to.
      asking.on("upgrade", (_response, socket) => resolve(forStreaming(socket))).on("error", reject);
      asking.on("close", () => {
        signal.removeEventListener("abort", abort);
        reject(new Error("the node refused the stream"));
      });
      asking.end();
    });
  }

  /** `consider` returns what to do once the stream is agreed on, or nothing to refuse it. */
  onStream(consider: (socket: Duplex, query: URLSearchParams) => (() => void) | undefined): void {
    this.server.on("upgrade", ({ url = "", socket }) => {
      const take = consider(socket, new URLSearchParams(url.slice("/?".length)));
      if (take === undefined) return void socket.destroy();
      forStreaming(socket).write(`HTTP/1.1 101 OK\r\nconnection: upgrade\r\nupgrade: ${PROTOCOL}\r\n\r\n`);
      take();
    });
  }

  close(): void {
    this.#agent.destroy();
    for (const socket of this.#sockets) socket.destroy();
  }

  #optionsFor(address: string): RequestOptions {
    return { ...endpointOf(address), agent: this.#agent };
  }

  async #answer(question: IncomingMessage, answer: ServerResponse): Promise<void> {
    const handler = this.#handlers.get(question.url);
    // This node is still starting.
    if (handler === undefined) return void answer.writeHead(503).end();
    try {
      answer.end(serialize(await handler(deserialize(await buffer(question)) as never)));
    } catch (error) {
      this.#logger.error({ err: error }, "cannot answer another node");
      answer.writeHead(500).end();
    }
  }
}

/** Makes an HTTP socket behave as a client's does. */
function forStreaming(socket: Socket): Socket {
  socket.allowHalfOpen = false;
  return socket.setTimeout(0).setNoDelay(true).setKeepAlive(true, KEEP_ALIVE_MS);
}
