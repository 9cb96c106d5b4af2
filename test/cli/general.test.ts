import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { Command } from "commander";
import { expect, onTestFinished, test } from "vitest";
import { COMMANDS } from "../../src/cli/commands.ts";
import { tempFolder } from "../support/child-broker.ts";
import { eventually } from "../support/durable.ts";
import { newAuthority, writePems } from "../tls/certificates.ts";
import { managedBroker, runCommand, spawnCommand } from "./command.ts";

async function listening(onSocket) {
  const server = createServer(onSocket).listen(0, "127.0.0.1");
  onTestFinished(() => void server.close());
  await once(server, "listening");
  return `http://127.0.0.1:${server.address().port}`;
}

test.each(Object.values(COMMANDS).flatMap(Object.entries))("the help of %s has an example", async (name, { load }) => {
  let help = "";
  const command = new Command(name).configureOutput({ writeOut: (text) => (help += text) });
  (await load()).define(command);
  command.outputHelp();
  expect(help).toMatch(new RegExp(`Examples?:\\n +leveret ${name}`));
});

test("status and ping report a broker that is well", async () => {
  const { ok, json } = await managedBroker();
  expect(await ok("status")).toMatch(/Broker +Leveret .*no alarm.*Queues +0/s);
  expect(await json("status")).toMatchObject({ object_totals: { queues: 0 }, nodes: [{ mem_alarm: false }] });
  expect(await ok("--user nobody ping")).toContain("is up");
});

test("status and ping report an alarm", async () => {
  const { ok, run } = await managedBroker({ limits: { memoryBytes: 1 } });
  expect(await ok("status")).toContain("PUBLISHERS BLOCKED: low on memory");
  expect(await run("ping")).toMatchObject({ code: 1, stderr: "leveret: low on memory\n" });
});

test("ping --wait outlasts a broker that is not ready", async () => {
  let calls = 0;
  const ready = 'HTTP/1.1 200 OK\r\nconnection: close\r\n\r\n{"status":"ok"}';
  const url = await listening((socket) =>
    socket.once("data", () => (++calls < 3 ? socket.destroy() : socket.end(ready))),
  );
  expect(await runCommand(["ping", "--url", url])).toMatchObject({ code: 3 });
  expect(await runCommand(["ping", "--url", url, "--wait", "50s"])).toMatchObject({ code: 0 });
});

test.each([
  ["queus", 2, "Did you mean queues?"],
  ["queues purg orders", 2, "'leveret queues' has list, show"],
  ["peek orders --count none", 2, "must be a whole number"],
  ["publish orders x --property priority=high", 2, "priority must be a whole number"],
  ["queues purge .", 2, "cannot be used as a name"],
  ["queues --url amqp://127.0.0.1", 2, "the broker's HTTP port"],
  ["queues --password wrong", 4, "refused user 'guest': the login failed"],
  ["queues show absent", 5, "there is no queue 'absent' in vhost '/'"],
  ["exchanges declare e --type absent", 1, "absent"],
])("leveret %s exits with %i", async (words, code, message) => {
  const { run } = await managedBroker();
  expect(await run(words)).toMatchObject({ code, stdout: "", stderr: expect.stringContaining(message) });
});

test("an option before the command may have a value that is spelt like another command", async () => {
  const { ok } = await managedBroker({ vhosts: ["demo"] });
  expect(await ok("--vhost demo queues declare status")).toContain("queue 'status' in vhost 'demo'");
});

test("a broker that stays silent is given up on, and the password is not shown", async () => {
  const url = (await listening((socket) => socket.resume())).replace("//", "//ops:hunter2@");
  const { code, stderr } = await runCommand(["queues", "--url", url, "--timeout", "50ms"]);
  expect([code, stderr]).toEqual([3, expect.stringMatching(/cannot reach a broker at http:\/\/127.*silent/)]);
});

test("commands reach a broker over HTTPS, with a client certificate", async () => {
  const authority = await newAuthority();
  const tls = writePems({ ...(await authority.server()), ca: authority.ca });
  const { broker, run } = await managedBroker({ tls: { ...tls, httpPort: 0, requireClientCert: true } });
  const { cert, key } = writePems(await authority.client("CN=ops"));
  const words = ["queues", "--url", `https://127.0.0.1:${broker.httpsPort}`, "--cert", cert, "--key", key];
  expect(await run(words)).toMatchObject({ code: 3, stderr: expect.stringContaining("certificate") });
  expect(await run([...words, "--ca", tls.ca])).toMatchObject({ code: 0 });
  expect(await run(["consume", "absent", ...words.slice(1), "--ca", tls.ca])).toMatchObject({ code: 5 });
});

test("beside a broker that speaks only TLS, commands trust its own certificate and no other", async () => {
  const authority = await newAuthority();
  const tls = writePems(await authority.server());
  const { broker } = await managedBroker({ tls: { ...tls, httpPort: 0, only: true } });
  const beside = (cert) => ({
    env: { LEVERET_TLS_ONLY: "true", LEVERET_TLS_HTTP_PORT: String(broker.httpsPort), LEVERET_TLS_CERT: cert },
  });
  expect(await runCommand(["ping"], beside(tls.cert))).toMatchObject({ code: 0 });
  expect(await runCommand(["consume", "absent"], beside(tls.cert))).toMatchObject({ code: 5 });
  const sibling = writePems({ cert: (await authority.server()).cert + authority.ca });
  expect(await runCommand(["ping"], beside(sibling.cert))).toMatchObject({ code: 3 });
});

test("serve takes a file, RabbitMQ's variables and definitions, and commands beside it need no options", async () => {
  const folder = tempFolder();
  const queues = [{ vhost: "shop", name: "café", durable: true, auto_delete: false, arguments: {} }];
  writeFileSync(join(folder, "definitions.json"), JSON.stringify({ queues }));
  writeFileSync(
    join(folder, "leveret.toml"),
    'in_memory = true\nport = 0\nhttp_port = 0\ndefinitions = "definitions.json"',
  );
  const env = {
    LEVERET_CONFIG: join(folder, "leveret.toml"),
    RABBITMQ_DEFAULT_USER: "ops",
    RABBITMQ_DEFAULT_PASS: "p@ss/hunter2",
    RABBITMQ_DEFAULT_VHOST: "shop",
  };
  const broker = spawnCommand(["serve"], { env });
  let printed = "";
  for (const stream of [broker.stdout, broker.stderr]) stream.on("data", (text) => (printed += text));
  const { httpPort } = await eventually(() => JSON.parse(/\{.*"Server startup complete".*\}/.exec(printed)[0]));

  const beside = { env: { ...env, LEVERET_HTTP_PORT: String(httpPort) } };
  expect(await runCommand(["queues", "show", "café"], beside)).toMatchObject({ code: 0 });
  // The local password is not for whichever broker a URL names.
  const elsewhere = await runCommand(["queues", "--url", `127.0.0.1:${httpPort}`], beside);
  expect(elsewhere).toMatchObject({ code: 4, stderr: expect.stringContaining("'guest'") });
  broker.kill();
  await once(broker, "close");
  expect(printed).toContain("amqp://ops:***@127.0.0.1");
  expect(printed).not.toContain("hunter2");
});

test("a mistake in the settings exits with 2", async () => {
  const result = await runCommand(["serve", "--in-memory", "--port=0", "--http-port=0"], {
    env: { LEVERET_HOSTS: "::1" },
  });
  expect(result).toMatchObject({ code: 2, stderr: expect.stringContaining("did you mean 'LEVERET_HOST'?") });
});
