import { spawn } from "node:child_process";
import { once } from "node:events";
import { buffer } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { expect, onTestFinished } from "vitest";
import { type BrokerOptions, startBroker } from "../../src/index.ts";

const CLI = fileURLToPath(new URL("../../dist/cli.js", import.meta.url));

interface Surroundings {
  input?: string | Buffer;
  env?: Record<string, string>;
}

/** Starts the built command, with none of this machine's settings. */
export function spawnCommand(args: string[], { input, env }: Surroundings = {}) {
  const inherited = Object.entries(process.env).filter(([name]) => !/^(LEVERET|RABBITMQ)_/.test(name));
  const child = spawn(process.execPath, [CLI, ...args], { env: { ...Object.fromEntries(inherited), ...env } });
  onTestFinished(() => void child.kill("SIGKILL"));
  child.stdin.on("error", () => {}).end(input);
  return child;
}

export async function runCommand(args: string[], surroundings?: Surroundings) {
  const child = spawnCommand(args, surroundings);
  const [bytes, errors, [code]] = await Promise.all([buffer(child.stdout), buffer(child.stderr), once(child, "close")]);
  return { code, bytes, stdout: bytes.toString(), stderr: errors.toString() };
}

/** A broker for one test, and ways to run commands against it. Words are split at spaces unless they are in a list. */
export async function managedBroker(options: BrokerOptions = {}) {
  const broker = await startBroker({ inMemory: !options.dataDir, httpPort: 0, ...options });
  onTestFinished(() => broker.close());
  const env = { LEVERET_URL: `http://127.0.0.1:${broker.httpPort}` };
  const wordsOf = (words: string | string[]) => (typeof words === "string" ? words.split(" ") : words);
  const run = (words: string | string[], input?: string | Buffer) => runCommand(wordsOf(words), { input, env });
  const ok = async (words: string | string[], input?: string | Buffer) => {
    const result = await run(words, input);
    expect(result.code, result.stderr).toBe(0);
    return result.stdout;
  };
  const json = async (words: string | string[]) => JSON.parse(await ok([...wordsOf(words), "--json"]));
  return { broker, env, run, ok, json };
}
