import { requireDefaultPassword } from "../../server/settings/default-user.ts";
import { type Layer, toTree } from "../../server/settings/read-tree.ts";
import { type Setting, SettingError } from "../../server/settings/setting.ts";
import { readEnvironment } from "./from-environment.ts";
import { NAMED_SETTINGS, SERVE_SETTINGS, type ServeSettings } from "./serve-settings.ts";

const { dataDir, inMemory, postgres } = SERVE_SETTINGS;

/** The TOML parser is loaded only if there is a file. */
async function readFileIfNamed(file: string | undefined): Promise<Layer> {
  return file ? (await import("./from-file.ts")).readConfigFile(file) : new Map();
}

/** Flags win over variables, variables over the file, and the file over the defaults. */
export async function configure(
  flags: Layer,
  environment: NodeJS.ProcessEnv,
  file: string | undefined,
): Promise<ServeSettings> {
  const defaults: Layer = new Map(NAMED_SETTINGS.map(({ setting }) => [setting, setting.extras.serveDefault]));
  const fromFile = await readFileIfNamed(file);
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
  requireDefaultPassword(merged, "set LEVERET_DEFAULT_PASSWORD or RABBITMQ_DEFAULT_PASS");
  return toTree(SERVE_SETTINGS, merged) as ServeSettings;
}

/** One setting as `serve` would find it, for a command that takes the same flag. No other setting overrides it. */
export async function configured<Value>(
  setting: Setting<Value>,
  environment: NodeJS.ProcessEnv,
): Promise<Value | undefined> {
  const given =
    readEnvironment(environment).get(setting) ?? (await readFileIfNamed(environment.LEVERET_CONFIG)).get(setting);
  return (given as Value | undefined) ?? setting.extras.serveDefault;
}
