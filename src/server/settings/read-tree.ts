import { suggestion } from "./nearest.ts";
import { type Schema, Setting, SettingError, settingsOf } from "./setting.ts";

/** The values that one source gives. */
export type Layer = Map<Setting, unknown>;

/** How a source that nests its settings writes their names. */
export interface Dialect {
  readonly noun: string;
  spell(name: string): string;
  /** Names at the top that are not settings, and are left to the caller. */
  readonly otherNames?: readonly string[];
}

/** Reads nested objects, as `startBroker` and a TOML file give them. */
export function readTree(schema: Schema, tree: object, { noun, spell, otherNames = [] }: Dialect): Layer {
  const layer: Layer = new Map();
  const visit = (group: Schema, given: object, prefix: string): void => {
    for (const [key, value] of Object.entries(given)) {
      const name = prefix + key;
      if (otherNames.includes(name)) continue;
      const entry = Object.entries(group).find(([known]) => spell(known) === key)?.[1];
      if (entry === undefined) {
        const known = settingsOf(schema).map(([path]) => path.map(spell).join("."));
        throw new SettingError(`unknown ${noun} '${name}'; ${suggestion(name, [...known, ...otherNames])}`);
      }
      if (value === undefined) continue;
      if (entry instanceof Setting) layer.set(entry, entry.read(value, name));
      else if (typeof value === "object" && value !== null) visit(entry, value, `${name}.`);
      else throw new SettingError(`${name} must be a group of ${noun}s: ${Object.keys(entry).map(spell).join(", ")}`);
    }
  };
  visit(schema, tree, "");
  return layer;
}

/** Nested objects in the schema's shape, with the default of whatever the layer does not give. */
export function toTree(schema: Schema, layer: Layer): object {
  const valueFor = (entry: Setting | Schema): unknown =>
    entry instanceof Setting ? (layer.get(entry) ?? entry.byDefault) : toTree(entry, layer);
  return Object.fromEntries(Object.entries(schema).map(([name, entry]) => [name, valueFor(entry)]));
}
