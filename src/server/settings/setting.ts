import { inspect } from "node:util";
import type { Kind } from "./kinds.ts";

export interface SettingExtras<Value> {
  /** The default of `leveret serve`, where it is not that of `startBroker`. */
  readonly serveDefault?: Value;
  /** What to say of the default, where its value would not do. */
  readonly defaultNote?: string;
  /** Where the usual flag would read badly. */
  readonly flag?: string;
  /** RabbitMQ's variable for the same thing, which counts if ours is not set. */
  readonly rabbitVariable?: string;
  /** Its value is never repeated in a message. */
  readonly isSecret?: boolean;
}

export class Setting<Value = unknown, Given = unknown, Default = unknown> {
  readonly kind: Kind<Value, Given>;
  readonly byDefault: Default;
  readonly about: string;
  readonly extras: SettingExtras<Value>;

  constructor(kind: Kind<Value, Given>, byDefault: Default, about: string, extras: SettingExtras<Value> = {}) {
    this.kind = kind;
    this.byDefault = byDefault;
    this.about = about;
    this.extras = extras;
  }

  /** `name` is what the user called it, which depends on where they set it. */
  read(given: unknown, name: string): Value {
    const value = this.kind.read(given);
    if (value !== undefined) return value;
    const found = this.extras.isSecret
      ? ""
      : `, not ${typeof given === "string" ? JSON.stringify(given) : inspect(given)}`;
    throw new SettingError(`${name} must be ${this.kind.expected}${found}`);
  }
}

/** Something is wrong with the settings themselves, so trying again cannot help. */
export class SettingError extends TypeError {}

export interface Schema {
  readonly [name: string]: Setting | Schema;
}

/** What may be given for a schema. */
export type GivenFor<Group> = {
  readonly [Name in keyof Group]?:
    | (Group[Name] extends { readonly kind: Kind<unknown, infer Given> } ? Given : GivenFor<Group[Name]>)
    | undefined;
};

/** A schema's values, checked and with their defaults. */
export type ValuesOf<Group> = {
  readonly [Name in keyof Group]: Group[Name] extends Setting<infer Value, unknown, infer Default>
    ? Value | Extract<Default, undefined>
    : ValuesOf<Group[Name]>;
};

/** Every setting of a schema, with the names that lead to it. */
export function settingsOf(schema: Schema, parent: readonly string[] = []): [path: string[], setting: Setting][] {
  return Object.entries(schema).flatMap(([name, entry]) =>
    entry instanceof Setting ? [[[...parent, name], entry]] : settingsOf(entry, [...parent, name]),
  );
}
