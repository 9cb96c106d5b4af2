// Lets `npm start`, `npm test` and `npm pack` work alone on a fresh clone: installs what is missing, then builds.
import { execSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";

const readJson = (path) => (existsSync(path) ? JSON.parse(readFileSync(path, "utf8")) : undefined);

const { dependencies, devDependencies } = readJson("package.json");
const locked = readJson("package-lock.json").packages;
const folders = Object.keys({ ...dependencies, ...devDependencies }).map((name) => `node_modules/${name}`);

if (folders.some((folder) => readJson(`${folder}/package.json`)?.version !== locked[folder]?.version)) {
  // npm hands its own flags down to scripts, and those of `install --global` or `pack --dry-run` must not apply here.
  execSync("npm ci --include=dev --ignore-scripts --no-audit --no-fund --no-global --no-dry-run", {
    stdio: ["ignore", process.stderr, process.stderr],
  });
}
await import("./build.mjs");
