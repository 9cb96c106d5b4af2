import { expect, test } from "vitest";
import { leveretTest, openChannel, openRaw, sharedBroker } from "../support/broker.ts";
import { bytes, method, publish, uint } from "../support/frames.ts";
import { declareExchange, declareQueue, drain, filledQueue, readyCount } from "../support/messaging.ts";
import { MISSING, NO_EXCHANGE, QUEUE, testRefusals } from "../support/refusals.ts";

const broker = sharedBroker();
const PERSISTENT = bytes(uint(2, 0x1000), [2]);
const NOT_TRANSACTIONAL = { code: 406, text: "PRECONDITION_FAILED - channel is not transactional" };
const UNKNOWN_TAG = { code: 406, text: "PRECONDITION_FAILED - unknown delivery tag 1" };
const SELECT = ["tx.select"];
const ACK = ["basic.ack", { deliveryTag: 1 }];

testRefusals(broker, [
  { name: "a plain channel", send: ["tx.commit"], ...NOT_TRANSACTIONAL },
  { name: "a plain channel", send: ["tx.rollback"], ...NOT_TRANSACTIONAL },
  {
    name: "a confirm channel",
    after: [["confirm.select"]],
    send: SELECT,
    code: 406,
    text: "PRECONDITION_FAILED - cannot switch from confirm to tx mode",
  },
  { name: "an unknown tag, before the commit", after: [SELECT], send: ACK, ...UNKNOWN_TAG },
  {
    name: "a tag already used in the transaction",
    after: [["basic.publish", { routingKey: QUEUE }], ["basic.get", { queue: QUEUE }], SELECT, ACK],
    send: ACK,
    ...UNKNOWN_TAG,
  },
  {
    name: "a missing exchange, before the commit",
    after: [SELECT],
    send: ["basic.publish", { exchange: MISSING }],
    code: 404,
    text: NO_EXCHANGE,
  },
]);

/** A transactional raw client that holds `heldCount` unacked messages of a durable queue, and a channel to watch with. */
async function begin(heldCount = 0) {
  const channel = await openChannel(broker);
  const queue = await filledQueue(channel, heldCount, { durable: true });
  const raw = await openRaw(broker);
  const call = async (name, fields) => {
    raw.send(name, fields);
    return raw.expect(`${name}-ok`);
  };
  await call("tx.select");
  for (let count = 0; count < heldCount; count++) await call("basic.get", { queue });
  const ready = async () => (await call("queue.declare", { queue, passive: true })).messageCount;
  const send = (body, routingKey = queue) => raw.write(publish({ routingKey }, body, PERSISTENT));
  const leftAfterClose = async (count) => {
    await call("channel.close");
    await expect.poll(() => readyCount(channel, queue)).toBe(count);
    return drain(channel, queue);
  };
  return { channel, queue, raw, call, ready, send, leftAfterClose };
}

test("publishes appear at the commit, in order and in every queue", async () => {
  const { channel, queue, call, ready, send } = await begin();
  const other = await declareQueue(channel);
  send("a");
  send("b", other);
  send("c");
  expect([await ready(), await readyCount(channel, other)]).toEqual([0, 0]);
  await call("tx.commit");
  expect([await drain(channel, queue), await drain(channel, other)]).toEqual([["a", "c"], ["b"]]);
});

test("each commit or rollback starts a new transaction, and a second select changes nothing", async () => {
  const { call, send, leftAfterClose } = await begin();
  for (const [body, ending] of [
    ["a", "tx.commit"],
    ["b", "tx.rollback"],
    ["c", "tx.select"],
    ["d", "tx.commit"],
  ]) {
    send(body);
    await call(ending);
  }
  send("never committed");
  expect(await leftAfterClose(3)).toEqual(["a", "c", "d"]);
});

test("an empty transaction commits and rolls back, even with an ack of everything in it", async () => {
  const { raw, call } = await begin();
  for (const ending of ["tx.commit", "tx.rollback"]) {
    await call(ending);
    raw.send("basic.ack", { deliveryTag: 0, multiple: true });
    await call(ending);
  }
});

test("acks, rejections and publishes take effect together", async () => {
  const { raw, call, ready, send, leftAfterClose } = await begin(4);
  raw.send(...ACK);
  raw.send("basic.reject", { deliveryTag: 2, requeue: true });
  raw.send("basic.nack", { deliveryTag: 3 });
  send("result");
  expect(await ready()).toBe(0);
  await call("tx.commit");
  await expect.poll(ready).toBe(2);
  expect(await leftAfterClose(3)).toEqual(["2*", "4*", "result"]);
});

test("a rollback leaves the messages unacked under their tags, and requeues none", async () => {
  const { raw, call, ready, leftAfterClose } = await begin(3);
  raw.send("basic.reject", { deliveryTag: 2, requeue: true });
  raw.send(...ACK);
  await call("tx.rollback");
  expect(await ready()).toBe(0);
  raw.send("basic.ack", { deliveryTag: 2, multiple: true });
  await call("tx.commit");
  expect(await leftAfterClose(1)).toEqual(["3*"]);
});

test("closing the channel undoes uncommitted acks", async () => {
  const { raw, leftAfterClose } = await begin(3);
  raw.send("basic.ack", { deliveryTag: 2 });
  expect(await leftAfterClose(3)).toEqual(["1*", "2*", "3*"]);
});

test("a multiple ack covers only what was delivered before it", async () => {
  const { queue, raw, call, send, leftAfterClose } = await begin(1);
  send("2");
  await call("tx.commit");
  raw.send("basic.ack", { deliveryTag: 0, multiple: true });
  await call("basic.get", { queue });
  await call("tx.commit");
  expect(await leftAfterClose(1)).toEqual(["2*"]);
});

test("an ack makes room under the prefetch limit only at the commit", async () => {
  const { channel, raw, call } = await begin();
  const queue = await filledQueue(channel, 2);
  await call("basic.qos", { prefetchCount: 1 });
  await call("basic.consume", { queue });
  await raw.expect("basic.deliver");
  raw.send(...ACK);
  expect(await call("queue.declare", { queue, passive: true })).toMatchObject({ messageCount: 1 });
  raw.send("tx.commit");
  expect([(await raw.next()).name, (await raw.next()).name].sort()).toEqual(["basic.deliver", "tx.commit-ok"]);
});

test("a mandatory message is returned at the commit, and not after a rollback", async () => {
  const { raw, call } = await begin();
  raw.write(publish({ routingKey: MISSING, mandatory: true }, "rolled back"));
  await call("tx.rollback");
  raw.write(publish({ routingKey: MISSING, mandatory: true }, "committed"));
  expect(await raw.sync()).toEqual([]);
  expect(await raw.call("tx.commit")).toMatchObject({ name: "basic.return", body: "committed" });
  await raw.expect("tx.commit-ok");
});

test("declarations are no part of a transaction", async () => {
  const { channel, queue, raw, call, ready } = await begin();
  const exchange = await declareExchange(channel, "fanout");
  await call("queue.bind", { queue, exchange });
  await call("tx.rollback");
  raw.write(publish({ exchange }));
  await call("tx.commit");
  expect(await ready()).toBe(1);
});

leveretTest("a queue deleted before the commit does not cost the others their messages", async () => {
  const { channel, raw, call, ready, send } = await begin();
  const doomed = await declareQueue(channel, { durable: true });
  send("lost", doomed);
  send("kept");
  await raw.sync();
  await channel.deleteQueue(doomed);
  await call("tx.commit");
  expect(await ready()).toBe(1);
});

leveretTest("methods sent behind a commit are answered behind it", async () => {
  const { queue, raw } = await begin();
  raw.write(
    publish({ routingKey: queue }, "committed", PERSISTENT),
    method("tx.commit"),
    method("basic.get", { queue }),
  );
  await raw.expect("tx.commit-ok");
  expect(await raw.next()).toMatchObject({ name: "basic.get-ok", body: "committed" });
});
