import { Code } from "../protocols/native/wire/codes.ts";
import type { Message } from "./message.ts";

/** Every error of this client, apart from the `TypeError` or `RangeError` that a wrong argument gets. */
export class LeveretError extends Error {
  override name = "LeveretError";
}

/** The broker refused a request. The channel stays open. */
export class BrokerError extends LeveretError {
  override name = "BrokerError";
  /** The AMQP reply code, such as 404. */
  readonly code: number;

  constructor(code: number, text: string) {
    super(text);
    this.code = code;
  }
}

/** The login was refused, or the user lacks a permission. */
export class AccessRefusedError extends BrokerError {
  override name = "AccessRefusedError";
}

/** There is no such queue or exchange. */
export class NotFoundError extends BrokerError {
  override name = "NotFoundError";
}

/** The queue is exclusive to another connection. */
export class ResourceLockedError extends BrokerError {
  override name = "ResourceLockedError";
}

/** The request conflicts with what exists, has an invalid argument, or is past a limit. */
export class PreconditionFailedError extends BrokerError {
  override name = "PreconditionFailedError";
}

/** The message reached no queue. Publish with `mandatory: false` where that is fine. */
export class UnroutableError extends BrokerError {
  override name = "UnroutableError";
}

/** A full queue refused the message. Any other queue that it was routed to has kept its copy. */
export class QueueFullError extends BrokerError {
  override name = "QueueFullError";
}

/** No broker could be reached. */
export class ConnectError extends LeveretError {
  override name = "ConnectError";
}

/** The connection broke before the call was answered, so it may or may not have taken effect. */
export class ConnectionLostError extends LeveretError {
  override name = "ConnectionLostError";
}

/** The channel or its connection is closed. `cause` says why, unless `close` was called. */
export class ClosedError extends LeveretError {
  override name = "ClosedError";
}

/** The broker ended a consumer, because its queue was deleted. */
export class ConsumerCancelledError extends LeveretError {
  override name = "ConsumerCancelledError";
}

/** Too much already waits for the broker, and nothing was sent. Await `channel.ready()` to keep below the limit. */
export class BufferFullError extends LeveretError {
  override name = "BufferFullError";
}

/** No reply came in time. */
export class TimeoutError extends LeveretError {
  override name = "TimeoutError";
}

/** A message handler threw. `cause` is what it threw. */
export class HandlerError extends LeveretError {
  override name = "HandlerError";
  readonly failedMessage: Message;

  constructor(queue: string, failedMessage: Message, cause: unknown) {
    super(`the handler for queue '${queue}' failed${cause instanceof Error ? `: ${cause.message}` : ""}`, { cause });
    this.failedMessage = failedMessage;
  }
}

const BY_CODE: Readonly<Record<number, typeof BrokerError>> = {
  [Code.noRoute]: UnroutableError,
  [Code.accessRefused]: AccessRefusedError,
  [Code.notFound]: NotFoundError,
  [Code.resourceLocked]: ResourceLockedError,
  [Code.preconditionFailed]: PreconditionFailedError,
  [Code.queueFull]: QueueFullError,
};

/** For what the broker would refuse, in its words, and the client therefore does not send. */
export function preconditionFailed(detail: string): PreconditionFailedError {
  return new PreconditionFailedError(Code.preconditionFailed, `PRECONDITION_FAILED - ${detail}`);
}

export function brokerError(
  refusal: { readonly code?: number; readonly text?: string } | null | undefined,
): BrokerError {
  const { code = 0, text = "" } = refusal ?? {};
  return new (BY_CODE[code] ?? BrokerError)(code, text);
}
