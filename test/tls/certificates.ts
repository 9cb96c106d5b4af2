import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { tempFolder } from "../support/child-broker.ts";

export { newAuthority } from "./authority.ts";

/** Writes each text to a file of that name, and returns the paths. */
export function writePems<Name extends string>(pems: Record<Name, string>, folder = tempFolder()) {
  const paths = Object.entries<string>(pems).map(([name, pem]) => {
    writeFileSync(join(folder, `${name}.pem`), pem);
    return [name, join(folder, `${name}.pem`)];
  });
  return Object.fromEntries(paths) as Record<Name, string>;
}
