// Bundles the client by itself, so that importing it loads nothing of the server.
import { build } from "esbuild";

export function buildClient() {
  const shared = { outdir: "dist/client", bundle: true, format: "esm" };
  return Promise.all([
    build({
      ...shared,
      entryPoints: { node: "src/client/index.ts" },
      platform: "node",
      target: "node20",
      packages: "external",
    }),
    // With its libraries inside, so that a page can import it without a bundler.
    build({
      ...shared,
      entryPoints: { browser: "src/client/browser.ts" },
      target: "es2023",
      minify: true,
      sourcemap: true,
    }),
  ]);
}
