// Bundles src/ into dist/. With --types, it also writes the type declarations, which takes much longer.
import { execFileSync } from "node:child_process";
import { chmodSync, existsSync, readdirSync, rmSync } from "node:fs";
import { createRequire } from "node:module";
import { build } from "esbuild";
import { buildConsole } from "./build-console.mjs";

const consoleBuilt = buildConsole();
const { metafile } = await build({
  entryPoints: { index: "src/index.ts", cli: "src/cli/main.ts" },
  outdir: "dist",
  bundle: true,
  splitting: true,
  format: "esm",
  platform: "node",
  target: "node20",
  packages: "external",
  metafile: true,
});
await consoleBuilt;
chmodSync("dist/cli.js", 0o755);

const stale = readdirSync("dist").filter((name) => name.endsWith(".js") && !(`dist/${name}` in metafile.outputs));
for (const name of stale) rmSync(`dist/${name}`);

if (process.argv.includes("--types") || !existsSync("dist/types")) {
  rmSync("dist/types", { recursive: true, force: true });
  execFileSync(process.execPath, [createRequire(import.meta.url).resolve("typescript/bin/tsc")], { stdio: "inherit" });
}
