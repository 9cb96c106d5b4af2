// Lets `npm start` and `npm test` work alone on a fresh clone: installs if the lock file is newer than the install, then builds.
import { execSync } from "node:child_process";
import { statSync } from "node:fs";

const changedMs = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;

if (changedMs("node_modules/.package-lock.json") < changedMs("package-lock.json")) {
  execSync("npm ci --include=dev --ignore-scripts", { stdio: "inherit" });
}
await import("./build.mjs");
