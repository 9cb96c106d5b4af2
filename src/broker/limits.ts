const MIB = 1024 * 1024;

/** Every adjustable limit. docs/limits.md says what happens past each. */
export interface Limits {
  readonly messageBytes: number;
  readonly transactionBytes: number;
  readonly unfinishedBytes: number;
  readonly unackedPerChannel: number;
  readonly consumersPerChannel: number;
  readonly channelsPerConnection: number;
  readonly connections: number;
  readonly queues: number;
  readonly exchanges: number;
  readonly bindings: number;
  readonly handshakeMs: number;
}

export const DEFAULT_LIMITS: Limits = {
  messageBytes: 16 * MIB, // RabbitMQ's default, which applications are sized for.
  transactionBytes: 256 * MIB,
  unfinishedBytes: 512 * MIB,
  unackedPerChannel: 1_000_000,
  consumersPerChannel: 100_000,
  channelsPerConnection: 2047,
  connections: 100_000,
  queues: 1_000_000,
  exchanges: 1_000_000,
  bindings: 5_000_000,
  handshakeMs: 10_000,
};
