import type { User } from "../../broker/access/entries.ts";
import { RABBITMQ_VERSION } from "../../broker/compatibility.ts";
import type { Session, SessionClient, Terms } from "../../broker/session.ts";
import { type ByteString, toByteString } from "../../message/block.ts";
import { AmqpError } from "../../message/errors.ts";
import { EMPTY_TABLE, Field, type FieldTable } from "../../message/field-value.ts";
import type { Host, Peer } from "../transport/host.ts";
import { FRAME_MAX_BYTES, FRAME_MIN_BYTES } from "./frames.ts";
import type { Method, MethodName } from "./methods.ts";
import { EXTERNAL, mechanismsFor, readCredentials } from "./sasl.ts";

const HEARTBEAT_SECONDS = 60;

const CAPABILITIES = [
  "publisher_confirms",
  "exchange_exchange_bindings",
  "basic.nack",
  "consumer_cancel_notify",
  "connection.blocked",
  "consumer_priorities",
  "authentication_failure_close",
  "per_consumer_qos",
  "direct_reply_to",
];

/** Clients switch features on by product and version, so those name the RabbitMQ that Leveret is compatible with. */
function serverProperties({ version, broker }: Host): FieldTable {
  return new Map([
    ["capabilities", Field.table(new Map(CAPABILITIES.map((name) => [name, Field.bool(true)])))],
    ["cluster_name", Field.string(toByteString(broker.directory.clusterName))],
    ["product", Field.string("RabbitMQ")],
    ["version", Field.string(RABBITMQ_VERSION)],
    ["platform", Field.string(`Leveret ${version} on Node.js ${process.versions.node}`)],
    ["information", Field.string("This is Leveret, a broker that is compatible with RabbitMQ. MIT licence.")],
    ["leveret_version", Field.string(version)],
  ]);
}

export type Tuning = Method<"connection.tune-ok">;

export interface HandshakeListener {
  send(method: Method): void;
  /** `mayTell` is false for a client that does not expect to be told. */
  onRefused(error: AmqpError, mayTell: boolean): void;
  onTuned(tuning: Tuning): void;
  clientFor(terms: Terms): SessionClient;
  onOpened(session: Session): void;
  onReferred(): void;
}

function assertInRange(name: string, value: number, min: number, max: number): void {
  if (value >= min && value <= max) return;
  // Zero asks for no limit.
  const problem =
    value === 0 || value > max
      ? `higher than the maximum allowed value (${max})`
      : `lower than the minimum allowed value (${min})`;
  throw new AmqpError("NOT_ALLOWED", `negotiated ${name} = ${value} is ${problem}`);
}

/** From `connection.start` to `connection.open-ok`. */
export class Handshake {
  readonly #host: Host;
  readonly #peer: Peer;
  readonly #listener: HandshakeListener;
  #expected: MethodName | undefined = "connection.start-ok";
  #clientProperties = EMPTY_TABLE;
  #mechanism = "";
  #user: User | undefined;
  #tuning: Tuning | undefined;

  constructor(host: Host, peer: Peer, listener: HandshakeListener) {
    this.#host = host;
    this.#peer = peer;
    this.#listener = listener;
  }

  start(): void {
    this.#greet({
      method: "connection.start",
      versionMajor: 0,
      versionMinor: 9,
      serverProperties: serverProperties(this.#host),
      mechanisms: this.#mechanisms.join(" "),
      locales: "en_US",
    });
  }

  clientCan(capability: string): boolean {
    const capabilities = this.#clientProperties.get("capabilities");
    return capabilities?.type === "table" && capabilities.value.get(capability)?.value === true;
  }

  /** If it returns a promise, the next method must wait for it. */
  handle(method: Method): Promise<void> | undefined {
    if (method.method !== this.#expected) {
      throw new AmqpError("COMMAND_INVALID", `expected '${this.#expected}', got '${method.method}'`);
    }
    if (method.method === "connection.start-ok") return this.#begin(method);
    if (method.method === "connection.secure-ok") return this.#logIn(method.response);
    if (method.method === "connection.tune-ok") this.#tune(method);
    if (method.method === "connection.open" && this.#peer.refer?.(method.virtualHost)) this.#listener.onReferred();
    else if (method.method === "connection.open") {
      const client = this.#listener.clientFor(this.#terms());
      this.#listener.onOpened(this.#host.broker.openSession(method.virtualHost, this.#user as User, client));
      this.#listener.send({ method: "connection.open-ok", knownHosts: "" });
    }
    return undefined;
  }

  #terms(): Terms {
    const { heartbeat: heartbeatSeconds, frameMax, channelMax } = this.#tuning as Tuning;
    const login = { mechanism: this.#mechanism, properties: this.#clientProperties };
    return { protocol: "AMQP 0-9-1", ...login, heartbeatSeconds, frameMax, channelMax };
  }

  #greet(method: Method): void {
    if (!this.#peer.isGreeted) this.#listener.send(method);
  }

  #begin({ clientProperties, mechanism, response }: Method<"connection.start-ok">): Promise<void> | undefined {
    this.#clientProperties = clientProperties;
    this.#mechanism = mechanism;
    if (!this.#mechanisms.includes(mechanism))
      throw new AmqpError("COMMAND_INVALID", "unknown authentication mechanism");
    if (response !== "" || mechanism === EXTERNAL) return this.#logIn(response);
    // SASL lets a client hold its response back until it is challenged.
    this.#expected = "connection.secure-ok";
    this.#greet({ method: "connection.secure", challenge: "" });
    return undefined;
  }

  get #mechanisms(): string[] {
    return mechanismsFor(this.#peer.certificateName !== undefined);
  }

  async #identify(response: ByteString): Promise<User | undefined> {
    const { directory, logger } = this.#host.broker;
    if (this.#mechanism === EXTERNAL) return directory.authenticator.logInByCertificate(this.#peer);
    const credentials = readCredentials(this.#mechanism, response);
    if (credentials) return directory.authenticator.logIn(credentials, this.#peer);
    logger.warn({ peer: this.#peer.name, reason: "no name and password in the response" }, "login refused");
    return undefined;
  }

  async #logIn(response: ByteString): Promise<void> {
    const { limits } = this.#host.broker;
    this.#user = await this.#identify(response);
    if (this.#user === undefined) {
      const detail = `Login was refused using authentication mechanism ${this.#mechanism}. For details see the broker logfile.`;
      this.#listener.onRefused(new AmqpError("ACCESS_REFUSED", detail), this.clientCan("authentication_failure_close"));
      return;
    }
    this.#expected = "connection.tune-ok";
    const offer = { channelMax: limits.channelsPerConnection, frameMax: FRAME_MAX_BYTES, heartbeat: HEARTBEAT_SECONDS };
    this.#greet({ method: "connection.tune", ...offer });
  }

  #tune(tuning: Tuning): void {
    assertInRange("frame_max", tuning.frameMax, FRAME_MIN_BYTES, FRAME_MAX_BYTES);
    assertInRange("channel_max", tuning.channelMax, 1, this.#host.broker.limits.channelsPerConnection);
    this.#expected = "connection.open";
    this.#tuning = tuning;
    this.#listener.onTuned(tuning);
  }
}
