// Bundles ui/ into dist/console/, which the broker serves.
import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { build } from "esbuild";

const OUT = "dist/console";
const BUNDLED = ["preact", "uplot", "@dagrejs/dagre", "@dagrejs/graphlib", "@fontsource-variable/inter"];

export async function buildConsole() {
  const { metafile } = await build({
    entryPoints: ["ui/index.html", "ui/logo.svg", "ui/main.tsx", "ui/styles/styles.css"],
    outdir: OUT,
    entryNames: "[name]",
    assetNames: "[name]",
    chunkNames: "[name]-[hash]",
    loader: { ".html": "copy", ".svg": "copy", ".woff2": "file" },
    bundle: true,
    splitting: true,
    minify: true,
    format: "esm",
    target: "es2023",
    metafile: true,
  });
  const stale = readdirSync(OUT).filter((name) => !(`${OUT}/${name}` in metafile.outputs));
  for (const name of stale) rmSync(`${OUT}/${name}`);

  const licences = BUNDLED.map((name) => `${name}\n\n${readFileSync(`node_modules/${name}/LICENSE`, "utf8")}`);
  writeFileSync(`${OUT}/licences.txt`, licences.join("\n\n"));
}
