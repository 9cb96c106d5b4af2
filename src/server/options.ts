import { DEFAULT_LIMITS, type Limits } from "../broker/limits.ts";
import type { Logger } from "../broker/logger.ts";
import type { ExchangeType } from "../broker/routing/router.ts";
import { type AlarmLimits, defaultAlarmLimits } from "./alarms.ts";

export interface BrokerOptions {
  /** The folder to keep data in. It is made if need be. Give either this or `inMemory`. */
  readonly dataDir?: string | undefined;
  /** Keep nothing once the broker is closed. */
  readonly inMemory?: boolean | undefined;
  /** The address to listen on. Default: 127.0.0.1. */
  readonly host?: string | undefined;
  /** Default: a free one. */
  readonly port?: number | undefined;
  /** Default: no HTTP listener. 0 takes a free port. */
  readonly httpPort?: number | undefined;
  /** Virtual hosts besides `/`. */
  readonly vhosts?: readonly string[] | undefined;
  /** Custom exchange types, by the name that clients declare. */
  readonly exchangeTypes?: Readonly<Record<string, ExchangeType>> | undefined;
  readonly limits?: Partial<Limits & AlarmLimits> | undefined;
  /** With `manual`, time passes for messages only through `advance`. Needs `inMemory`. */
  readonly clock?: "system" | "manual" | undefined;
  /** Default: silence. */
  readonly logger?: Logger | undefined;
}

const OPTION_NAMES = Object.keys({
  dataDir: true,
  inMemory: true,
  host: true,
  port: true,
  httpPort: true,
  vhosts: true,
  exchangeTypes: true,
  limits: true,
  clock: true,
  logger: true,
} satisfies Record<keyof BrokerOptions, true>);

/** What AMQP's fields, the stored formats and Node's timers can hold. */
const LIMIT_CEILINGS: Readonly<Record<string, number>> = {
  messageBytes: 512 * 1024 * 1024,
  transactionBytes: 1024 * 1024 * 1024,
  channelsPerConnection: 0xffff,
  handshakeMs: 2 ** 31 - 1,
};

function assertKnown(kind: string, given: object, known: readonly string[]): void {
  const unknown = Object.keys(given).find((name) => !known.includes(name));
  if (unknown) throw new TypeError(`unknown ${kind} '${unknown}'; there are ${known.join(", ")}`);
}

export function checkOptions(options: BrokerOptions): void {
  assertKnown("option", options, OPTION_NAMES);
  if (Boolean(options.dataDir) === Boolean(options.inMemory)) {
    throw new TypeError("give either dataDir, to keep messages on disk, or inMemory: true, to keep none");
  }
  if (!["system", "manual", undefined].includes(options.clock))
    throw new TypeError('clock must be "system" or "manual"');
  if (options.clock === "manual" && !options.inMemory) throw new TypeError('clock: "manual" needs inMemory: true');
  const { vhosts = [] } = options;
  if (!Array.isArray(vhosts) || vhosts.some((name) => !name || Buffer.byteLength(name) > 0xff)) {
    throw new TypeError("vhosts must be a list of names of 1 to 255 bytes");
  }
}

export function resolveLimits({ limits: given = {} }: BrokerOptions): Limits & AlarmLimits {
  const limits = { ...DEFAULT_LIMITS, ...defaultAlarmLimits() };
  assertKnown("limit", given, Object.keys(limits));
  for (const [name, value] of Object.entries(given).filter(([, set]) => set !== undefined)) {
    const min = name === "diskFreeBytes" ? 0 : 1;
    const max = LIMIT_CEILINGS[name] ?? Number.MAX_SAFE_INTEGER;
    if (!Number.isInteger(value) || value < min || value > max) {
      throw new RangeError(`the limit ${name} must be a whole number from ${min} to ${max}, not ${value}`);
    }
    Object.assign(limits, { [name]: value });
  }
  return limits;
}
