import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { tempFolder } from "../support/child-broker.ts";
import { managedBroker, runCommand } from "./command.ts";

function configured(toml: string) {
  const folder = tempFolder();
  writeFileSync(join(folder, "leveret.toml"), toml);
  return { folder, env: { LEVERET_CONFIG: join(folder, "leveret.toml"), LEVERET_DATA_DIR: "" } };
}

test.each(["check", "repair"])("%s finds the folder that serve would use", async (command) => {
  const { folder, env } = configured('data_dir = "data"');
  const { broker, ok } = await managedBroker({ dataDir: join(folder, "data") });
  await ok("queues declare orders");
  await broker.close();
  expect(await runCommand([command], { env })).toMatchObject({ code: 0, stdout: expect.stringContaining("1 queue.") });

  const overridden = { env: { ...env, LEVERET_DATA_DIR: join(folder, "by-variable") } };
  expect((await runCommand([command], overridden)).stderr).toContain("by-variable");
  expect((await runCommand([command, "--data-dir", join(folder, "by-flag")], overridden)).stderr).toContain("by-flag");
});

test("migrate takes the folder from the file while a variable names the database", async () => {
  const { folder, env } = configured('data_dir = "absent"');
  const words = ["migrate", "--to", "postgres"];
  expect(await runCommand(words, { env })).toMatchObject({ code: 2, stderr: expect.stringContaining("--postgres") });
  expect(await runCommand(words, { env: { ...env, LEVERET_POSTGRES: "postgres://127.0.0.1:1/mq" } })).toMatchObject({
    code: 5,
    stderr: `leveret: ${join(folder, "absent")} is not a data folder\n`,
  });
});
