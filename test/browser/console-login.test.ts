import { once } from "node:events";
import { createServer, request } from "node:http";
import { expect, onTestFinished, test } from "vitest";
import { startBroker } from "../../src/index.ts";
import { act, consoleLauncher, eventually, gone, logIn, openDialog, seen, submit } from "./console.ts";

const launch = consoleLauncher();

test("a wrong password is refused, and the right one leads to the page that was asked for", async () => {
  const { page, visit } = await launch();
  await visit("exchanges");
  await logIn(page, "guest", "wrong");
  await seen(page.getByRole("alert").getByText("The user name or the password is wrong"));

  await logIn(page);
  await seen(page.getByRole("link", { name: "amq.topic" }));
  await page.reload();
  await seen(page.getByRole("link", { name: "amq.topic" }));
});

test("scripts cannot read the login, and logging out ends it on the broker", async () => {
  const { page, origin, enter } = await launch();
  await enter();
  expect(await page.evaluate("[document.cookie, localStorage.length, sessionStorage.length]")).toEqual(["", 0, 0]);
  const [cookie] = await page.context().cookies();
  expect(cookie).toMatchObject({ httpOnly: true, sameSite: "Strict" });
  const replay = () => fetch(`${origin}/api/whoami`, { headers: { cookie: `${cookie.name}=${cookie.value}` } });
  expect((await replay()).status).toBe(200);

  await page.getByRole("button", { name: "Log out" }).click();
  await seen(page.getByLabel("Password"));
  expect((await replay()).status).toBe(401);
});

test("a user sees only what they may, is told what is refused, and is logged out when deleted", async () => {
  const { page, visit, api } = await launch({ vhosts: ["shop"] });
  await api("PUT", "queues/%2F/secret", {});
  await api("PUT", "queues/shop/orders", {});
  await api("PUT", "users/viewer", { password: "look", tags: "management" });
  await api("PUT", "permissions/shop/viewer", { configure: "", write: "", read: ".*" });
  await visit("queues");
  await logIn(page, "viewer", "look");

  await seen(page.getByRole("link", { name: "orders" }));
  expect(await page.getByRole("row").count()).toBe(2);
  const sections = await page.getByRole("navigation", { name: "Sections" }).getByRole("link").allInnerTexts();
  expect(sections).toEqual(["Overview", "Queues", "Exchanges", "Topology", "Connections", "Channels"]);
  await visit("users");
  await seen(page.getByText("You may not see this page"));

  await visit("queues/shop/orders");
  const dialog = await openDialog(page, "Delete");
  await submit(dialog);
  await seen(dialog.getByRole("alert").getByText("refused"));

  await api("DELETE", "users/viewer");
  await seen(page.getByLabel("Password"));
});

test("while the broker is away the page says so and keeps what it had, and it carries on afterwards", async () => {
  const { page, broker, enter } = await launch();
  await enter("exchanges");
  await seen(page.getByRole("link", { name: "amq.topic" }));

  await broker.close();
  const banner = page.getByRole("alert").filter({ hasText: "has not answered" });
  await seen(banner);
  expect(await page.getByRole("link", { name: "amq.topic" }).count()).toBe(1);

  const restarted = await startBroker({ inMemory: true, httpPort: broker.httpPort });
  onTestFinished(() => restarted.close());
  await gone(banner);
  await logIn(page);
  await seen(page.getByRole("link", { name: "amq.topic" }));
});

test("it works under a proxy's prefix", async () => {
  const { page, broker, api } = await launch();
  const proxy = createServer(({ url, method, headers }, outgoing) => {
    if (!url.startsWith("/broker/")) return outgoing.writeHead(404).end();
    const target = { host: "127.0.0.1", port: broker.httpPort, path: url.slice("/broker".length), method, headers };
    const passed = request(target, (answer) => answer.pipe(outgoing.writeHead(answer.statusCode, answer.headers)));
    outgoing.req.pipe(passed.on("error", () => outgoing.destroy()));
  });
  onTestFinished(() => proxy.close().closeAllConnections());
  await once(proxy.listen(0, "127.0.0.1"), "listening");

  // A page of its own, because the usual one may ask nothing of any other port.
  const proxied = await page.context().browser().newPage();
  onTestFinished(() => proxied.close());
  await proxied.goto(`http://127.0.0.1:${proxy.address().port}/broker/#/queues`);
  await logIn(proxied);
  await act(proxied, "New queue", { Name: "a/b" });
  await proxied.getByRole("link", { name: "Topology" }).click();
  await seen(proxied.locator(".node", { hasText: "a/b" }));
  expect(await api("GET", "queues?columns=name")).toEqual([{ name: "a/b" }]);
});

test("the theme follows the system until the user chooses, and the choice is remembered", async () => {
  const { page, enter } = await launch({}, { colorScheme: "dark" });
  const scheme = () => page.evaluate("getComputedStyle(document.documentElement).colorScheme");
  await enter();
  expect(await scheme()).toBe("dark");
  await page.getByRole("button", { name: "Switch theme" }).click();
  await eventually(scheme).toBe("light");
  await page.reload();
  await seen(page.getByRole("heading", { name: "Overview" }));
  expect(await scheme()).toBe("light");
});
