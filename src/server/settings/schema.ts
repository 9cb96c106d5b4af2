import { DEFAULT_LIMITS, type Limits } from "../../broker/limits.ts";
import { type AlarmLimits, defaultAlarmLimits } from "../alarms.ts";
import {
  choice,
  count,
  DURATION,
  FILE,
  FILE_OR_OBJECT,
  FOLDER,
  HOST_AND_PORT,
  type Kind,
  listOf,
  NAME,
  ORIGIN,
  PORT,
  POSTGRES_URL,
  SWITCH,
  size,
  text,
} from "./kinds.ts";
import { Setting, type ValuesOf } from "./setting.ts";

const MIB = 1024 * 1024;
export const MESSAGE_CEILING_BYTES = 512 * MIB;
const ALARM_LIMITS = defaultAlarmLimits();

function limit<Given>(name: keyof Limits, kind: Kind<number, Given>, about: string): Setting<number, Given, number> {
  return new Setting(kind, DEFAULT_LIMITS[name], about);
}

// The ceilings are what AMQP's fields and the stored formats can hold.
const LIMITS = {
  messageBytes: limit("messageBytes", size(1, MESSAGE_CEILING_BYTES), "The largest message body."),
  transactionBytes: limit("transactionBytes", size(1, 1024 * MIB), "The most that one transaction may publish."),
  unfinishedBytes: limit("unfinishedBytes", size(1), "Partly received messages on all channels of one connection."),
  unackedPerChannel: limit("unackedPerChannel", count(), "Unacknowledged messages on one channel."),
  consumersPerChannel: limit("consumersPerChannel", count(), "Consumers on one channel."),
  channelsPerConnection: limit("channelsPerConnection", count(0xffff), "Channels on one connection."),
  connections: limit("connections", count(), "Messaging connections."),
  queues: limit("queues", count(), "Queues in one virtual host."),
  exchanges: limit("exchanges", count(), "Exchanges in one virtual host."),
  bindings: limit("bindings", count(), "Bindings in one virtual host."),
  handshakeMs: limit("handshakeMs", DURATION, "How long a new connection may take to log in."),
  memoryBytes: new Setting(size(1), ALARM_LIMITS.memoryBytes, "Publishers are blocked while more memory is in use.", {
    defaultNote: "60% of the machine's or container's memory",
  }),
  diskFreeBytes: new Setting(size(0), ALARM_LIMITS.diskFreeBytes, "Publishers are blocked while less disk is free."),
} satisfies Record<keyof (Limits & AlarmLimits), Setting>;

const TLS = {
  cert: new Setting(FILE, undefined, "The certificate, followed by its chain, in PEM. It turns TLS on."),
  key: new Setting(FILE, undefined, "The certificate's private key, in PEM."),
  passphrase: new Setting(text("text"), undefined, "The passphrase of an encrypted key.", { isSecret: true }),
  port: new Setting(PORT, 0, "The port for messaging over TLS.", { serveDefault: 5671 }),
  httpPort: new Setting(PORT, undefined, "The port for HTTPS.", { serveDefault: 15671 }),
  only: new Setting(SWITCH, false, "Open no port without TLS."),
  ca: new Setting(FILE, undefined, "The authorities whose client certificates are trusted, in PEM."),
  requireClientCert: new Setting(SWITCH, false, "Refuse TLS clients that have no trusted certificate."),
  loginFrom: new Setting(
    choice("common-name", "distinguished-name"),
    "common-name",
    "The part of a client certificate that names the user of an EXTERNAL login.",
  ),
};

/** Every setting of a broker. An entry here is an option, a TOML key, a variable, a flag and a row in the docs. */
export const SETTINGS = {
  dataDir: new Setting(FOLDER, undefined, "The folder to keep data in. It is made if need be.", {
    serveDefault: "./leveret-data",
  }),
  inMemory: new Setting(SWITCH, false, "Keep nothing on disk."),
  postgres: new Setting(POSTGRES_URL, undefined, "Join the cluster that keeps its data in this database.", {
    isSecret: true,
  }),
  advertise: new Setting(HOST_AND_PORT, undefined, "Where the cluster's other nodes reach this one."),
  host: new Setting(text("address"), "127.0.0.1", "The address to listen on. 0.0.0.0 is every IPv4 address."),
  port: new Setting(PORT, 0, "The port for messaging. 0 takes a free one.", { serveDefault: 5672 }),
  httpPort: new Setting(PORT, undefined, "The port for HTTP. 0 takes a free one.", { serveDefault: 15672 }),
  vhosts: new Setting(listOf(NAME), [], "Virtual hosts to add.", { flag: "vhost" }),
  definitions: new Setting(FILE_OR_OBJECT, undefined, "A definitions file to load at each start."),
  defaultUser: new Setting(NAME, "guest", "The administrator that a new broker starts with.", {
    rabbitVariable: "RABBITMQ_DEFAULT_USER",
  }),
  defaultPassword: new Setting(text("text"), "guest", "That user's password.", {
    rabbitVariable: "RABBITMQ_DEFAULT_PASS",
    isSecret: true,
  }),
  defaultVhost: new Setting(NAME, "/", "The virtual host that a new broker starts with.", {
    rabbitVariable: "RABBITMQ_DEFAULT_VHOST",
  }),
  allowedOrigins: new Setting(listOf(ORIGIN), [], "Web pages elsewhere that may use the HTTP API and WebSockets.", {
    flag: "allowed-origin",
  }),
  tls: TLS,
  limits: LIMITS,
};

export type Settings = ValuesOf<typeof SETTINGS>;
