import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { type AddressInfo, connect, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { newAuthority } from "../test/tls/authority.ts";
import type { Target } from "./row.ts";

export interface LocalBroker extends Target {
  readonly pid: number;
  readonly dataDir: string;
  crashAndRestart(): Promise<void>;
  stop(): Promise<void>;
}

export async function freePort(): Promise<number> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}

function accepts(port: number): Promise<boolean> {
  const socket = connect(port, "127.0.0.1");
  return once(socket, "connect")
    .then(
      () => true,
      () => false,
    )
    .finally(() => socket.destroy());
}

export interface Child {
  readonly pid: number;
  end(signal: NodeJS.Signals): Promise<void>;
}

/** Resolves once it accepts connections on `port`. */
export async function serve(flags: readonly string[], port: number): Promise<Child> {
  const nodeFlags = process.env.BENCH_NODE_FLAGS?.split(" ") ?? [];
  const args = [...nodeFlags, "dist/cli.js", "serve", ...flags];
  const child = spawn(process.execPath, args, { stdio: ["ignore", "ignore", "pipe"] });
  let log = "";
  child.stderr.on("data", (text) => {
    log = (log + text).slice(-2000);
  });
  const kill = (): boolean => child.kill("SIGKILL");
  process.on("exit", kill);
  const exited = once(child, "exit");
  while (!(await accepts(port))) {
    if (child.exitCode !== null) throw new Error(`the broker did not start: ${log}`);
    await sleep(10);
  }
  return {
    pid: child.pid as number,
    async end(signal) {
      child.kill(signal);
      await exited;
      process.off("exit", kill);
    },
  };
}

/** Starts the built `leveret serve` on default settings, in a process and a data folder of its own. */
export async function startLocalBroker(flags: readonly string[] = []): Promise<LocalBroker> {
  const dataDir = await mkdtemp(join(tmpdir(), "leveret-bench-"));
  const [port, httpPort] = [await freePort(), await freePort()];
  const allFlags = ["--data-dir", dataDir, "--port", `${port}`, "--http-port", `${httpPort}`, ...flags];
  let child = await serve(allFlags, httpPort);
  return {
    name: "leveret",
    url: `amqp://guest:guest@127.0.0.1:${port}`,
    httpUrl: `http://guest:guest@127.0.0.1:${httpPort}`,
    get pid() {
      return child.pid;
    },
    dataDir,
    async crashAndRestart() {
      await child.end("SIGKILL");
      child = await serve(allFlags, httpPort);
    },
    async stop() {
      await child.end("SIGTERM");
      await rm(dataDir, { recursive: true });
    },
  };
}

/** The same with a TLS port, and a certificate that is made for it. */
export async function startTlsBroker(): Promise<Target & { stop(): Promise<void> }> {
  const [folder, port] = [await mkdtemp(join(tmpdir(), "leveret-bench-")), await freePort()];
  const flags = ["--tls-port", `${port}`];
  for (const [name, pem] of Object.entries(await (await newAuthority()).server())) {
    await writeFile(join(folder, name), pem);
    flags.push(`--tls-${name}`, join(folder, name));
  }
  const broker = await startLocalBroker(flags).finally(() => rm(folder, { recursive: true }));
  return { ...broker, tlsUrl: `amqps://guest:guest@127.0.0.1:${port}` };
}
