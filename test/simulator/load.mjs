import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

const pathOf = (relative) => fileURLToPath(new URL(relative, import.meta.url));

function sabotagePlugin({ file, remove, insert }) {
  const path = pathOf(`../../src/${file}`);
  const source = readFileSync(path, "utf8");
  if (!source.includes(remove)) throw new Error(`src/${file} no longer contains ${remove}`);
  const sabotaged = { contents: source.replace(remove, insert), loader: "ts" };
  return {
    name: "sabotage",
    setup: (plugin) => plugin.onLoad({ filter: /\.ts$/ }, (loaded) => (loaded.path === path ? sabotaged : undefined)),
  };
}

/** Bundles the simulator with the broker's source, in which a `sabotage` replaces one piece of text. */
export async function loadSimulator(sabotage) {
  const folder = mkdtempSync(join(tmpdir(), "leveret-simulator-"));
  const outfile = join(folder, "simulator.cjs");
  try {
    await build({
      entryPoints: [pathOf("simulation.ts")],
      outfile,
      bundle: true,
      platform: "node",
      target: "node20",
      sourcemap: "inline",
      plugins: sabotage ? [sabotagePlugin(sabotage)] : [],
    });
    return createRequire(import.meta.url)(outfile).simulate;
  } finally {
    rmSync(folder, { recursive: true });
  }
}
