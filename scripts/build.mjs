// Bundles src/ into dist/. With --types, it also writes the type declarations, which takes much longer.
import { execFileSync } from "node:child_process";
import { chmodSync, cpSync, existsSync, readdirSync, rmSync } from "node:fs";
import { createRequire } from "node:module";
import { build } from "esbuild";
import { buildClient } from "./build-client.mjs";
import { buildConsole } from "./build-console.mjs";
import { CODEC_FOLDER } from "./generate-codec.mjs";

const consoleBuilt = buildConsole();
const clientBuilt = buildClient();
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
await Promise.all([consoleBuilt, clientBuilt]);
chmodSync("dist/cli.js", 0o755);

const stale = readdirSync("dist").filter((name) => name.endsWith(".js") && !(`dist/${name}` in metafile.outputs));
for (const name of stale) rmSync(`dist/${name}`);

if (process.argv.includes("--types") || !existsSync("dist/types")) {
  rmSync("dist/types", { recursive: true, force: true });
  execFileSync(process.execPath, [createRequire(import.meta.url).resolve("typescript/bin/tsc")], { stdio: "inherit" });
  cpSync(`${CODEC_FOLDER}/leveret.d.ts`, `${CODEC_FOLDER.replace("src", "dist/types")}/leveret.d.ts`);
}
