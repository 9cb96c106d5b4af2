// Installs the package outside the checkout, in each way that users do, and runs the programs of test/package on it.
// Run it as `npm run test:package`, which says where npm is.
import { execFileSync } from "node:child_process";
import { cpSync, existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";

const STEP_MAX_MS = 600_000;
const TSC_OPTIONS = ["--strict", "--module", "nodenext", "--target", "es2023", "--types", "node"];
const INSTALL = ["install", "--no-audit", "--no-fund", "--prefer-offline", "--loglevel=error"];

const root = fileURLToPath(new URL("..", import.meta.url));
const programs = join(root, "test", "package");
const tsc = createRequire(import.meta.url).resolve("typescript/bin/tsc");
const { version, devDependencies } = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));
const scratch = mkdtempSync(join(tmpdir(), "leveret-package-"));

const run = (cwd, command, ...args) => execFileSync(command, args, { cwd, stdio: "inherit", timeout: STEP_MAX_MS });
const node = (cwd, ...args) => run(cwd, process.execPath, ...args);
const npm = (cwd, ...args) => node(cwd, process.env.npm_execpath, ...args);

/** Like a fresh clone, but with the changes that are not committed yet. */
function makeRepository() {
  const folder = join(scratch, "repository");
  const listing = ["ls-files", "-z", "--cached", "--others", "--exclude-standard"];
  const names = execFileSync("git", listing, { cwd: root, encoding: "utf8" }).split("\0");
  for (const name of names.filter((each) => each !== "" && existsSync(join(root, each)))) {
    cpSync(join(root, name), join(folder, name));
  }
  run(folder, "git", "init", "--quiet");
  run(folder, "git", "add", ".");
  run(folder, "git", "-c", "user.name=check", "-c", "user.email=check@localhost", "commit", "-qm", "Check");
  return folder;
}

function check(way, ...installArguments) {
  const project = mkdtempSync(join(scratch, "project-"));
  const dependencies = Object.fromEntries(["amqplib", "@types/node"].map((name) => [name, devDependencies[name]]));
  const manifest = { private: true, dependencies, scripts: { command: "leveret --version" } };
  writeFileSync(join(project, "package.json"), JSON.stringify(manifest));
  npm(project, ...INSTALL, ...installArguments);
  npm(project, "run", "--silent", "command");
  cpSync(programs, project, { recursive: true });
  const sources = readdirSync(programs);
  node(project, tsc, ...TSC_OPTIONS, ...sources);
  for (const source of sources) node(project, source.replace(/ts$/, "js"));
  console.log(`The package works when installed from ${way}.`);
}

try {
  const repository = makeRepository();
  npm(repository, "pack", "--loglevel=error", "--pack-destination", scratch);
  const tarball = join(scratch, `leveret-${version}.tgz`);
  check("a tarball", tarball);
  check("a tarball, without scripts", tarball, "--ignore-scripts");
  check("a git URL", `git+${pathToFileURL(repository)}`);
} finally {
  rmSync(scratch, { recursive: true, force: true });
}
