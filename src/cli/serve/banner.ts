import { resolve } from "node:path";
import { localHostOf } from "../../server/listen.ts";
import type { Addresses } from "../../server/running-broker.ts";
import type { Settings } from "../../server/settings/schema.ts";
import { VERSION } from "../../server/version.ts";
import { printable } from "../printable.ts";
import { withoutPasswords } from "./stream-logger.ts";

/** Says where a broker listens, and what to try next. */
export function banner(broker: Addresses, settings: Settings, hasLogin: boolean): string {
  const { host, dataDir, advertise, defaultPassword } = settings;
  const amqp = (url: string | undefined): string | undefined => {
    if (!hasLogin) return url?.replace(/\/\/[^@]*@/, "//");
    return url && defaultPassword !== "guest" ? withoutPasswords(url) : url;
  };
  const web = (scheme: string, port: number | undefined): string | undefined =>
    port === undefined ? undefined : `${scheme}://${localHostOf(host)}:${port}`;
  const places = {
    AMQP: broker.url === broker.tlsUrl ? undefined : amqp(broker.url),
    AMQPS: amqp(broker.tlsUrl),
    HTTP: web("http", broker.httpPort),
    HTTPS: web("https", broker.httpsPort),
    Node: advertise,
    Data: dataDir ? resolve(dataDir) : advertise ? "in PostgreSQL" : "in memory: nothing outlives this process",
  };
  const rows = Object.entries(places).flatMap(([name, place]) =>
    place ? `  ${name.padEnd(7)}${printable(place)}` : [],
  );
  const what = hasLogin ? "the AMQP URL" : "the AMQP URL and a login";
  return `Leveret ${VERSION} is listening on ${host}:${broker.port}

${rows.join("\n")}

Give ${what} to any RabbitMQ client, or try: curl ${places.HTTP ?? places.HTTPS}/health
Ctrl+C stops it.`;
}
