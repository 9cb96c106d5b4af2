import { isUtf8 } from "node:buffer";
import { readFile } from "node:fs/promises";
import { dirname, resolve } from "node:path";
import { parse, TomlError } from "smol-toml";
import { type Layer, readTree } from "../../server/settings/read-tree.ts";
import { SettingError } from "../../server/settings/setting.ts";
import { SERVE_SETTINGS, snakeCase } from "./serve-settings.ts";

/** The library's own message quotes the lines around the fault, which may hold a password. */
function describe(error: Error): string {
  return error instanceof TomlError
    ? `line ${error.line}, column ${error.column}: ${error.message.split("\n")[0]}`
    : error.message;
}

/** Reads a TOML file. Paths in it are relative to the file, so that it means the same wherever the broker starts. */
export async function readConfigFile(path: string): Promise<Layer> {
  try {
    const bytes = await readFile(path);
    if (!isUtf8(bytes)) throw new Error("it is in another encoding; save it as UTF-8");
    const tree = parse(new TextDecoder().decode(bytes));
    const layer = readTree(SERVE_SETTINGS, tree, { noun: "key", spell: snakeCase });
    for (const [setting, value] of layer) {
      if (setting.kind.isPath && typeof value === "string") layer.set(setting, resolve(dirname(path), value));
    }
    return layer;
  } catch (cause) {
    throw new SettingError(`${path}: ${describe(cause as Error)}`, { cause });
  }
}
