import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";

const LEVERET = "node_modules/leveret/dist/cli.js";
const SERVE = ["serve", "--data-dir", "served-data", "--port", "0", "--http-port", "0", "--log-level", "error"];

const broker = spawn(process.execPath, [LEVERET, ...SERVE]);
try {
  const [line] = await once(createInterface(broker.stderr), "line");
  const url = `http://127.0.0.1:${JSON.parse(line).httpPort}`;
  const leveret = (...args: string[]): string =>
    execFileSync(process.execPath, [LEVERET, ...args, "--url", url], { encoding: "utf8" });

  leveret("queues", "declare", "orders");
  leveret("publish", "orders", "hello");
  leveret("backup", "copy");
  assert.equal(leveret("consume", "orders"), "hello\n");

  const page = await (await fetch(url)).text();
  const parts = [...page.matchAll(/(?:src|href)="([^"]+\.(?:js|css))"/g)].map(([, path]) => new URL(path, url));
  assert.ok(parts.length >= 2, "the console has a script and a style sheet");
  for (const part of parts) assert.match((await fetch(part)).headers.get("content-type") ?? "", /javascript|css/);
} finally {
  broker.kill();
  await once(broker, "exit");
}
