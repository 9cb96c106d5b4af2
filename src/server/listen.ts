import { once } from "node:events";
import type { AddressInfo, Server } from "node:net";
import type { ServerContext } from "./context.ts";

const BACKLOG = 4096;

const PROBLEMS: Readonly<Record<string, string>> = {
  EADDRINUSE: "the port is in use",
  EACCES: "this user may not use the port",
  EADDRNOTAVAIL: "the address does not belong to this machine",
  ENOTFOUND: "the host name is unknown",
};

/** The ports of a service. One that is not open is undefined. */
export interface Ports {
  readonly plain: number | undefined;
  readonly secure: number | undefined;
}

/** Listens until the server stops, and resolves to the port, which the system chooses if 0 is given. */
export async function listen(context: ServerContext, server: Server, purpose: string, port: number): Promise<number> {
  const { host } = context.settings;
  try {
    server.listen({ host, port, backlog: BACKLOG });
    await once(server, "listening");
  } catch (cause) {
    const { code = "", message } = cause as NodeJS.ErrnoException;
    throw new Error(`cannot listen for ${purpose} on ${host}:${port}: ${PROBLEMS[code] ?? message}`, { cause });
  }
  server.on("error", (error) => context.logger.error({ err: error, purpose }, "cannot accept a connection"));
  // Its connections are closed by whoever it handed them to.
  context.lifecycle.onStop(() => void server.close());
  return (server.address() as AddressInfo).port;
}

/** The host part of a URL by which this machine reaches a listener. */
export function localHostOf(host: string): string {
  if (host === "0.0.0.0" || host === "::") return "127.0.0.1";
  return host.includes(":") ? `[${host}]` : host;
}
