import { describe, expect, test } from "vitest";
import { startBroker } from "../../src/index.ts";
import { connect, openChannel, openConfirmChannel, openRaw, ownBroker } from "../support/broker.ts";
import { runCli, serveChild, tempFolder } from "../support/child-broker.ts";
import { bodiesOf, store, takeAll } from "../support/durable.ts";
import { bytes, method, publish, uint } from "../support/frames.ts";
import { drain, exists, getMany, numbered, readyCount } from "../support/messaging.ts";

const PERSISTENT = bytes(uint(2, 0x1000), [2]);

/** A broker process on a new folder, and what stops it and starts another there. */
async function restartable(signal, ...flags) {
  const dataDir = tempFolder();
  const broker = await serveChild("--data-dir", dataDir, ...flags);
  return { broker, restart: () => broker.kill(signal).then(() => ownBroker({ dataDir })) };
}

describe.for(["SIGTERM", "SIGKILL"])("after %s", (signal) => {
  test("everything durable is back, and nothing transient or deleted is", async () => {
    const { broker, restart } = await restartable(signal, "--vhost", "other");
    const before = await openConfirmChannel(broker);
    await before.assertExchange("kept", "topic");
    await before.assertExchange("behind", "fanout");
    await before.assertExchange("passing", "fanout", { durable: false });
    await before.assertExchange("deleted", "fanout");
    for (const queue of ["orders", "purged", "deleted", "reborn"]) await before.assertQueue(queue);
    await before.assertQueue("passing", { durable: false });
    await before.assertQueue("exclusive", { exclusive: true });
    await before.bindExchange("behind", "kept", "a.#");
    await before.bindQueue("orders", "behind", "");
    await before.bindQueue("orders", "amq.direct", "key");
    await before.bindQueue("orders", "kept", "unbound");
    await before.unbindQueue("orders", "kept", "unbound");
    for (const queue of ["purged", "deleted", "reborn", "passing"]) await store(before, queue, ["old"]);
    await before.purgeQueue("purged");
    await before.deleteExchange("deleted");
    for (const queue of ["deleted", "reborn"]) await before.deleteQueue(queue);
    await before.assertQueue("reborn", { maxLength: 1 });
    await store(before, "reborn", ["new"]);
    for (const body of numbered(5000)) before.sendToQueue("orders", Buffer.from(body), { persistent: body % 10 > 0 });
    const properties = { headers: { nested: { list: [1, "é"] } }, correlationId: "c", timestamp: 7 };
    const large = "0123456789".repeat(50_000);
    await store(before, "orders", ["", large], properties);
    const elsewhere = await openConfirmChannel(await connect(broker, "/other"));
    await elsewhere.assertQueue("orders");
    await store(elsewhere, "orders", ["elsewhere"]);

    const restarted = await restart();
    const connection = await connect(restarted);
    const after = await openConfirmChannel(connection);
    const messages = await takeAll(after, "orders");
    expect(bodiesOf(messages)).toEqual([...numbered(5000).filter((body) => body % 10 > 0), "", large]);
    expect(messages.at(-1)).toMatchObject({ fields: { exchange: "", routingKey: "orders" }, properties });
    expect(await readyCount(after, "purged")).toBe(0);
    expect(bodiesOf(await takeAll(after, "reborn"))).toEqual(["new"]);
    await expect((await openChannel(connection)).assertQueue("reborn")).rejects.toThrow("x-max-length");
    for (const name of ["passing", "deleted", "exclusive"]) {
      for (const kind of ["queue", "exchange"]) expect(await exists(connection, kind, name), name).toBe(false);
    }
    after.publish("kept", "a.b", Buffer.from("through two exchanges"));
    after.publish("kept", "unbound", Buffer.from("unroutable"));
    after.publish("amq.direct", "key", Buffer.from("direct"));
    expect(await drain(after, "orders")).toEqual(["through two exchanges", "direct"]);
    const otherVhost = await openChannel(await connect(restarted, "/other"));
    expect(bodiesOf(await takeAll(otherVhost, "orders"))).toEqual(["elsewhere"]);
  });

  test("what was acknowledged is gone, and what may have been delivered is marked", async () => {
    const { broker, restart } = await restartable(signal);
    const before = await openConfirmChannel(broker);
    await before.assertQueue("work");
    await store(before, "work", numbered(5));
    const [first, second, , fourth] = await getMany(before, "work", 4);
    before.nack(first, false, true);
    before.ack(second);
    before.reject(fourth, false);
    await store(before, "work", ["6"]);

    const neverDelivered = signal === "SIGKILL" ? ["5*", "6*"] : ["5", "6"];
    expect(await drain(await openChannel(await restart()), "work")).toEqual(["1*", "3*", ...neverDelivered]);
  });

  test("transactions in full flow are each whole or absent, and every committed one is there", async () => {
    const { broker, restart } = await restartable(signal);
    const setup = await openConfirmChannel(broker);
    for (const queue of ["source", "left", "right"]) await setup.assertQueue(queue);
    const all = numbered(3000);
    await store(setup, "source", all);
    const raw = await openRaw(broker);
    await raw.call("tx.select");
    const move = (body) =>
      bytes(
        method("basic.get", { queue: "source" }),
        publish({ routingKey: "left" }, body, PERSISTENT),
        publish({ routingKey: "right" }, body, PERSISTENT),
        method("basic.ack", { deliveryTag: Number(body) }),
        method("tx.commit"),
      );
    raw.write(...all.map(move));
    for (let committed = 0; committed < 50; ) if ((await raw.next()).name === "tx.commit-ok") committed++;

    const after = await openChannel(await restart());
    const [source, left, right] = [
      await takeAll(after, "source"),
      await takeAll(after, "left"),
      await takeAll(after, "right"),
    ].map(bodiesOf);
    expect(left.length).toBeGreaterThanOrEqual(50);
    expect(right).toEqual(left);
    expect([...left, ...source]).toEqual(all);
  });
});

test("a crash after a clean restart still marks what was delivered", async () => {
  const dataDir = tempFolder();
  const first = await ownBroker({ dataDir });
  const channel = await openConfirmChannel(first);
  await channel.assertQueue("work");
  await store(channel, "work", ["1"]);
  await first.close();
  const second = await serveChild("--data-dir", dataDir);
  await getMany(await openChannel(second), "work", 1);
  await second.kill();
  expect(await drain(await openChannel(await ownBroker({ dataDir })), "work")).toEqual(["1*"]);
});

test("a folder has one user at a time, and a refusal does not loosen the hold", async () => {
  const dataDir = tempFolder();
  const holder = await ownBroker({ dataDir });
  const refusal = `cannot use the data folder ${dataDir}: it is in use by another Leveret (process ${process.pid})`;
  await expect(startBroker({ dataDir })).rejects.toThrow(refusal);
  for (const command of [["serve", "--port", "0", "--http-port", "0"], ["repair"]]) {
    expect(await runCli(...command, "--data-dir", dataDir)).toMatchObject({ code: 1, stderr: `leveret: ${refusal}\n` });
  }
  await (await openChannel(holder)).assertQueue("still-served");
  await holder.close();
  expect(await exists(await connect(await ownBroker({ dataDir })), "queue", "still-served")).toBe(true);
});
