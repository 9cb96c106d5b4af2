import { readFile } from "node:fs/promises";
import { unescape as unescapeQuery } from "node:querystring";
import type { ConnectionOptions } from "node:tls";
import { localHostOf } from "../../server/listen.ts";
import { CommandError, Exit } from "../exit.ts";
import { configure } from "../serve/configuration.ts";

export interface TargetFlags {
  readonly url?: string;
  readonly user?: string;
  readonly password?: string;
  readonly vhost?: string;
  readonly ca?: string;
  readonly cert?: string;
  readonly key?: string;
  readonly timeout: number;
}

/** The broker that a command talks to, and as whom. */
export interface Target {
  /** Without credentials, so it can be shown. */
  readonly url: URL;
  readonly user: string;
  readonly password: string;
  /** For commands that act on one. */
  readonly vhost: string;
  readonly tls: { readonly ca?: Buffer; readonly cert?: Buffer; readonly key?: Buffer } & Pick<
    ConnectionOptions,
    "allowPartialTrustChain" | "checkServerIdentity"
  >;
  readonly timeoutMs: number;
}

type Whereabouts = Pick<Target, "url" | "user" | "password" | "vhost"> & { readonly ownCertificate?: string };

function fromUrl(text: string): Whereabouts {
  const url = URL.parse(text.includes("://") ? text : `http://${text}`);
  if (url?.protocol !== "http:" && url?.protocol !== "https:") {
    throw new CommandError(Exit.usage, "the URL must be that of the broker's HTTP port, as in http://127.0.0.1:15672");
  }
  const [user, password] = [url.username, url.password].map((part) => unescapeQuery(part) || "guest") as [
    string,
    string,
  ];
  return { url: new URL(url.origin + url.pathname), user, password, vhost: "/" };
}

/** The broker that `leveret serve` would start here, so that commands work as they are beside it, in a container too. */
async function fromSettings(environment: NodeJS.ProcessEnv): Promise<Whereabouts> {
  const settings = await configure(new Map(), environment, environment.LEVERET_CONFIG);
  const [scheme, port] = settings.tls.only ? ["https", settings.tls.httpPort] : ["http", settings.httpPort];
  return {
    url: new URL(`${scheme}://${localHostOf(settings.host)}:${port}`),
    user: settings.defaultUser,
    password: settings.defaultPassword,
    vhost: settings.defaultVhost,
    ownCertificate: settings.tls.only ? settings.tls.cert : undefined,
  };
}

/** A certificate seldom names the loopback address, so the broker here is known by having the one in its settings. */
async function trustOnly(certificatePath: string): Promise<Target["tls"]> {
  const { X509Certificate } = await import("node:crypto");
  const ca = await readFile(certificatePath);
  const { fingerprint256 } = new X509Certificate(ca);
  return {
    ca,
    allowPartialTrustChain: true,
    checkServerIdentity: (_, shown) =>
      shown.fingerprint256 === fingerprint256 ? undefined : new Error(`its certificate is not ${certificatePath}`),
  };
}

export async function targetOf(flags: TargetFlags, environment: NodeJS.ProcessEnv): Promise<Target> {
  const found = flags.url ? fromUrl(flags.url) : await fromSettings(environment);
  const [ca, cert, key] = await Promise.all(
    [flags.ca, flags.cert, flags.key].map((path) => (path ? readFile(path) : undefined)),
  );
  return {
    url: found.url,
    user: flags.user || found.user,
    password: flags.password || found.password,
    vhost: flags.vhost ?? found.vhost,
    tls: { cert, key, ...(found.ownCertificate && !ca ? await trustOnly(found.ownCertificate) : { ca }) },
    timeoutMs: flags.timeout,
  };
}
