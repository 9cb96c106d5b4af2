import { once } from "node:events";
import type { AddressInfo, Server } from "node:net";

const BACKLOG = 4096;

const PROBLEMS: Readonly<Record<string, string>> = {
  EADDRINUSE: "the port is in use",
  EACCES: "this user may not use the port",
  EADDRNOTAVAIL: "the address does not belong to this machine",
  ENOTFOUND: "the host name is unknown",
};

/** Resolves to the port, which the system chooses if 0 is given. */
export async function listen(server: Server, purpose: string, host: string, port: number): Promise<number> {
  try {
    server.listen({ host, port, backlog: BACKLOG });
    await once(server, "listening");
  } catch (cause) {
    const { code = "", message } = cause as NodeJS.ErrnoException;
    throw new Error(`cannot listen for ${purpose} on ${host}:${port}: ${PROBLEMS[code] ?? message}`, { cause });
  }
  return (server.address() as AddressInfo).port;
}

/** Resolves once its connections have closed too. */
export function stopListening(server: Server): Promise<void> {
  return new Promise((resolve) => server.close(() => resolve()));
}

/** The host part of a URL by which this machine reaches a listener. */
export function localHostOf(host: string): string {
  if (host === "0.0.0.0" || host === "::") return "127.0.0.1";
  return host.includes(":") ? `[${host}]` : host;
}
