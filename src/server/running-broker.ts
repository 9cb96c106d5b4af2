import { localHostOf, type Ports } from "./listen.ts";
import type { Settings } from "./settings/schema.ts";

/** Where a broker can be reached from its own machine. */
export interface Addresses {
  /** Goes straight into an AMQP client's `connect`. It is `tlsUrl` if there is no other. */
  readonly url: string;
  /** The port in `url`. */
  readonly port: number;
  readonly tlsUrl: string | undefined;
  readonly tlsPort: number | undefined;
  readonly httpPort: number | undefined;
  readonly httpsPort: number | undefined;
}

export interface RunningBroker extends Addresses, AsyncDisposable {
  /** Resolves once the broker has stopped: to undefined after `close`, or to the storage failure that stopped it. */
  readonly stopped: Promise<Error | undefined>;
  /** The time as messages see it. */
  nowMs(): number;
  /** Moves a manual clock forward, and resolves when all that fell due has happened. */
  advance(ms: number): Promise<void>;
  /** Reads the TLS files again, for new connections. If they cannot be used, it rejects and the old ones stay. */
  reloadCertificates(): Promise<void>;
  /** Closes connections, syncs, and lets go of every handle. Rejects if storage has failed. */
  close(): Promise<void>;
}

export function addressesOf(settings: Settings, clients: Ports, http: Ports | undefined): Addresses {
  const login = [settings.defaultUser, settings.defaultPassword].map(encodeURIComponent).join(":");
  const path = settings.defaultVhost === "/" ? "" : `/${encodeURIComponent(settings.defaultVhost)}`;
  const urlOf = (scheme: string, port: number): string =>
    `${scheme}://${login}@${localHostOf(settings.host)}:${port}${path}`;
  const port = (clients.plain ?? clients.secure) as number;
  return {
    url: urlOf(clients.plain === undefined ? "amqps" : "amqp", port),
    port,
    tlsUrl: clients.secure === undefined ? undefined : urlOf("amqps", clients.secure),
    tlsPort: clients.secure,
    httpPort: http?.plain,
    httpsPort: http?.secure,
  };
}
