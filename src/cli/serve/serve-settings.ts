import { choice } from "../../server/settings/kinds.ts";
import { SETTINGS } from "../../server/settings/schema.ts";
import { Setting, settingsOf, type ValuesOf } from "../../server/settings/setting.ts";

/** The broker's settings, and those of the process around it. */
export const SERVE_SETTINGS = {
  ...SETTINGS,
  log: {
    level: new Setting(choice("info", "warn", "error"), "info", "The least severe events to log."),
    format: new Setting(choice("auto", "text", "json"), "auto", "auto is text on a terminal and JSON elsewhere."),
  },
};

export type ServeSettings = ValuesOf<typeof SERVE_SETTINGS>;

export const VARIABLE_PREFIX = "LEVERET_";

export interface NamedSetting {
  readonly setting: Setting;
  readonly option: string;
  readonly key: string;
  readonly variable: string;
  readonly flag: string;
}

export function snakeCase(name: string): string {
  return name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
}

/** Each setting, with what it is called in each place. */
export const NAMED_SETTINGS: readonly NamedSetting[] = settingsOf(SERVE_SETTINGS).map(([path, setting]) => {
  const words = path.map(snakeCase);
  return {
    setting,
    option: path.join("."),
    key: words.join("."),
    variable: VARIABLE_PREFIX + words.join("_").toUpperCase(),
    flag: `--${setting.extras.flag ?? words.join("-").replaceAll("_", "-")}`,
  };
});

/** The default of `leveret serve` as a person would write it, if there is one. */
export function defaultText({ kind, byDefault, extras }: Setting): string | undefined {
  const value = extras.serveDefault ?? byDefault;
  return extras.defaultNote ?? (value === undefined ? undefined : (kind.show?.(value) ?? String(value)) || undefined);
}
