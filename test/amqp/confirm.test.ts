import { expect, test } from "vitest";
import { openChannel, openConfirmChannel, openRaw, sharedBroker } from "../support/broker.ts";
import { bytes, method, publish, uint } from "../support/frames.ts";
import { boundQueue, declareExchange, declareQueue, numbered, readyCount } from "../support/messaging.ts";
import { MISSING, testRefusals } from "../support/refusals.ts";

const broker = sharedBroker();
const PERSISTENT = bytes(uint(2, 0x1000), [2]);

testRefusals(broker, [
  {
    name: "a transactional channel",
    after: [["tx.select"]],
    send: ["confirm.select"],
    code: 406,
    text: "PRECONDITION_FAILED - cannot switch from tx to confirm mode",
  },
]);

async function confirmingRaw() {
  const raw = await openRaw(broker);
  raw.send("confirm.select");
  await raw.expect("confirm.select-ok");
  return raw;
}

test("every publish is confirmed exactly once, wherever it goes", async () => {
  const channel = await openChannel(broker);
  const exchange = await declareExchange(channel, "fanout");
  const [durable, transient] = [await declareQueue(channel, { durable: true }), await boundQueue(channel, exchange)];
  await channel.bindQueue(durable, exchange, "");
  const addresses = [{ routingKey: durable }, { routingKey: transient }, { routingKey: MISSING }, { exchange }];
  const raw = await confirmingRaw();
  const pending = new Set(numbered(240).map(Number));
  for (const tag of pending) raw.write(publish(addresses[tag % 4], "body", tag % 3 ? PERSISTENT : undefined));

  while (pending.size > 0) {
    const { deliveryTag, multiple } = await raw.expect("basic.ack");
    expect(pending.delete(deliveryTag), `tag ${deliveryTag} was pending`).toBe(true);
    if (multiple) for (const tag of pending) if (tag < deliveryTag) pending.delete(tag);
  }
  expect(await raw.sync()).toEqual([]);
  expect([await readyCount(channel, durable), await readyCount(channel, transient)]).toEqual([120, 120]);
});

test("numbers start at the first select, and belong to the channel", async () => {
  const raw = await openRaw(broker);
  raw.write(publish({}));
  for (const deliveryTag of [1, 2]) {
    expect(await raw.call("confirm.select")).toMatchObject({ name: "confirm.select-ok" });
    raw.write(publish({}));
    expect(await raw.next()).toMatchObject({ name: "basic.ack", channel: 1, deliveryTag });
  }
  await raw.call("channel.open", {}, 2);
  await raw.call("confirm.select", {}, 2);
  raw.write(publish({}, "", undefined, 2));
  expect(await raw.next()).toMatchObject({ name: "basic.ack", channel: 2, deliveryTag: 1 });
});

test("the no-wait form acts without answering", async () => {
  const raw = await openRaw(broker);
  raw.write(method("confirm.select", { noWait: true }), publish({}));
  expect(await raw.next()).toMatchObject({ name: "basic.ack", deliveryTag: 1 });
});

test("a return comes before its confirm", async () => {
  const raw = await confirmingRaw();
  raw.write(publish({ routingKey: MISSING, mandatory: true }));
  await raw.expect("basic.return");
  expect(await raw.next()).toMatchObject({ name: "basic.ack", deliveryTag: 1 });
});

test("a refused publish is not confirmed", async () => {
  const raw = await confirmingRaw();
  raw.write(publish({ exchange: MISSING }));
  expect(await raw.next()).toMatchObject({ name: "channel.close", code: 404 });
  raw.send("channel.close-ok");
  expect(await raw.call("channel.open")).toMatchObject({ name: "channel.open-ok" });
});

test("a confirm still due when its channel closes does not reach the next channel of that number", async () => {
  const witness = await openConfirmChannel(broker);
  const queue = await declareQueue(witness, { durable: true });
  const raw = await confirmingRaw();
  raw.write(publish({ routingKey: queue }, "body", PERSISTENT), method("channel.close"));
  while ((await raw.next()).name === "basic.ack");
  expect(await raw.call("channel.open")).toMatchObject({ name: "channel.open-ok" });
  witness.sendToQueue(queue, Buffer.from("later"), { persistent: true });
  await witness.waitForConfirms();
  expect(await raw.sync()).toEqual([]);
});

test("confirms and delivery tags are counted apart", async () => {
  const channel = await openConfirmChannel(broker);
  const queue = await declareQueue(channel);
  for (const body of numbered(3)) channel.sendToQueue(queue, Buffer.from(body));
  await channel.waitForConfirms();
  expect((await channel.get(queue)).fields.deliveryTag).toBe(1);
});

test("publishes are settled even if their queue is deleted under them", async () => {
  const channel = await openConfirmChannel(broker);
  const queue = await declareQueue(channel, { durable: true });
  const settled = numbered(50).map(
    (body) => new Promise((resolve) => channel.sendToQueue(queue, Buffer.from(body), { persistent: true }, resolve)),
  );
  await channel.deleteQueue(queue);
  await Promise.all(settled);
  await channel.checkExchange("amq.direct");
});

test("a return comes after the confirms of earlier publishes, and before its own", async () => {
  const raw = await confirmingRaw();
  raw.write(publish({ routingKey: MISSING }, "dropped"), publish({ routingKey: MISSING, mandatory: true }, "returned"));
  expect([await raw.next(), await raw.next(), await raw.next()]).toMatchObject([
    { name: "basic.ack", deliveryTag: 1 },
    { name: "basic.return" },
    { name: "basic.ack", deliveryTag: 2 },
  ]);
});
