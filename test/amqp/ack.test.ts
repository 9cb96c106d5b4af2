import { describe, expect, test } from "vitest";
import { connect, openChannel, openRaw, sharedBroker } from "../support/broker.ts";
import { boundQueue, declareExchange, drain, filledQueue, getMany, labels, subscribe } from "../support/messaging.ts";
import { QUEUE, testRefusals } from "../support/refusals.ts";

const broker = sharedBroker();
const PUBLISH = ["basic.publish", { routingKey: QUEUE }];
const HOLD_ONE = [PUBLISH, ["basic.get", { queue: QUEUE }]];

testRefusals(broker, [
  ...["basic.ack", "basic.nack", "basic.reject"].flatMap((settle) =>
    [
      { name: "a tag never given", after: HOLD_ONE, deliveryTag: 2 },
      { name: "tag 0 alone", after: HOLD_ONE, deliveryTag: 0 },
      { name: "a tag that matches in its low 32 bits", after: HOLD_ONE, deliveryTag: 2 ** 32 + 1 },
      {
        name: "a second use of a tag",
        after: [...HOLD_ONE, [settle, { deliveryTag: 1, requeue: true }]],
        deliveryTag: 1,
      },
      { name: "a no-ack delivery", after: [PUBLISH, ["basic.get", { queue: QUEUE, noAck: true }]], deliveryTag: 1 },
    ].map(({ name, after, deliveryTag }) => unknownTag(name, after, [settle, { deliveryTag }])),
  ),
  unknownTag("multiple, up to a tag never given", HOLD_ONE, ["basic.ack", { deliveryTag: 2, multiple: true }]),
  unknownTag(
    "multiple, up to a settled tag",
    [...HOLD_ONE, ...HOLD_ONE, ["basic.ack", { deliveryTag: 2 }]],
    ["basic.ack", { deliveryTag: 2, multiple: true }],
  ),
  unknownTag(
    "a tag from before a recover",
    [...HOLD_ONE, ["basic.recover", { requeue: true }]],
    ["basic.ack", { deliveryTag: 1 }],
  ),
  { name: "requeue=false", send: ["basic.recover"], code: 540, text: "NOT_IMPLEMENTED - requeue=false" },
  { name: "requeue=false", send: ["basic.recover-async"], code: 540, text: "NOT_IMPLEMENTED - requeue=false" },
]);

function unknownTag(name, after, send) {
  return { name, after, send, code: 406, text: `PRECONDITION_FAILED - unknown delivery tag ${send[1].deliveryTag}` };
}

describe("with messages 1 to 4 unacked", () => {
  const ack = (deliveryTag, flags) => ["basic.ack", { deliveryTag, ...flags }];
  const nack = (deliveryTag, flags) => ["basic.nack", { deliveryTag, ...flags }];
  const reject = (deliveryTag, flags) => ["basic.reject", { deliveryTag, ...flags }];
  const [multiple, requeue] = [true, true];

  test.for([
    { name: "ack settles one", steps: [ack(2)], requeued: "", unacked: "134" },
    { name: "acks may come in any order", steps: [ack(4), ack(1), ack(3)], requeued: "", unacked: "2" },
    { name: "a multiple ack settles up to its tag", steps: [ack(3, { multiple })], requeued: "", unacked: "4" },
    {
      name: "a multiple ack skips what is settled",
      steps: [reject(2, { requeue }), ack(3, { multiple })],
      requeued: "2",
      unacked: "4",
    },
    {
      name: "a multiple ack of 0 settles all, or nothing",
      steps: [ack(0, { multiple }), ack(0, { multiple })],
      requeued: "",
      unacked: "",
    },
    { name: "reject discards", steps: [reject(2)], requeued: "", unacked: "134" },
    {
      name: "reject requeues in the original order",
      steps: [3, 1, 4].map((tag) => reject(tag, { requeue })),
      requeued: "134",
      unacked: "2",
    },
    { name: "nack discards", steps: [nack(2)], requeued: "", unacked: "134" },
    { name: "nack requeues", steps: [nack(2, { requeue })], requeued: "2", unacked: "134" },
    { name: "a multiple nack discards", steps: [nack(2, { multiple })], requeued: "", unacked: "34" },
    { name: "a multiple nack requeues", steps: [nack(3, { multiple, requeue })], requeued: "123", unacked: "4" },
    {
      name: "a multiple nack of 0 requeues all",
      steps: [ack(2), nack(0, { multiple, requeue })],
      requeued: "134",
      unacked: "",
    },
    { name: "recover requeues all", steps: [ack(2), ["basic.recover", { requeue }]], requeued: "134", unacked: "" },
    {
      name: "recover-async requeues all",
      steps: [["basic.recover-async", { requeue }]],
      requeued: "1234",
      unacked: "",
    },
  ])("$name", async ({ steps, requeued, unacked }) => {
    const channel = await openChannel(broker);
    const queue = await filledQueue(channel, 5);
    const raw = await openRaw(broker);
    for (let count = 0; count < 4; count++) await raw.call("basic.get", { queue });
    const redelivered = (bodies) => [...bodies].map((body) => `${body}*`);

    for (const step of steps) raw.send(...step);
    const answers = steps.filter(([name]) => name === "basic.recover").map(([name]) => `${name}-ok`);
    expect((await raw.sync()).map(({ name }) => name)).toEqual(answers);
    await raw.call("queue.declare", { queue, passive: true });
    expect(await drain(channel, queue)).toEqual([...redelivered(requeued), "5"]);

    await raw.call("channel.close");
    await expect.poll(() => channel.checkQueue(queue)).toMatchObject({ messageCount: unacked.length });
    expect(await drain(channel, queue)).toEqual(redelivered(unacked));
  });
});

test.for([
  { name: "nack", giveBack: (channel) => channel.nackAll() },
  { name: "recover", giveBack: (channel) => channel.recover() },
])("after $name, a consumer gets the messages again under new tags", async ({ giveBack }) => {
  const channel = await openChannel(broker);
  const consumer = await subscribe(channel, await filledQueue(channel, 2));
  await consumer.take(2);
  await giveBack(channel);
  const again = await consumer.take(2);
  expect(labels(again)).toEqual(["1*", "2*"]);
  expect(again.map(({ fields }) => fields.deliveryTag)).toEqual([3, 4]);
});

test("a multiple settlement spans queues", async () => {
  const channel = await openChannel(broker);
  const queues = [await filledQueue(channel, 2), await filledQueue(channel, 2)];
  const held = await Promise.all([...queues, ...queues].map((queue) => channel.get(queue)));
  channel.ack(held[1], true);
  channel.nack(held[3], true);
  for (const queue of queues) expect(await drain(channel, queue)).toEqual(["2*"]);
});

test("the copies of a message are settled apart", async () => {
  const channel = await openChannel(broker);
  const exchange = await declareExchange(channel, "fanout");
  const queues = await Promise.all([1, 2, 3].map(() => boundQueue(channel, exchange)));
  channel.publish(exchange, "", Buffer.from("copy"));
  channel.ack(await channel.get(queues[0]));
  channel.nack(await channel.get(queues[1]));
  expect(await Promise.all(queues.map((queue) => drain(channel, queue)))).toEqual([[], ["copy*"], ["copy"]]);
});

test("a tag means nothing on another channel", async () => {
  const connection = await connect(broker);
  const [holder, other] = [await openChannel(connection), await openChannel(connection)];
  const queue = await filledQueue(holder, 1);
  other.ack(await holder.get(queue));
  await expect(other.checkQueue(queue)).rejects.toMatchObject({ code: 406 });
  await holder.recover();
  expect(await drain(holder, queue)).toEqual(["1*"]);
});

test("messages of a deleted queue can still be settled", async () => {
  const channel = await openChannel(broker);
  const queue = await filledQueue(channel, 3);
  const [first, second, third] = await getMany(channel, queue, 3);
  await channel.deleteQueue(queue);
  channel.ack(first);
  channel.reject(second, true);
  channel.reject(third, false);
  await channel.checkExchange("amq.direct");
});
