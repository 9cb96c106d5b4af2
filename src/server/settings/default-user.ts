import type { Layer } from "./read-tree.ts";
import { SETTINGS } from "./schema.ts";
import { SettingError } from "./setting.ts";

/** Only guest is kept to this machine, so no other user may be left with its password, as by an empty variable. */
export function requireDefaultPassword(given: Layer, howToGiveIt: string): void {
  const { defaultUser, defaultPassword } = SETTINGS;
  const isGuest = (given.get(defaultUser) ?? defaultUser.byDefault) === defaultUser.byDefault;
  if (!isGuest && given.get(defaultPassword) === undefined) {
    throw new SettingError(`the default user needs a password: ${howToGiveIt}`);
  }
}
