import { assertKnown, text, whole } from "./checks.ts";

/** Passed on to Node's `tls.connect`. A browser makes these choices itself. */
export interface TlsOptions {
  /** The authorities to trust, in PEM, instead of the system's. */
  readonly ca?: string | Uint8Array | undefined;
  /** A client certificate. If no user is given, the broker logs in the one that it names. */
  readonly cert?: string | Uint8Array | undefined;
  readonly key?: string | Uint8Array | undefined;
  readonly passphrase?: string | undefined;
  /** The name that the broker's certificate must have. Default: the URL's host. */
  readonly servername?: string | undefined;
  readonly rejectUnauthorized?: boolean | undefined;
}

export interface ConnectOptions {
  /** These override the URL. Default: guest. */
  readonly username?: string | undefined;
  readonly password?: string | undefined;
  /** What operators see this connection called. */
  readonly name?: string | undefined;
  readonly tls?: TlsOptions | undefined;
  /** The path that `ws://` and `wss://` ask for, for the sake of a proxy. Default: `/ws`. */
  readonly webSocketPath?: string | undefined;
  /** A connection that is silent for twice this long counts as lost. 0 for never. Default: 15. */
  readonly heartbeatSeconds?: number | undefined;
  /** How long each host gets to accept the login. Default: 10,000. */
  readonly connectTimeoutMs?: number | undefined;
  /** With false, a lost connection is closed. Default: true, and it tries until it is closed. */
  readonly reconnect?: boolean | undefined;
  /** The longest that a call waits for the connection to come back. Default: 30,000. */
  readonly offlineTimeoutMs?: number | undefined;
  /** The longest that `close` waits for the answers to earlier calls. Default: 10,000. */
  readonly closeTimeoutMs?: number | undefined;
  /** While unanswered calls hold this much memory, further ones reject with `BufferFullError`. Default: 256 MiB. */
  readonly maxBufferedBytes?: number | undefined;
}

export type Settings = ReturnType<typeof resolveSettings>;

export function resolveSettings(options: ConnectOptions) {
  const optionalText = (name: "username" | "password" | "name"): string | undefined =>
    options[name] === undefined ? undefined : text(name, options[name]);
  const settings = {
    username: optionalText("username"),
    password: optionalText("password"),
    name: optionalText("name"),
    tls: options.tls,
    webSocketPath: text("webSocketPath", options.webSocketPath ?? "/ws"),
    heartbeatSeconds: whole("heartbeatSeconds", options.heartbeatSeconds ?? 15, 0, 0xffff),
    connectTimeoutMs: whole("connectTimeoutMs", options.connectTimeoutMs ?? 10_000, 1),
    reconnect: options.reconnect ?? true,
    offlineTimeoutMs: whole("offlineTimeoutMs", options.offlineTimeoutMs ?? 30_000, 1),
    closeTimeoutMs: whole("closeTimeoutMs", options.closeTimeoutMs ?? 10_000, 1),
    maxBufferedBytes: whole("maxBufferedBytes", options.maxBufferedBytes ?? 256 * 2 ** 20, 1, Number.MAX_SAFE_INTEGER),
  } satisfies Record<keyof ConnectOptions, unknown>;
  assertKnown(options, Object.keys(settings) as (keyof ConnectOptions)[]);
  return settings;
}
