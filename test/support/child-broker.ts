import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { onTestFinished } from "vitest";

const CLI = fileURLToPath(new URL("../../dist/cli.js", import.meta.url));
const SERVE = [CLI, "serve", "--port", "0", "--http-port", "0"];

/** An empty folder that is removed when the test ends. */
export function tempFolder(): string {
  const folder = mkdtempSync(join(tmpdir(), "leveret-test-"));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/** The process is killed when the test ends. */
function spawnCommand(command: string, ...args: string[]) {
  const child = spawn(command, args);
  const output = { stdout: "", stderr: "" };
  child.stdout.on("data", (text) => (output.stdout += text));
  child.stderr.on("data", (text) => (output.stderr += text));
  const ended = once(child, "close").then(([code]) => ({ code, ...output }));
  const kill = (signal: NodeJS.Signals = "SIGKILL") => {
    child.kill(signal);
    return ended;
  };
  onTestFinished(async () => void (await kill()));
  return { child, output, ended, kill };
}

/** Runs Node in a process of its own. */
export const spawnNode = (...args: string[]) => spawnCommand(process.execPath, ...args);

/** Runs the built `leveret` command to its end. */
export const runCli = (...args: string[]) => spawnNode(CLI, ...args).ended;

/** `leveret serve` on free ports, once it has said where it listens. */
export const serveChild = (...args: string[]) => whenListening(spawnNode(...SERVE, ...args));

/** The same, in a process that may have only so many files and sockets open. */
export function serveChildWithDescriptors(count: number, ...args: string[]) {
  const limited = `ulimit -n ${count} && exec "$0" "$@"`;
  return whenListening(spawnCommand("sh", "-c", limited, process.execPath, ...SERVE, ...args));
}

async function whenListening(running: ReturnType<typeof spawnCommand>) {
  const port = await new Promise<number>((resolve, reject) => {
    running.child.stdout.on("data", () => {
      const found = /amqp:\/\/\S*127\.0\.0\.1:(\d+)/.exec(running.output.stdout);
      if (found) resolve(Number(found[1]));
    });
    running.ended.then(({ stderr }) => reject(new Error(`leveret serve ended: ${stderr}`)));
  });
  return { ...running, port, url: `amqp://guest:guest@127.0.0.1:${port}` };
}
