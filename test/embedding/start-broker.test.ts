import { once } from "node:events";
import { readdirSync } from "node:fs";
import { createServer } from "node:net";
import { expect, onTestFinished, test } from "vitest";
import { AmqpError, startBroker } from "../../src/index.ts";
import { connect, dialRaw, openChannel, openRaw, ownBroker } from "../support/broker.ts";
import { spawnNode, tempFolder } from "../support/child-broker.ts";
import { drain, exists } from "../support/messaging.ts";

test.for([
  [undefined, /dataDir.*inMemory/],
  [{ inMemory: true, dataDir: "unused" }, /dataDir.*inMemory/],
  [{ inMemory: true, prot: 1 }, /unknown option 'prot'/],
  [{ inMemory: true, port: 70_000 }, /port/],
  [{ inMemory: true, vhosts: [""] }, /vhosts/],
  [{ inMemory: true, limits: { messageBytes: -1 } }, /messageBytes/],
  [{ inMemory: true, limits: { massageBytes: 1 } }, /massageBytes/],
  [{ inMemory: true, defaultUser: "admin" }, /needs a password/],
  [{ dataDir: "unused", clock: "manual" }, /inMemory/],
])("the options %j are refused", ([options, reason]) => expect(startBroker(options)).rejects.toThrow(reason));

test("brokers in one process share nothing", async () => {
  const [one, other] = [await ownBroker(), await ownBroker()];
  await (await openChannel(one)).assertQueue("mine");
  expect(await exists(await connect(other), "queue", "mine")).toBe(false);
});

test("await using closes the broker, and closing again does no harm", async () => {
  const broker = await startBroker({ inMemory: true });
  const closure = (await openRaw(broker)).closure();
  const stray = dialRaw(broker);
  await once(stray.socket, "connect");
  {
    await using _held = broker;
  }
  expect(await closure).toMatchObject({ name: "connection.close", code: 320 });
  expect(await stray.next()).toEqual({ name: "dropped" });
  expect([await broker.stopped, await broker.close()]).toEqual([undefined, undefined]);
});

test("a start that fails gives the data folder up", async () => {
  const taken = createServer().listen(0, "127.0.0.1");
  onTestFinished(() => void taken.close());
  await once(taken, "listening");
  const dataDir = tempFolder();
  await expect(startBroker({ dataDir, port: taken.address().port })).rejects.toThrow("the port is in use");
  await ownBroker({ dataDir });
});

test("a custom exchange type routes, refuses, and is needed to restore its exchanges", async () => {
  const prefix = () => {
    const bindings = new Set();
    return {
      bind(binding) {
        if (binding.key === "") throw new AmqpError("PRECONDITION_FAILED", "a prefix cannot be empty");
        bindings.add(binding);
      },
      unbind: (binding) => bindings.delete(binding),
      route: (key, _message, onMatch) => [...bindings].filter((each) => key.startsWith(each.key)).map(onMatch),
    };
  };
  const dataDir = tempFolder();
  const options = { dataDir, exchangeTypes: { "x-prefix": prefix } };
  const first = await ownBroker(options);
  const before = await openChannel(first);
  await before.assertExchange("paths", "x-prefix");
  await before.assertQueue("etc");
  await before.bindQueue("etc", "paths", "/etc");
  await expect(before.bindQueue("etc", "paths", "")).rejects.toThrow("a prefix cannot be empty");
  await first.close();

  await expect(startBroker({ dataDir })).rejects.toThrow(/exchange 'paths'.*x-prefix/);
  const after = await openChannel(await ownBroker(options));
  for (const key of ["/etc/hosts", "/var"]) after.publish("paths", key, Buffer.from(key));
  expect(await drain(after, "etc")).toEqual(["/etc/hosts"]);
});

test("an embedded broker is silent, and leaves no global, listener, handle or descriptor behind", async () => {
  const dataDir = tempFolder();
  const { code, stdout, stderr } = await spawnNode(`${import.meta.dirname}/traceless.mjs`, dataDir).ended;
  expect({ code, stderr }).toEqual({ code: 0, stderr: "" });
  const { before, running, after } = JSON.parse(stdout);
  expect(after).toEqual(before);
  expect(running).toMatchObject({ globals: before.globals, listeners: before.listeners });
  expect(running.handles).not.toEqual(before.handles);
  expect(readdirSync(dataDir).join()).toContain("chunks-");
});
