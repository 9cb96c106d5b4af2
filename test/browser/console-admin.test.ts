import { readFile } from "node:fs/promises";
import { expect, test } from "vitest";
import { connect } from "../support/broker.ts";
import { act, confirm, consoleLauncher, gone, openDialog, seen, submit } from "./console.ts";

const launch = consoleLauncher();

test("a virtual host and a user are added, and the user can connect until their permission is removed", async () => {
  const { page, broker, api, enter, visit } = await launch();
  await enter("vhosts");
  await act(page, "New virtual host", { Name: "shop", "Most queues": "5" });
  await seen(page.getByRole("row", { name: "max-queues: 5" }));

  await visit("users");
  await act(page, "New user", { Name: "app", Password: "secret" });
  const granting = await openDialog(page, "Grant", { Configure: "^app\\." });
  await granting.getByLabel("Virtual host").selectOption("shop");
  await confirm(granting);
  expect(await api("GET", "permissions/shop/app")).toMatchObject({ configure: "^app\\.", write: ".*", read: ".*" });

  // Changing the tags must not lose the password.
  const editing = await openDialog(page.locator(".page-header"), "Edit");
  await editing.getByLabel("monitoring").check();
  await confirm(editing);
  expect(await api("GET", "users/app")).toMatchObject({ tags: ["monitoring"] });
  const asApp = { url: `amqp://app:secret@127.0.0.1:${broker.port}/shop` };
  await connect(asApp);

  await act(page, "Remove");
  await expect(connect(asApp)).rejects.toThrow();
});

test("removing one topic permission leaves the others", async () => {
  const { page, api, enter } = await launch();
  await enter("users/guest");
  for (const exchange of ["amq.topic", "logs"]) await act(page, "Restrict", { Exchange: exchange, Write: "^a" });
  await act(page.getByRole("row", { name: "logs" }), "Remove");
  expect(await api("GET", "users/guest/topic-permissions")).toMatchObject([{ exchange: "amq.topic", write: "^a" }]);
});

test("a policy is added, edited and deleted", async () => {
  const { page, api, enter } = await launch();
  await enter("policies");
  await act(page, "New policy", {
    Name: "short",
    Pattern: "^q",
    "Name of setting": "max-length",
    "Value of setting": "10",
  });
  await act(page, "Edit", { Priority: "3" });
  expect(await api("GET", "policies")).toEqual([
    { vhost: "/", name: "short", pattern: "^q", "apply-to": "queues", priority: 3, definition: { "max-length": 10 } },
  ]);
  await act(page, "Delete");
  await gone(page.getByRole("table"));
  expect(await api("GET", "policies")).toEqual([]);
});

test("definitions are exported, and imported from a file saved on Windows; a bad file changes nothing", async () => {
  const { page, api, enter } = await launch();
  await api("PUT", "queues/%2F/caf%C3%A9", { durable: true });
  await enter("definitions");
  const [download] = await Promise.all([
    page.waitForEvent("download"),
    page.getByRole("link", { name: "Download" }).click(),
  ]);
  const exported = JSON.parse(await readFile(await download.path(), "utf8"));
  await api("DELETE", "queues/%2F/caf%C3%A9");

  const dialog = await openDialog(page, "Import a file");
  const choose = (definitions: object) => {
    const buffer = Buffer.from(`\uFEFF${JSON.stringify(definitions, null, 2).replaceAll("\n", "\r\n")}`);
    return dialog
      .getByLabel("Definitions file")
      .setInputFiles({ name: "d.json", mimeType: "application/json", buffer });
  };
  await choose({ ...exported, exchanges: [{ vhost: "/", name: "x", type: "sideways" }] });
  await submit(dialog);
  await seen(dialog.getByRole("alert").getByText("sideways"));
  expect(await api("GET", "queues")).toEqual([]);

  await choose({ ...exported, parameters: [{ vhost: "/", component: "shovel", name: "mover", value: {} }] });
  await confirm(dialog);
  expect(await api("GET", "queues?columns=name")).toEqual([{ name: "café" }]);
  await seen(page.getByRole("region", { name: "Not imported" }).getByText("mover"));
});
