import type { Clock } from "../broker/clock.ts";
import type { Logger } from "../broker/logger.ts";
import type { ExchangeType } from "../broker/routing/router.ts";
import type { Lifecycle } from "./lifecycle.ts";
import type { Settings } from "./settings/schema.ts";

/** What every part of a server is started with. */
export interface ServerContext {
  readonly settings: Settings;
  readonly logger: Logger;
  /** The time as messages see it. */
  readonly clock: Clock;
  readonly exchangeTypes: Readonly<Record<string, ExchangeType>>;
  /** A part registers here how it is stopped. One that can stop by itself is given a lifecycle of its own. */
  readonly lifecycle: Lifecycle;
}
