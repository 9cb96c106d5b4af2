import { expect, test } from "vitest";
import { runCommand } from "../cli/command.ts";
import { newDatabase } from "./support/databases.ts";
import { startNode } from "./support/nodes.ts";
import { sql } from "./support/postgres-server.ts";

test("leveret status names a node that has gone silent", async () => {
  const url = await newDatabase();
  const { api, httpPort } = await startNode(url);
  await sql(url, "INSERT INTO leveret.nodes VALUES (gen_random_uuid(), '127.0.0.1:1', false, now())");
  await expect.poll(() => api.get("nodes")).toHaveLength(2);
  const { stdout } = await runCommand(["status", "--url", `127.0.0.1:${httpPort}`]);
  expect(stdout).toMatch(/Node leveret@127.0.0.1:1 +NOT RUNNING\nNode .* up .*no alarm/);
});
