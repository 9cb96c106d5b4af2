export type { Channel } from "./channel.ts";
export type { ConnectOptions, TlsOptions } from "./connect-options.ts";
export type { Connection, ConnectionEvents } from "./connection.ts";
export type * from "./consume-options.ts";
export type { ExchangeOptions, ExchangeType, QueueOptions, QueueStatus } from "./declare-options.ts";
export {
  AccessRefusedError,
  BrokerError,
  BufferFullError,
  ClosedError,
  ConnectError,
  ConnectionLostError,
  ConsumerCancelledError,
  HandlerError,
  LeveretError,
  NotFoundError,
  PreconditionFailedError,
  QueueFullError,
  ResourceLockedError,
  TimeoutError,
  UnroutableError,
} from "./errors.ts";
export type * from "./message.ts";
export type { RequestOptions } from "./requester.ts";
export * from "./values.ts";
