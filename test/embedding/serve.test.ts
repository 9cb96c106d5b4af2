import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { site } from "../access/support.ts";
import { openRaw, ownBroker } from "../support/broker.ts";
import { runCli, serveChild, tempFolder } from "../support/child-broker.ts";
import { eventually } from "../support/durable.ts";

test.for(["SIGTERM", "SIGINT"])(
  "serve says where it is, is healthy, and on %s says 320 and exits 0",
  async (signal) => {
    const dataDir = join(tempFolder(), "made", "on demand");
    const broker = await serveChild("--data-dir", dataDir);
    await eventually(() => expect(broker.output.stdout).toContain("Ctrl+C"));
    expect(broker.output.stdout).toContain(dataDir);
    const [http] = /http:\/\/127\.0\.0\.1:\d+/.exec(broker.output.stdout);
    expect(await (await fetch(`${http}/health`)).json()).toMatchObject({ status: "ok" });

    const raw = await openRaw(broker);
    const ended = broker.kill(signal);
    expect(await raw.closure()).toMatchObject({ name: "connection.close", code: 320 });
    raw.send("connection.close-ok");
    expect(await ended).toMatchObject({ code: 0 });
  },
);

test.for(["--port", "--http-port"])("a taken %s gets one clear line", async (flag) => {
  const { port } = await ownBroker();
  const { code, stderr } = await runCli("serve", "--in-memory", "--port", "0", "--http-port", "0", flag, `${port}`);
  expect(code).toBe(1);
  expect(stderr).toMatch(new RegExp(`^leveret: cannot listen .* 127.0.0.1:${port}: the port is in use.*\n$`));
});

test("a folder that cannot be written gets one clear line", async () => {
  // Under a file, since permissions do not stop root.
  const file = join(tempFolder(), "file");
  writeFileSync(file, "");
  const { code, stderr } = await runCli("serve", "--data-dir", join(file, "data"), "--port", "0", "--http-port", "0");
  expect(code).toBe(1);
  expect(stderr).toMatch(/^leveret: cannot use the data folder .*data: .*not a directory.*\n$/);
});

test.for([
  ["is as it was made", async () => {}, "guest:guest@"],
  ["has another password", (s) => s.put("users/guest", { password: "other", tags: "administrator" }), ""],
  ["may not enter the virtual host", (s) => s.delete("permissions/%2F/guest"), ""],
  ["is deleted", (s) => s.addUser("ann").then(() => s.delete("users/guest")), ""],
])("the banner gives only a login that works, when guest %s", async ([, change, login]) => {
  const dataDir = tempFolder();
  const earlier = await site({ dataDir });
  await change(earlier);
  await earlier.broker.close();
  const { output, port } = await serveChild("--data-dir", dataDir);
  expect(output.stdout).toContain(`amqp://${login}127.0.0.1:${port}\n`);
});

test("the banner names a configured user, without its password", async () => {
  const { output, port } = await serveChild("--in-memory", "--default-user", "ops", "--default-password", "hunter2");
  expect(output.stdout).toContain(`amqp://ops:***@127.0.0.1:${port}\n`);
});
