export interface Endpoint {
  readonly isWebSocket: boolean;
  readonly isSecure: boolean;
  /** As in a URL: an IPv6 address has brackets. */
  readonly host: string;
  readonly port: number;
  readonly username: string | undefined;
  readonly password: string | undefined;
  readonly vhost: string;
}

const PLAIN = { isWebSocket: false, isSecure: false, port: 5672 };
const SECURE = { isWebSocket: false, isSecure: true, port: 5671 };

// Both protocols share a port, so the URL that AMQP clients are given serves here too.
const SCHEMES = new Map([
  ["leveret:", PLAIN],
  ["leverets:", SECURE],
  ["amqp:", PLAIN],
  ["amqps:", SECURE],
  ["ws:", { isWebSocket: true, isSecure: false, port: 80 }],
  ["wss:", { isWebSocket: true, isSecure: true, port: 443 }],
]);

/** Its errors do not quote the URL, which holds a password. */
export function parseEndpoint(given: string | URL): Endpoint {
  const url = URL.canParse(String(given)) ? new URL(given) : undefined;
  const scheme = url && SCHEMES.get(url.protocol);
  if (url === undefined || scheme === undefined || url.hostname === "") {
    const schemes = [...SCHEMES.keys()].map((name) => `${name}//`).join(", ");
    throw new TypeError(
      `the broker's URL must look like leveret://user:password@host:port/vhost, with each part percent-encoded, and begin with one of ${schemes}`,
    );
  }
  try {
    return {
      ...scheme,
      host: url.hostname,
      port: url.port === "" ? scheme.port : Number(url.port),
      username: decodeURIComponent(url.username) || undefined,
      password: url.username === "" ? undefined : decodeURIComponent(url.password),
      vhost: decodeURIComponent(url.pathname.slice(1)) || "/",
    };
  } catch {
    throw new TypeError("the broker's URL has a stray %: write it as %25");
  }
}

export function nameOf({ host, port }: Endpoint): string {
  return `${host}:${port}`;
}
