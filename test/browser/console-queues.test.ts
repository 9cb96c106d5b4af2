import { readFile } from "node:fs/promises";
import { expect, test } from "vitest";
import { connect, openConfirmChannel } from "../support/broker.ts";
import { act, confirm, consoleLauncher, eventually, gone, openDialog, seen, submit } from "./console.ts";

const launch = consoleLauncher();

/** A queue `work` whose rejected messages, with these bodies, now lie in the queue `dead`. */
async function withDeadLetters(bodies: string[]) {
  const scene = await launch();
  const channel = await openConfirmChannel(scene.broker);
  await channel.assertQueue("dead");
  await channel.assertQueue("work", { deadLetterExchange: "", deadLetterRoutingKey: "dead" });
  for (const body of bodies) channel.sendToQueue("work", Buffer.from(body));
  await channel.waitForConfirms();
  for (const _ of bodies) channel.reject(await channel.get("work"), false);
  await channel.checkQueue("dead");
  const bodiesIn = async (queue: string) =>
    (await scene.api("GET", `queues/%2F/${queue}/messages`)).items.map(({ payload }) => payload);
  return { ...scene, bodiesIn };
}

test("a queue is declared, published to and browsed, and browsing leaves the message untouched", async () => {
  const { page, broker, enter } = await launch();
  await enter("queues");
  await seen(page.getByText("No queues yet"));
  await act(page, "New queue", { Name: "orders" });
  await seen(page.getByRole("heading", { name: "orders" }));

  const body = '{"id":12345678901234567890,"2":[],"1":{"a":"x, \\"y\\""}}';
  const dialog = await openDialog(page, "Publish", { Body: body });
  await dialog.getByRole("button", { name: "Add header" }).click();
  await dialog.getByLabel("Name of header").fill("attempt");
  await dialog.getByLabel("Value of header").fill("3");
  await confirm(dialog);

  await page.getByRole("link", { name: "Messages" }).click();
  await page.getByRole("list", { name: "Messages" }).getByRole("button").click();
  expect(await page.locator("pre").innerText()).toBe(
    ["{", '  "id": 12345678901234567890,', '  "2": [],', '  "1": {', '    "a": "x, \\"y\\""', "  }", "}"].join("\n"),
  );

  const message = await (await openConfirmChannel(broker)).get("orders");
  expect(message).toMatchObject({
    fields: { redelivered: false },
    properties: { headers: { attempt: 3 }, deliveryMode: 2 },
  });
  expect(message.content.toString()).toBe(body);
});

test("a name that is taken, or a setting that is wrong, is refused in the form", async () => {
  const { page, api, enter } = await launch();
  await api("PUT", "queues/%2F/orders", { durable: true });
  await enter("queues");
  const dialog = await openDialog(page, "New queue", { Name: "orders" });
  await submit(dialog);
  await seen(dialog.getByText("That name is taken"));

  await dialog.getByLabel("Name", { exact: true }).fill("..");
  await submit(dialog);
  await seen(dialog.getByText("A browser cannot address"));

  await dialog.getByLabel("Name", { exact: true }).fill("other");
  await dialog.getByText("Limits, dead letters and retries").click();
  await dialog.getByLabel("Most messages").fill("-1");
  await submit(dialog);
  await seen(dialog.getByRole("alert").getByText("x-max-length"));
  expect(await api("GET", "queues")).toHaveLength(1);
});

test("ready, unacked and scheduled messages are shown apart, searched and paged, and binary is hex", async () => {
  const { page, broker, enter } = await launch();
  const channel = await openConfirmChannel(broker);
  await channel.assertQueue("q", { arguments: { "x-delayed-retry-type": "all", "x-delayed-retry-min": 3_600_000 } });
  for (const body of ["retried", Buffer.from([0, 0xff, 0x41])]) channel.sendToQueue("q", Buffer.from(body));
  for (let n = 0; n < 60; n++) channel.sendToQueue("q", Buffer.from(`number ${n}.`));
  await channel.waitForConfirms();
  channel.nack(await channel.get("q"));
  await channel.get("q");
  await enter("queues/%2F/q?tab=messages");
  const previews = () => page.locator(".preview").allInnerTexts();

  await eventually(previews).toHaveLength(50);
  await page.getByRole("button", { name: "Next" }).click();
  await eventually(previews).toEqual(Array.from({ length: 10 }, (_, n) => `number ${50 + n}.`));
  await page.getByLabel("Search messages").fill("number 7.");
  await eventually(previews).toEqual(["number 7."]);
  await page.getByLabel("Search messages").fill("");
  await eventually(previews).toHaveLength(50);

  await page.getByRole("link", { name: "Scheduled" }).click();
  await eventually(previews).toEqual(["retried"]);
  await page.getByRole("link", { name: "Unacked" }).click();
  await page.getByRole("button", { name: "(binary)" }).click();
  expect(await page.locator("pre").innerText()).toMatch(/^000000 {2}00 ff 41 +\.\.A$/);

  const [download] = await Promise.all([page.waitForEvent("download"), page.getByText("Download body").click()]);
  expect([...(await readFile(await download.path()))]).toEqual([0, 0xff, 0x41]);
});

test("the overview leads to dead letters, which tell their story and are redriven one, some and all", async () => {
  const { page, enter, bodiesIn } = await withDeadLetters(["one", "two", "three", "four", "five"]);
  await enter();
  await page.getByRole("link", { name: "holds 5 dead letters" }).click();

  await page.getByRole("button", { name: "two" }).click();
  expect(await page.getByRole("list", { name: "How it came to be here" }).innerText()).toMatch(
    /^Rejected by a consumer of work .+\. It had come through the exchange \(default\) with the key work\.$/,
  );
  await act(page, "Redrive this message");
  await eventually(() => bodiesIn("work")).toEqual(["two"]);
  const previews = () => page.locator(".preview").allInnerTexts();
  await eventually(previews).toEqual(["one", "three", "four", "five"]);

  for (const body of ["one", "four"])
    await page.getByRole("listitem").filter({ hasText: body }).getByRole("checkbox").check();
  await act(page, "Redrive selected");
  await eventually(() => bodiesIn("dead")).toEqual(["three", "five"]);
  await eventually(previews).toEqual(["three", "five"]);

  await act(page, "Redrive all");
  await seen(page.getByText("No ready messages"));
  expect(await bodiesIn("work")).toEqual(["two", "one", "four", "three", "five"]);
});

test("deleting, purging and deleting the queue each say what will be lost, and can be called off", async () => {
  const { page, api, enter, bodiesIn } = await withDeadLetters(["one", "two", "three"]);
  await enter("queues/%2F/dead?tab=messages");
  await page.getByRole("listitem").filter({ hasText: "two" }).getByRole("checkbox").check();
  await act(page, "Delete selected");
  await eventually(() => page.locator(".preview").allInnerTexts()).toEqual(["one", "three"]);

  const dialog = await openDialog(page, "Purge");
  await seen(dialog.getByText("2 messages will be lost for good"));
  // The keyboard starts on Cancel.
  await page.keyboard.press("Enter");
  await gone(dialog);
  expect(await bodiesIn("dead")).toEqual(["one", "three"]);

  await act(page, "Purge");
  expect(await bodiesIn("dead")).toEqual([]);
  await act(page, "Delete");
  await seen(page.getByRole("heading", { name: "Queues" }));
  expect(await api("GET", "queues?columns=name")).toEqual([{ name: "work" }]);
});

test("settings say where they come from, and are edited on a live queue", async () => {
  const { page, api, enter } = await launch();
  const settings = { "x-max-length": 500, "x-message-ttl": 60_000, "x-dead-letter-exchange": "" };
  await api("PUT", "queues/%2F/q", { arguments: settings });
  await api("PUT", "policies/%2F/short", { pattern: "^q$", definition: { "max-length": 10 } });
  await enter("queues/%2F/q");
  await seen(page.getByRole("row", { name: "10 Policy short, over the queue's own 500" }));

  await act(page, "Edit", { "Message time to live (ms)": "", "Delivery limit": "5" });
  await seen(page.getByRole("row", { name: "Delivery limit x-delivery-limit 5 The queue's argument" }));
  expect((await api("GET", "queues/%2F/q")).arguments).toEqual({
    "x-max-length": 500,
    "x-dead-letter-exchange": "",
    "x-delivery-limit": 5,
  });
});

test("a queue is paused and resumed, and its consumer leads to a connection that can be closed", async () => {
  const { page, broker, api, enter } = await launch();
  const connection = await connect(broker);
  const channel = await openConfirmChannel(connection);
  await channel.assertQueue("q");
  const bodies = [];
  await channel.consume("q", (message) => bodies.push(message.content.toString()), { consumerTag: "worker" });
  await enter("queues/%2F/q");

  await act(page, "Pause");
  await act(page, "Publish", { Body: "held" });
  expect(await api("GET", "queues/%2F/q")).toMatchObject({ paused: true, messages_ready: 1 });
  await act(page, "Resume");
  await eventually(async () => bodies).toEqual(["held"]);

  await page.getByRole("row", { name: "worker" }).getByRole("link").click();
  await seen(page.getByRole("region", { name: "Channels" }).getByRole("row", { name: "confirms" }));
  const closed = new Promise((resolve) => connection.once("close", resolve));
  await act(page, "Close");
  await closed;
  await seen(page.getByText("No connections"));
});

test("a dialog that asks to pause still pauses after someone else has done so", async () => {
  const { page, api, enter } = await launch();
  await api("PUT", "queues/%2F/q", {});
  await enter("queues/%2F/q");
  const dialog = await openDialog(page, "Pause");
  await api("PUT", "queues/%2F/q/pause");
  await seen(page.getByText("It is paused."));
  await confirm(dialog);
  expect(await api("GET", "queues/%2F/q")).toMatchObject({ paused: true });
});

test("the keyboard alone finds a queue from any page, and the closest name comes first", async () => {
  const { page, api, enter } = await launch();
  for (const name of ["back-orders", "orders", "orders.eu"]) await api("PUT", `queues/%2F/${name}`, {});
  await enter("users");
  await seen(page.getByRole("link", { name: "guest" }));
  await page.keyboard.press("/");
  await page.getByRole("combobox").pressSequentially("ORD");
  await eventually(() => page.getByRole("option").locator("span").allInnerTexts()).toEqual([
    "orders",
    "orders.eu",
    "back-orders",
  ]);
  await page.keyboard.press("ArrowDown");
  await seen(page.getByRole("option", { name: "orders.eu", selected: true }));
  await page.keyboard.press("Enter");
  await seen(page.getByRole("heading", { name: "orders.eu" }));
});

test("among 10,000 queues the list shows one page, and its search, order and page are in the address", async () => {
  const queues = Array.from({ length: 10_000 }, (_, n) => ({ vhost: "/", name: `q${`${n}`.padStart(4, "0")}` }));
  const { page, api, enter, visit } = await launch();
  await api("POST", "definitions", { queues });
  await api("POST", "exchanges/%2F/amq.default/publish", { routing_key: "q7777", payload: "" });
  await enter("queues");
  const names = () => page.locator("tbody a").allInnerTexts();

  await seen(page.getByText("1–100 of 10,000"));
  await page.getByRole("button", { name: "Next" }).click();
  await eventually(names).toEqual(queues.slice(100, 200).map(({ name }) => name));
  await page.getByRole("button", { name: "Ready" }).click();
  await eventually(async () => (await names())[0]).toBe("q7777");
  await page.getByLabel("Search queues").fill("q777");
  await eventually(names).toHaveLength(10);

  await page.reload();
  await eventually(names).toHaveLength(10);
  expect((await names())[0]).toBe("q7777");
  await page.getByLabel("Search queues").fill("nothing");
  await seen(page.getByText("No queues match"));
  await visit("queues?page=2");
  await seen(page.getByText("101–200 of 10,000"));
  await visit("queues?page=500");
  await seen(page.getByText("1–100 of 10,000"));

  await visit("topology?exchange=amq.default&key=q9999");
  await seen(page.getByText("only a part of 10,001"));
  await eventually(() => page.locator(".node.lit strong").allInnerTexts()).toEqual(["(default)", "q9999"]);
});
