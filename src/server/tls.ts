import { X509Certificate } from "node:crypto";
import { readFile } from "node:fs/promises";
import type { ServerOptions } from "node:http";
import { createServer as createHttpsServer, type Server as HttpsServer } from "node:https";
import type { ServerOpts, Socket } from "node:net";
import {
  createSecureContext,
  createServer,
  type SecureContextOptions,
  type Server,
  type TLSSocket,
  type TlsOptions,
} from "node:tls";
import type { ServerContext } from "./context.ts";
import type { Settings } from "./settings/schema.ts";

type TlsSettings = Settings["tls"];

const PROBLEMS: Readonly<Record<string, string>> = {
  ERR_OSSL_X509_KEY_VALUES_MISMATCH: "the key does not belong to the certificate",
  ERR_OSSL_BAD_DECRYPT: "the passphrase (tls.passphrase) is missing or wrong",
};

/** Reads a PEM file, and has `check` try it, so that a failure names the file at fault. */
async function readPem(
  what: string,
  path: string | undefined,
  check: (pem: Buffer) => void,
): Promise<Buffer | undefined> {
  if (path === undefined) return undefined;
  try {
    const pem = await readFile(path);
    check(pem);
    return pem;
  } catch (cause) {
    const { code = "", message } = cause as NodeJS.ErrnoException;
    const problem =
      PROBLEMS[code] ?? (code.startsWith("ERR_OSSL") ? `it is not a ${what} in PEM (${message})` : message);
    throw new Error(`cannot use the TLS ${what} ${path}: ${problem}`, { cause });
  }
}

async function readCredentials(settings: TlsSettings): Promise<SecureContextOptions> {
  const { passphrase } = settings;
  const cert = await readPem("certificate", settings.cert, (pem) => createSecureContext({ cert: pem }));
  const key = await readPem("key", settings.key, (pem) => createSecureContext({ cert, key: pem, passphrase }));
  // Node itself passes over an authority that it cannot read.
  const ca = await readPem("authority certificate", settings.ca, (pem) => new X509Certificate(pem));
  return { cert, key, ca, passphrase };
}

function certificateNameOf(socket: TLSSocket, from: TlsSettings["loginFrom"]): string | undefined {
  const certificate = socket.authorized ? socket.getPeerX509Certificate() : undefined;
  // As RFC 4514 writes it, and RabbitMQ: the most specific part first.
  if (from === "distinguished-name") return certificate?.subject?.split("\n").reverse().join(",");
  const commonName: unknown = certificate?.toLegacyObject().subject?.CN;
  return typeof commonName === "string" ? commonName : undefined;
}

/** Makes the servers that speak TLS, and keeps their certificates current. */
export class Tls {
  readonly #context: ServerContext;
  readonly #servers: Server[] = [];
  #credentials: SecureContextOptions;

  private constructor(context: ServerContext, credentials: SecureContextOptions) {
    this.#context = context;
    this.#credentials = credentials;
  }

  static async open(context: ServerContext): Promise<Tls> {
    return new Tls(context, await readCredentials(context.settings.tls));
  }

  get certificateExpiresMs(): number {
    return Date.parse(new X509Certificate(this.#credentials.cert as Buffer).validTo);
  }

  createServer(options: ServerOpts, accept: (socket: Socket, certificateName: string | undefined) => void): Server {
    const { ca, loginFrom } = this.#context.settings.tls;
    const server = createServer({ ...options, ...this.#options(), requestCert: ca !== undefined }, (socket) =>
      accept(socket, certificateNameOf(socket, loginFrom)),
    );
    return this.#adopt(server);
  }

  /** It asks for a certificate only if it must, because a browser would pass the question on. */
  createHttpServer(options: ServerOptions): HttpsServer {
    const requestCert = this.#context.settings.tls.requireClientCert;
    return this.#adopt(createHttpsServer({ ...options, ...this.#options(), requestCert }));
  }

  /** Reads the files again, for new connections. If they cannot be used, it rejects and nothing changes. */
  async reload(): Promise<void> {
    this.#credentials = await readCredentials(this.#context.settings.tls);
    for (const server of this.#servers) server.setSecureContext(this.#credentials);
  }

  #options(): TlsOptions {
    const { tls, limits } = this.#context.settings;
    return { ...this.#credentials, rejectUnauthorized: tls.requireClientCert, handshakeTimeout: limits.handshakeMs };
  }

  #adopt<Kind extends Server>(server: Kind): Kind {
    const { logger, lifecycle, settings } = this.#context;
    // Until its handshake ends, a socket belongs to nobody else who would count it or close it.
    const shaking = new Map<string, Socket>();
    const nameOf = (socket: Socket): string => `${socket.remoteAddress}:${socket.remotePort}`;
    server.on("connection", (socket: Socket) => {
      const name = nameOf(socket);
      shaking.set(name, socket);
      socket.on("close", () => shaking.get(name) === socket && shaking.delete(name));
    });
    server.on("secureConnection", (socket) => shaking.delete(nameOf(socket)));
    server.on("tlsClientError", (error: NodeJS.ErrnoException, socket) => {
      const reason = String(socket.authorizationError ?? error.code);
      // A load balancer's probe hangs up without a word.
      if (reason !== "ECONNRESET") logger.warn({ peer: socket.remoteAddress, reason }, "TLS handshake failed");
      socket.destroy();
    });
    server.maxConnections = settings.limits.connections;
    lifecycle.onStop(() => {
      for (const socket of shaking.values()) socket.destroy();
    });
    this.#servers.push(server);
    return server;
  }
}
