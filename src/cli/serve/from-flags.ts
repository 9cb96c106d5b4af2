import { type Command, Option } from "commander";
import type { Layer } from "../../server/settings/read-tree.ts";
import { defaultText, NAMED_SETTINGS } from "./serve-settings.ts";

const HEADINGS: Readonly<Record<string, string>> = { tls: "TLS:", limits: "Limits:", log: "Logs:" };

/** Adds a flag for each setting. The layer is filled as the command is parsed. */
export function addSettingFlags(command: Command): Layer {
  const layer: Layer = new Map();
  for (const { setting, key, flag } of NAMED_SETTINGS) {
    const { placeholder, isList } = setting.kind;
    const byDefault = placeholder && defaultText(setting);
    const help = `${setting.about}${isList ? " Repeatable." : ""}${byDefault ? ` Default: ${byDefault}` : ""}`;
    const option = new Option(placeholder ? `${flag} <${placeholder}>` : flag, help);
    command.addOption(option.helpGroup(HEADINGS[key.split(".")[0] as string] ?? "Options:"));
    command.on(`option:${option.name()}`, (given: string | undefined) => {
      const earlier = (layer.get(setting) ?? []) as unknown[];
      layer.set(setting, setting.read(isList ? [...earlier, given] : (given ?? true), flag));
    });
  }
  return layer;
}
