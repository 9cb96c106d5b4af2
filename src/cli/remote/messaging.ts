import {
  AccessRefusedError,
  BrokerError,
  ClosedError,
  ConnectError,
  ConnectionLostError,
  NotFoundError,
} from "../../client/errors.ts";
import { type Channel, type Connection, connect } from "../../client/index.ts";
import { CommandError, Exit } from "../exit.ts";
import { refused, unreachable, unreachableBy } from "./failures.ts";
import type { Target } from "./target.ts";

const CLOSE_MAX_MS = 2000;

/** A channel to a broker, over a WebSocket to its HTTP port, so that it needs no other address than the API. */
export interface Messaging {
  readonly connection: Connection;
  readonly channel: Channel;
  /** Waits for the broker's answer, for as long as `--timeout` allows. */
  answer<Answer>(call: Promise<Answer>): Promise<Answer>;
}

function dial({ url, user, password, vhost, tls, timeoutMs }: Target): Promise<Connection> {
  return connect(`${url.origin.replace("http", "ws")}/${encodeURIComponent(vhost)}`, {
    username: user,
    password,
    name: "leveret command",
    tls,
    webSocketPath: `${url.pathname.replace(/\/$/, "")}/ws`,
    connectTimeoutMs: timeoutMs,
    closeTimeoutMs: Math.min(timeoutMs, CLOSE_MAX_MS),
    // Publishing again after a break could repeat messages.
    reconnect: false,
    // A full pipe stops this process, as under `| less`, and that must not cost it the connection.
    heartbeatSeconds: 0,
    maxBufferedBytes: Number.MAX_SAFE_INTEGER,
  });
}

function failureOf(error: unknown, target: Target): unknown {
  if (error instanceof ClosedError && error.cause) return failureOf(error.cause, target);
  if (error instanceof ConnectError) return unreachableBy(target, error.cause as Error);
  if (error instanceof ConnectionLostError) return new CommandError(Exit.unreachable, error.message);
  if (!(error instanceof BrokerError)) return error;
  const reason = error.message.replace(/^[A-Z_]+ - /, "");
  if (error instanceof NotFoundError) return new CommandError(Exit.notFound, `there is ${reason}`);
  if (reason === `vhost ${target.vhost} not found`) {
    return new CommandError(Exit.notFound, `there is no vhost '${target.vhost}'`);
  }
  const isRefusal = error instanceof AccessRefusedError || error.message.startsWith("NOT_ALLOWED");
  return isRefusal ? refused(target, reason) : new CommandError(Exit.failed, reason);
}

function messagingOn(connection: Connection, channel: Channel, target: Target): Messaging {
  const silence = (): CommandError =>
    connection.blockedReason === undefined
      ? unreachable(target, `it was silent for ${target.timeoutMs} ms (see --timeout)`)
      : new CommandError(
          Exit.failed,
          `gave up after ${target.timeoutMs} ms: the broker is ${connection.blockedReason}`,
        );
  return {
    connection,
    channel,
    answer: (call) =>
      new Promise((resolve, reject) => {
        const timer = setTimeout(() => reject(silence()), target.timeoutMs);
        call.then(resolve, reject).finally(() => clearTimeout(timer));
      }),
  };
}

/** Connects for as long as `work` takes. What goes wrong becomes a `CommandError` that says why. */
export async function withMessaging(target: Target, work: (messaging: Messaging) => Promise<void>): Promise<void> {
  let connection: Connection | undefined;
  try {
    connection = await dial(target);
    // Whatever matters also fails a call.
    connection.on("error", () => {});
    await work(messagingOn(connection, await connection.createChannel(), target));
  } catch (error) {
    throw failureOf(error, target);
  } finally {
    await connection?.close();
  }
}
