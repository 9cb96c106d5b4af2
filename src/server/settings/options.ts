import type { Logger } from "../../broker/logger.ts";
import type { ExchangeType } from "../../broker/routing/router.ts";
import { requireDefaultPassword } from "./default-user.ts";
import { readTree, toTree } from "./read-tree.ts";
import { SETTINGS, type Settings } from "./schema.ts";
import { type GivenFor, SettingError } from "./setting.ts";

/** What only code can give. */
interface CodeOptions {
  /** Custom exchange types, by the name that clients declare. */
  readonly exchangeTypes?: Readonly<Record<string, ExchangeType>> | undefined;
  /** With `manual`, time passes for messages only through `advance`. Needs `inMemory`. */
  readonly clock?: "system" | "manual" | undefined;
  /** Default: silence. */
  readonly logger?: Logger | undefined;
}

/** Give one of `dataDir`, `inMemory` and `postgres`. docs/configuration.md describes every setting. */
export interface BrokerOptions extends GivenFor<typeof SETTINGS>, CodeOptions {}

const CODE_OPTIONS = ["exchangeTypes", "clock", "logger"] satisfies (keyof CodeOptions)[];

/** The first rule that involves several settings and is broken. */
function conflictIn(settings: Settings, { clock = "system" }: BrokerOptions): string | undefined {
  const { dataDir, inMemory, postgres, advertise, tls } = settings;
  if (Boolean(postgres) !== Boolean(advertise)) return "a node of a cluster needs both postgres and advertise";
  if (postgres && (dataDir || inMemory)) return "with postgres, a broker has no data folder and is not in memory";
  if (!postgres && Boolean(dataDir) === inMemory) {
    return "give either dataDir, to keep messages on disk, or inMemory: true, to keep none";
  }
  if (clock !== "system" && clock !== "manual") return 'clock must be "system" or "manual"';
  if (clock === "manual" && !inMemory) return 'clock: "manual" needs inMemory: true';
  if ((tls.cert || tls.key || tls.ca || tls.only) && !(tls.cert && tls.key)) {
    return "TLS needs both a certificate (tls.cert) and its key (tls.key)";
  }
  if (tls.requireClientCert && !tls.ca) return "to require client certificates, name their authority (tls.ca)";
  return undefined;
}

/** Checks the options of `startBroker`, and fills in the defaults. */
export function resolveSettings(options: BrokerOptions): Settings {
  const layer = readTree(SETTINGS, options, { noun: "option", spell: (name) => name, otherNames: CODE_OPTIONS });
  const settings = toTree(SETTINGS, layer) as Settings;
  const conflict = conflictIn(settings, options);
  if (conflict) throw new SettingError(conflict);
  requireDefaultPassword(layer, "give defaultPassword");
  return settings;
}
