import { expect, test } from "vitest";
import { openConfirmChannel } from "../support/broker.ts";
import { act, confirm, consoleLauncher, eventually, gone, openDialog, seen, submit } from "./console.ts";

const launch = consoleLauncher();

async function withShop() {
  const scene = await launch();
  const channel = await openConfirmChannel(scene.broker);
  await channel.assertExchange("orders", "topic");
  await channel.assertExchange("failed", "fanout");
  await channel.assertExchange("reports", "headers", { alternateExchange: "failed" });
  await channel.assertQueue("billing", { deadLetterExchange: "failed" });
  await channel.assertQueue("shipping", { deadLetterExchange: "forgotten" });
  for (const name of ["dead", "pdf"]) await channel.assertQueue(name);
  await channel.bindQueue("billing", "orders", "order.created.*");
  await channel.bindQueue("shipping", "orders", "order.paid.*");
  await channel.bindQueue("dead", "failed", "");
  await channel.bindQueue("pdf", "reports", "", { format: "pdf", pages: 2 });
  const nodes = async (which = "") => (await scene.page.locator(`.node${which} strong`).allInnerTexts()).sort();
  return { ...scene, channel, nodes };
}

test("an exchange is declared, bound, published through and unbound", async () => {
  const { page, api, enter } = await launch();
  await api("PUT", "queues/%2F/billing", {});
  await enter("exchanges");
  const declaring = await openDialog(page, "New exchange", { Name: "orders" });
  await declaring.getByLabel("Type").selectOption("topic");
  await confirm(declaring);
  const bindings = page.getByRole("region", { name: "Bindings from this exchange" });
  await act(bindings, "Bind", { Name: "billing", "Binding key": "order.#" });

  const publishing = await openDialog(page, "Publish", { "Routing key": "invoice.sent" });
  await submit(publishing);
  await seen(publishing.getByText("reached no queue"));
  await publishing.getByLabel("Routing key").fill("order.created");
  await confirm(publishing);
  expect(await api("GET", "queues/%2F/billing")).toMatchObject({ messages: 1 });

  await act(bindings, "Remove");
  await seen(bindings.getByText("No bindings"));
  expect(await api("GET", "exchanges/%2F/orders/bindings/source")).toEqual([]);
});

test("the graph shows dead-letter routes, even to a missing exchange, and is filtered by name", async () => {
  const { page, enter, nodes } = await withShop();
  await enter("topology");
  await eventually(nodes).toEqual(["billing", "dead", "failed", "forgotten", "orders", "pdf", "reports", "shipping"]);
  expect(await nodes(".missing")).toEqual(["forgotten"]);
  expect(await page.locator(".edge.dead-letter").count()).toBe(2);

  await page.getByLabel("Filter by name").fill("BILL");
  await eventually(nodes).toEqual(["billing", "dead", "failed", "orders"]);
  await page.locator(".node", { hasText: "billing" }).click();
  await seen(page.getByRole("heading", { name: "billing" }));
});

test("typing a key lights its path, by bindings, headers and alternate exchanges", async () => {
  const { page, enter, nodes } = await withShop();
  const lit = () => nodes(".lit");
  await enter("topology");
  await page.getByLabel("Routing key").fill("order.paid.eu");
  await eventually(lit).toEqual(["orders", "shipping"]);
  await eventually(() => page.locator(".edge-label.lit").allInnerTexts()).toEqual(["order.paid.*"]);

  await page.getByLabel("Exchange").selectOption("reports");
  await eventually(lit).toEqual(["dead", "failed", "reports"]);
  await eventually(() => page.locator(".edge.lit").count()).toBe(2);
  await page.getByLabel("Headers").fill("format=pdf, pages=2");
  await eventually(lit).toEqual(["pdf", "reports"]);

  await page.getByRole("button", { name: "Clear" }).click();
  await gone(page.getByRole("region", { name: "Where it would go" }));
  expect(await page.getByLabel("Routing key").inputValue()).toBe("");
});

test("an unroutable publish on the overview leads to why nothing matched", async () => {
  const { page, channel, enter } = await withShop();
  channel.publish("orders", "order.payed.eu", Buffer.alloc(0));
  await channel.waitForConfirms();
  await enter();
  await page.getByRole("link", { name: "order.payed.eu" }).click();

  const verdict = page.getByRole("region", { name: "Where it would go" });
  await seen(verdict.getByText("It reaches no queue"));
  expect(await verdict.getByRole("listitem").nth(1).innerText()).toMatch(
    /^It misses shipping by order\.paid\.\*: .*payed/,
  );
  await seen(
    page.getByRole("region", { name: "Recently unroutable" }).getByRole("row", { name: "order.payed.eu guest" }),
  );
});

test("the overview has history from before it was opened, and names growing queues and old messages", async () => {
  const { page, broker, api, enter } = await launch({ clock: "manual" });
  const publish = (queue: string) =>
    api("POST", "exchanges/%2F/amq.default/publish", { routing_key: queue, payload: "" });
  for (const name of ["stale", "abandoned", "fine"]) await api("PUT", `queues/%2F/${name}`, {});
  await publish("stale");
  const channel = await openConfirmChannel(broker);
  await channel.consume("stale", () => {});
  await broker.advance(11 * 60_000);
  // Samples are taken by real time.
  const newestSample = async () =>
    (await api("GET", "overview?lengths_age=60")).queue_totals.messages_unacknowledged_details.samples[0].sample;
  await eventually(newestSample).toBe(1);
  await publish("abandoned");
  await enter();

  const concerns = () => page.getByRole("region", { name: "Needs attention" }).getByRole("link").allTextContents();
  await eventually(concerns).toEqual([
    expect.stringMatching(/^No consumer.*abandoned.*grown to 1 message/),
    expect.stringMatching(/^Old messages.*stale.*waited 11 min/),
  ]);
  const backlog = page.getByRole("region", { name: "Backlog" });
  const legend = () => backlog.getByRole("definition").allInnerTexts();
  await eventually(legend).toEqual(["1", "1"]);
  await backlog.locator(".u-over").hover({ position: { x: 1, y: 20 } });
  await eventually(legend).toEqual(["0", "0"]);
});

test("an alarm is shown on every page", async () => {
  const { page, enter } = await launch({ limits: { memoryBytes: 1024 * 1024 } });
  await enter("exchanges");
  await seen(page.getByRole("alert").getByText(/Publishers are blocked.*low on memory/));
});
