import { nearest } from "../../server/settings/nearest.ts";
import type { Layer } from "../../server/settings/read-tree.ts";
import { SettingError } from "../../server/settings/setting.ts";
import { NAMED_SETTINGS, VARIABLE_PREFIX } from "./serve-settings.ts";

/** Kubernetes sets `LEVERET_PORT=tcp://10.0.0.1:5672` in every pod once there is a service called leveret. */
const SERVICE_LINK = /^tcp:\/\//;

/** The environment is shared with other programs, so only what looks like a slip is refused. */
function refuseSlips(names: readonly string[]): void {
  const known = NAMED_SETTINGS.map(({ variable }) => variable.slice(VARIABLE_PREFIX.length));
  for (const name of names.filter((each) => each.startsWith(VARIABLE_PREFIX))) {
    const rest = name.slice(VARIABLE_PREFIX.length);
    const meant = known.includes(rest) ? undefined : nearest(rest, known);
    if (meant) throw new SettingError(`unknown variable '${name}'; did you mean '${VARIABLE_PREFIX}${meant}'?`);
  }
}

/** An empty variable counts as not set, as compose files expect. */
export function readEnvironment(environment: NodeJS.ProcessEnv): Layer {
  refuseSlips(Object.keys(environment));
  const layer: Layer = new Map();
  for (const { setting, variable } of NAMED_SETTINGS) {
    for (const name of [setting.extras.rabbitVariable, variable]) {
      // A file of variables that was saved on Windows leaves a carriage return on each.
      const given = name && environment[name]?.replace(/\r$/, "");
      if (given && !SERVICE_LINK.test(given)) layer.set(setting, setting.read(given, name));
    }
  }
  return layer;
}
