import { readFile } from "node:fs/promises";
import { GUEST } from "../broker/access/authenticator.ts";
import type { Broker } from "../broker/broker.ts";
import type { Cluster } from "../broker/cluster.ts";
import { importDefinitions } from "../broker/definitions-file/import.ts";
import { readDefinitions } from "../broker/definitions-file/read.ts";
import type { Settings } from "./settings/schema.ts";
import { SettingError } from "./settings/setting.ts";

/** The definitions that a broker is started with. */
export interface StartDefinitions {
  /** They bring their own administrator, so a server that keeps its data should not get `guest` as well. */
  readonly replacesGuest: boolean;
  loadInto(broker: Broker, cluster?: Cluster): Promise<void>;
}

/** Reads them before anything is opened, so that a file of the wrong form leaves no data folder behind. */
export async function readStartDefinitions(
  source: string | object,
  settings: Settings,
  isEmbedded: boolean,
): Promise<StartDefinitions> {
  const explain = (cause: Error): never => {
    throw new SettingError(
      `cannot load the definitions${typeof source === "string" ? ` in ${source}` : ""}: ${cause.message}`,
    );
  };
  const content = typeof source === "string" ? await readFile(source).catch(explain) : source;
  const definitions = await readDefinitions(content).catch(explain);
  const wouldMakeGuest = settings.defaultUser === GUEST && settings.defaultPassword === GUEST;
  const bringsAdministrator = definitions.users.some(({ tags }) => tags.includes("administrator"));
  return {
    replacesGuest: wouldMakeGuest && bringsAdministrator && !isEmbedded && !settings.inMemory,
    async loadInto({ clock, directory, limits, exchangeTypes, logger, vhosts }, cluster) {
      const target = {
        clock,
        directory,
        limits,
        exchangeTypes,
        logger,
        cluster,
        vhost: (name: string) => vhosts.get(name),
      };
      // A queue that was changed since the last start must not keep the broker down.
      await importDefinitions(target, definitions, { keepsConflicts: true }).catch(explain);
    },
  };
}
