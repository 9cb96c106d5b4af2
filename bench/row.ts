/** A broker to measure. */
export interface Target {
  readonly name: "leveret" | "peer";
  /** An amqp:// URL. */
  readonly url: string;
  /** The management API, with credentials. For a peer, its AMQP port plus 10,000 is assumed. */
  readonly httpUrl: string;
  /** An amqps:// URL, if it has a TLS port. */
  readonly tlsUrl?: string | undefined;
}

export interface Measurement {
  /** Higher is better. */
  readonly perSecond: number;
  readonly p50Ms?: number;
  readonly p99Ms?: number;
}

export interface Row {
  /** Its group, a slash, and its own name. */
  readonly name: string;
  /** What `perSecond` counts. Default: deliveries. */
  readonly unit?: string;
  /** RabbitMQ lacks the feature, so a peer is not asked. */
  readonly leveretOnly?: boolean;
  /** Another row, whose rate on Leveret this one is also shown against. */
  readonly baseline?: string;
  /** A peer is asked only if it is a cluster of at least this many nodes. */
  readonly peerNodes?: number;
  /** A peer is asked only if its `tlsUrl` is known. */
  readonly needsTls?: boolean;
  /** For a row that needs another Leveret than one on a data folder. */
  start?(): Promise<Target & { stop(): Promise<void> }>;
  /** Runs for about `seconds`, unless its work is of a fixed size. It must throw if the broker gets anything wrong. */
  measure(target: Target, seconds: number): Promise<Measurement>;
}
