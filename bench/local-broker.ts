import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { type AddressInfo, connect, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Target } from "./row.ts";

export interface LocalBroker extends Target {
  readonly pid: number;
  readonly dataDir: string;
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

/** Starts the built `leveret serve` on default settings, in a process and a data folder of its own. */
export async function startLocalBroker(flags: readonly string[] = []): Promise<LocalBroker> {
  const dataDir = await mkdtemp(join(tmpdir(), "leveret-bench-"));
  const [port, httpPort] = [await freePort(), await freePort()];
  const nodeFlags = process.env.BENCH_NODE_FLAGS?.split(" ") ?? [];
  const args = ["dist/cli.js", "serve", "--data-dir", dataDir, "--port", `${port}`, "--http-port", `${httpPort}`];
  const child = spawn(process.execPath, [...nodeFlags, ...args, ...flags], { stdio: ["ignore", "ignore", "pipe"] });
  let log = "";
  child.stderr.on("data", (text) => {
    log = (log + text).slice(-2000);
  });
  const kill = (): boolean => child.kill("SIGKILL");
  process.on("exit", kill);
  const exited = once(child, "exit");
  while (!(await accepts(httpPort))) {
    if (child.exitCode !== null) throw new Error(`the broker did not start: ${log}`);
    await sleep(10);
  }
  return {
    name: "leveret",
    url: `amqp://guest:guest@127.0.0.1:${port}`,
    httpUrl: `http://guest:guest@127.0.0.1:${httpPort}`,
    pid: child.pid as number,
    dataDir,
    async stop() {
      child.kill("SIGTERM");
      await exited;
      process.off("exit", kill);
      await rm(dataDir, { recursive: true });
    },
  };
}
