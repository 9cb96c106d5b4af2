// Bundles the client by itself, so that importing it loads nothing of the server.
import { build } from "esbuild";

export function buildClient() {
  const shared = { outdir: "dist/client", bundle: true, format: "esm" };
  const node = {
    ...shared,
    entryPoints: { node: "src/client/index.ts" },
    platform: "node",
    target: "node20",
    packages: "external",
  };
  return Promise.all([
    build(node),
    // For loaders such as Jest's, which cannot require a module. Node itself takes the one above either way.
    build({ ...node, format: "cjs", outExtension: { ".js": ".cjs" }, supported: { "dynamic-import": false } }),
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
