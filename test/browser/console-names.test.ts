import { connect } from "amqplib";
import { expect, onTestFinished, test } from "vitest";
import { act, consoleLauncher, eventually, pathOf, seen } from "./console.ts";

const launch = consoleLauncher();

const MARKUP = `<img src=x onerror=alert(1)><b id="injected">'&amp;`;
const NAMES = [MARKUP, "a/b/../c", "100% %2F ?x=1&y#z+", "订单 队列", "long.".repeat(40)];

test.for(NAMES)("the name %s is text on every page, and every page fits a phone", async (name) => {
  const { page, broker, api, enter, visit } = await launch(
    { vhosts: [name] },
    { viewport: { width: 360, height: 700 } },
  );
  const clientProperties = { connection_name: name, [name]: name };
  const connection = await connect(
    { port: broker.port, hostname: "127.0.0.1", vhost: encodeURIComponent(name) },
    { clientProperties },
  );
  onTestFinished(() => connection.close());
  const channel = await connection.createConfirmChannel();
  await channel.assertExchange(name, "direct");
  await channel.assertQueue(name);
  await channel.bindQueue(name, name, name);
  await channel.consume(name, () => {}, { consumerTag: name });
  channel.publish(name, name, Buffer.from(name), {
    headers: { [name]: name, "x-death": [{ queue: name, reason: name }] },
  });
  channel.publish(name, `${name}!`, Buffer.alloc(0));
  await channel.waitForConfirms();
  await api("PUT", pathOf("users", name), { password: "p", tags: [] });
  await api("PUT", pathOf("policies", name, name), { pattern: "^$", definition: { "dead-letter-exchange": name } });

  async function shows(heading: string, place = "main") {
    await seen(page.getByRole("heading", { name: heading, exact: true, level: 1 }));
    await seen(page.locator(place).getByText(name).filter({ visible: true }));
    expect(await page.locator("#injected, main img").count()).toBe(0);
    await eventually(() => page.evaluate("document.documentElement.scrollWidth <= innerWidth")).toBe(true);
  }
  async function follow(section: string, heading: string) {
    await visit(section);
    await shows(heading, "tbody");
    await page.getByRole("link", { name, exact: true }).click();
    await shows(name);
  }

  await enter();
  await shows("Overview", ".concerns");
  await page.locator(".concerns a").click();
  await shows("Topology", ".node");
  await follow("queues", "Queues");
  await page.getByRole("link", { name: "Messages", exact: true }).click();
  await page.getByRole("link", { name: "Unacked" }).click();
  await page.locator(".preview").click();
  await shows(name, "pre");
  await follow("connections", "Connections");
  await follow("users", "Users");
  await visit("policies");
  await shows("Policies", "tbody");
  await visit("vhosts");
  await shows("Virtual hosts", "tbody");

  await follow("exchanges", "Exchanges");
  await act(page, "Remove");
  expect(await api("GET", pathOf("exchanges", name, name, "bindings", "source"))).toEqual([]);
});

test("an address that is wrong says so", async () => {
  const { page, enter, visit } = await launch();
  await enter("nowhere");
  await seen(page.getByText("There is no such page"));
  await visit("queues/%2F/missing");
  await seen(page.getByText("It is not there"));
  await visit("queues/%E0%A4%A");
  await seen(page.getByText("This page cannot be shown"));
});
