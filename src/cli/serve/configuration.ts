import { type Layer, toTree } from "../../server/settings/read-tree.ts";
import { SettingError } from "../../server/settings/setting.ts";
import { readEnvironment } from "./from-environment.ts";
import { NAMED_SETTINGS, SERVE_SETTINGS, type ServeSettings } from "./serve-settings.ts";

const { dataDir, inMemory, postgres, defaultUser, defaultPassword } = SERVE_SETTINGS;

/** Flags win over variables, variables over the file, and the file over the defaults. */
export async function configure(
  flags: Layer,
  environment: NodeJS.ProcessEnv,
  file: string | undefined,
): Promise<ServeSettings> {
  const defaults: Layer = new Map(NAMED_SETTINGS.map(({ setting }) => [setting, setting.extras.serveDefault]));
  const fromFile = file ? await (await import("./from-file.ts")).readConfigFile(file) : new Map();
  const merged: Layer = new Map();
  for (const layer of [defaults, fromFile, readEnvironment(environment), flags]) {
    // These answer one question, so a layer that gives either overrides both. So does one that names a database.
    if (layer.get(inMemory) && layer.has(dataDir)) {
      throw new SettingError("a broker cannot both be in memory and have a data folder");
    }
    if (layer.has(dataDir)) merged.delete(inMemory);
    if (layer.get(postgres)) for (const other of [dataDir, inMemory]) merged.delete(other);
    for (const [setting, value] of layer) merged.set(setting, value);
  }
  if (merged.get(inMemory)) merged.delete(dataDir);
  // Only guest is kept to this machine, so another user must not be left with its password by an empty variable.
  if ((merged.get(defaultUser) ?? "guest") !== "guest" && merged.get(defaultPassword) === undefined) {
    throw new SettingError("the default user needs a password: set LEVERET_DEFAULT_PASSWORD or RABBITMQ_DEFAULT_PASS");
  }
  return toTree(SERVE_SETTINGS, merged) as ServeSettings;
}
