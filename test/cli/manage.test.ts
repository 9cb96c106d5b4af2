import { once } from "node:events";
import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { connect, openConfirmChannel } from "../support/broker.ts";
import { tempFolder } from "../support/child-broker.ts";
import { store } from "../support/durable.ts";
import { managedBroker } from "./command.ts";

test("queues are declared, listed, changed, paused, purged and deleted", async () => {
  const { broker, ok, run, json } = await managedBroker();
  const name = "订单/a%b?c";
  await ok(`queues declare ${name} --arg x-max-length=5`);
  const channel = await openConfirmChannel(broker);
  await channel.assertQueue("empty");
  await store(channel, name, ["a", "b"]);

  await ok(`queues set ${name} x-max-length=null x-message-ttl=600000`);
  await ok(`queues pause ${name}`);
  expect(await ok("queues --sort messages --reverse")).toMatch(
    /^VHOST +NAME.*\n\/ +订单\/a%b\?c +classic +2 .*paused\n\/ +empty/,
  );
  await ok(`queues resume ${name}`);
  const [queue, ...others] = await json("queues --name 订");
  expect([queue.paused, queue.arguments["x-max-length"], others]).toEqual([false, undefined, []]);
  expect(await ok(`queues show ${name}`)).toMatch(/Arguments .*x-message-ttl=600000/);

  expect(await run(`queues delete ${name} --if-empty`)).toMatchObject({ code: 1 });
  await ok(`queues purge ${name}`);
  await ok(`queues delete ${name} --if-empty`);
  await expect(channel.checkQueue(name)).rejects.toThrow("NOT_FOUND");
});

test("exchanges and bindings are made, explained and removed", async () => {
  const { broker, ok, run, json } = await managedBroker();
  await (await openConfirmChannel(broker)).assertQueue("orders");
  await ok("exchanges declare events --type topic");
  await ok("bindings add events orders order.*");
  await ok("bindings add events orders order.* --arg note=other");
  expect(await ok("exchanges --name events")).toMatch(/events +topic/);
  expect(await ok("explain events order.paid")).toMatch(/matches +queue 'orders' by key 'order\.\*'.*go to: orders/s);
  expect(await ok("explain events orders.paid")).toMatch(/misses +queue 'orders'.*: \w.*go to no queue/s);

  await ok("bindings delete events orders order.*");
  expect(await json("bindings --name events")).toMatchObject([{ arguments: { note: "other" } }]);
  expect(await run("bindings delete events orders order.*")).toMatchObject({ code: 5 });
  await ok("exchanges delete events");
  expect(await ok("bindings --name events")).toBe("No bindings.\n");
});

test("a user gets a password, a virtual host and tags, and loses them", async () => {
  const { broker, ok, run } = await managedBroker();
  const logIn = (password) => connect({ url: `amqp://app:${password}@127.0.0.1:${broker.port}/shop` });
  await ok("vhosts add shop --description Orders");
  await ok("users add app", "first\r\n");
  expect(await run("users add app other")).toMatchObject({ code: 1 });
  await ok("users grant app --vhost shop --read ^app");
  await ok("users tags app management");
  await logIn("first");
  await ok("users password app second");
  await logIn("second");

  expect(await ok("users")).toMatch(/app +management/);
  expect(await ok("users permissions --vhost shop")).toMatch(/app +shop +\(none\) +\(none\) +\^app/);
  expect(await ok("vhosts")).toMatch(/shop .*Orders/);
  expect(await ok("status -u app -p second")).not.toContain("Node");
  expect(await run("users -u app -p second")).toMatchObject({ code: 4 });

  await ok("users revoke app --vhost shop");
  await expect(logIn("second")).rejects.toThrow();
  await ok("users delete app");
  await ok("vhosts delete shop");
  expect(await run("queues --vhost shop")).toMatchObject({ code: 5 });
});

test("policies and operator policies are kept apart", async () => {
  const { ok, json } = await managedBroker();
  await ok("policies set short ^tmp message-ttl=1000 --apply-to queues --priority 2");
  await ok("policies set cap .* max-length=9 --operator");
  expect(await ok("policies")).toMatch(/^VHOST.*\n\/ +short +\^tmp +queues +2 +message-ttl=1000\n$/);
  await ok("policies delete short");
  expect(await json("policies --operator")).toMatchObject([{ name: "cap", definition: { "max-length": 9 } }]);
});

test("connections are listed and closed", async () => {
  const { broker, ok, run, json } = await managedBroker();
  const connections = [await connect(broker), await connect(broker)];
  const closed = connections.map((connection) => once(connection, "close").catch(() => {}));
  expect(await ok("connections --vhost /")).toMatch(/guest +running .*amqplib/);
  const [{ name }] = await json("connections");
  await ok(["connections", "close", name]);
  await Promise.race(closed);
  expect(await run("connections close absent")).toMatchObject({ code: 5 });
  await ok("connections close-user guest");
  await Promise.all(closed);
});

test("definitions go from one broker to another, and what is left out is named", async () => {
  const [from, to] = [await managedBroker(), await managedBroker()];
  await (await openConfirmChannel(from.broker)).assertQueue("café");
  const file = join(tempFolder(), "definitions.json");
  await from.ok(["definitions", "export", file]);
  if (process.platform !== "win32") expect(statSync(file).mode & 0o777).toBe(0o600);
  await to.ok(["definitions", "import", file]);
  expect(JSON.parse(await to.ok("definitions export")).queues).toEqual(JSON.parse(readFileSync(file, "utf8")).queues);

  const shovel = { parameters: [{ component: "shovel", vhost: "/", name: "mover", value: {} }] };
  const imported = await to.run("definitions import -", `\uFEFF${JSON.stringify(shovel)}\r\n`);
  expect(imported).toMatchObject({ code: 0, stderr: expect.stringMatching(/^warning: .*shovel/) });
  expect(await to.run("definitions import -", '{"queues":[{"vhost":"/"}]}')).toMatchObject({ code: 1 });
});

test("adding a virtual host that exists keeps its settings", async () => {
  const shop = { name: "shop", description: "The shop", tags: ["eu"], default_queue_type: "quorum" };
  const { ok, json } = await managedBroker({ definitions: { vhosts: [shop] } });
  await ok("vhosts add shop");
  expect(await json("vhosts --name shop")).toMatchObject([shop]);
  await ok("vhosts add shop --description Closed");
  expect(await json("vhosts --name shop")).toMatchObject([{ ...shop, description: "Closed" }]);
});

test("a policy can have a priority below the default", async () => {
  const { ok, json } = await managedBroker();
  await ok("policies set fallback .* max-length=1 --priority -1");
  expect(await json("policies")).toMatchObject([{ name: "fallback", priority: -1 }]);
});
