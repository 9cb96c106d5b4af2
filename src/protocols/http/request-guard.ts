import type { IncomingMessage } from "node:http";
import { isIP } from "node:net";
import { hostname } from "node:os";
import type { Peer } from "../transport/host.ts";
import { peerOf } from "../transport/peer.ts";

const FORWARDING_HEADER = /^(via|forwarded|x-forwarded-.*|(x-real|x-client|true-client|cf-connecting)-ip)$/;

export interface Screening {
  /** Why the request must not be served, if it must not. */
  readonly refusal: string | undefined;
  /** `isLoopback` is false behind a proxy, even one on this machine. */
  readonly peer: Peer;
}

function parseUrl(text: string): URL | undefined {
  return URL.canParse(text) ? new URL(text) : undefined;
}

/** Any other name may be a foreign site's, pointed at this machine to make its page look like one of ours. */
function isOwnHost(host: string, allowedOrigins: readonly string[]): boolean {
  const name = parseUrl(`http://${host}`)?.hostname ?? "";
  if (name === "localhost" || name.endsWith(".localhost") || name.startsWith("[") || isIP(name) !== 0) return true;
  return name === hostname().toLowerCase() || allowedOrigins.some((origin) => parseUrl(origin)?.hostname === name);
}

/**
 * A page can add a forwarding header, but cannot change these two: its browser names the port that it connected to, and
 * asks to keep the connection alive. A proxy has a port of its own or, as a sidecar, drops the Connection header.
 */
function isStraightFromBrowser({ headers, socket }: IncomingMessage): boolean {
  const port = Number(parseUrl(`http://${headers.host}`)?.port || 80);
  return port === socket.localPort && headers.connection?.toLowerCase() === "keep-alive";
}

export function isListedOrigin(origin: string, allowedOrigins: readonly string[]): boolean {
  return origin !== "null" && allowedOrigins.some((allowed) => parseUrl(allowed)?.origin === origin);
}

function isOwnOrigin(origin: string, { headers }: IncomingMessage): boolean {
  const url = parseUrl(origin);
  const hosts = [headers.host, headers["x-forwarded-host"]];
  return url !== undefined && hosts.some((host) => host && parseUrl(`${url.protocol}//${host}`)?.host === url.host);
}

function foreignPageOf(request: IncomingMessage, allowedOrigins: readonly string[]): string | undefined {
  const { origin, "sec-fetch-site": site, "sec-fetch-mode": mode } = request.headers;
  if (origin !== undefined) {
    return isOwnOrigin(origin, request) || isListedOrigin(origin, allowedOrigins) ? undefined : origin;
  }
  // Images and scripts are fetched without an Origin. Following a link is the user's own doing.
  return (site === "cross-site" || site === "same-site") && mode !== "navigate" ? "another site" : undefined;
}

/** Keeps foreign web pages out, and says where a request or a WebSocket upgrade really comes from. */
export function screenRequest(request: IncomingMessage, allowedOrigins: readonly string[]): Screening {
  const direct = peerOf(request.socket);
  const { host } = request.headers;
  const isForwarded = Object.keys(request.headers).some((name) => FORWARDING_HEADER.test(name));
  const isLoopback = !isForwarded && direct.isLoopback;
  const peer = { ...direct, isLoopback };

  // A false name lets a foreign page reach what listens only on this machine. A proxy's callers use names we cannot know.
  const isLocal = isLoopback || (direct.isLoopback && isStraightFromBrowser(request));
  if (isLocal && host !== undefined && !isOwnHost(host, allowedOrigins)) {
    return { peer, refusal: `'${host}' is not a name of this broker: add its URL to the allowed origins` };
  }
  const page = foreignPageOf(request, allowedOrigins);
  if (page === undefined) return { peer, refusal: undefined };
  return { peer, refusal: `a page from ${page} may not use this broker: it is not among the allowed origins` };
}
