import { describe, expect, test } from "vitest";
import { connect, openChannel, openRaw, sharedBroker, uniqueName } from "../support/broker.ts";
import { idsOf, method, publish } from "../support/frames.ts";
import {
  boundQueue,
  declareExchange,
  declareQueue,
  drain,
  exists,
  filledQueue,
  getMany,
  subscribe,
} from "../support/messaging.ts";
import {
  DEFAULT_EXCHANGE_REFUSED,
  EXCHANGE,
  MISSING,
  NO_EXCHANGE,
  NO_QUEUE,
  QUEUE,
  testRefusals,
} from "../support/refusals.ts";

const broker = sharedBroker();
const locked = (queue) => `RESOURCE_LOCKED - cannot obtain exclusive access to locked queue '${queue}' in vhost '/'`;

testRefusals(broker, [
  ...["queue.declare", "queue.bind", "queue.purge"].map((name) => ({
    name: "a missing queue",
    send: [name, { queue: MISSING, passive: true, exchange: EXCHANGE }],
    code: 404,
    text: NO_QUEUE,
  })),
  {
    name: "a missing exchange",
    send: ["queue.bind", { queue: QUEUE, exchange: MISSING }],
    code: 404,
    text: NO_EXCHANGE,
  },
  {
    name: "a missing queue, despite no-wait",
    send: ["queue.purge", { queue: MISSING, noWait: true }],
    code: 404,
    text: NO_QUEUE,
  },
  { name: "the default exchange", send: ["queue.bind", { queue: QUEUE }], code: 403, text: DEFAULT_EXCHANGE_REFUSED },
  { name: "the default exchange", send: ["queue.unbind", { queue: QUEUE }], code: 403, text: DEFAULT_EXCHANGE_REFUSED },
  {
    name: "a reserved name",
    send: ["queue.declare", { queue: "amq.mine" }],
    code: 403,
    text: "ACCESS_REFUSED - queue name 'amq.mine' contains reserved prefix 'amq.*'",
  },
  ...Object.entries({ durable: { durable: true }, auto_delete: { autoDelete: true } }).map(([field, change]) => ({
    name: `a change of ${field}`,
    send: ["queue.declare", { queue: QUEUE, ...change }],
    code: 406,
    text: `PRECONDITION_FAILED - inequivalent arg '${field}' for queue '${QUEUE}' in vhost '/': received 'true' but current is 'false'`,
  })),
  {
    name: "a change of exclusive",
    send: ["queue.declare", { queue: QUEUE, exclusive: true }],
    code: 405,
    text: locked(QUEUE),
  },
  {
    name: "if-unused while it has a consumer",
    after: [["basic.consume", { queue: QUEUE }]],
    send: ["queue.delete", { queue: QUEUE, ifUnused: true }],
    code: 406,
    text: `PRECONDITION_FAILED - queue '${QUEUE}' in vhost '/' in use`,
  },
  {
    name: "if-empty while it has a message",
    after: [["basic.publish", { routingKey: QUEUE }]],
    send: ["queue.delete", { queue: QUEUE, ifEmpty: true }],
    code: 406,
    text: `PRECONDITION_FAILED - queue '${QUEUE}' in vhost '/' not empty`,
  },
]);

describe("declare", () => {
  test.for([
    { name: "the same settings", again: {} },
    { name: "arguments that mean nothing to the broker", again: { arguments: { owner: "billing", "x-note": 1 } } },
    { name: "other settings, passively", again: { passive: true, durable: true, exclusive: true, autoDelete: true } },
  ])("with $name counts the ready messages and the consumers", async ({ again }) => {
    const channel = await openChannel(broker);
    const queue = await filledQueue(channel, 3);
    await channel.prefetch(1);
    await (await subscribe(channel, queue)).take(1);
    const answer = await (await openRaw(broker)).call("queue.declare", { queue, ...again });
    expect(answer).toEqual({ name: "queue.declare-ok", channel: 1, queue, messageCount: 2, consumerCount: 1 });
  });

  test.for([false, true])("without a name makes one up (durable: %s)", async (durable) => {
    const channel = await openChannel(broker);
    const answers = [await channel.assertQueue("", { durable }), await channel.assertQueue("", { durable })];
    expect(answers[0].queue).not.toBe(answers[1].queue);
    for (const { queue } of answers) {
      await channel.checkQueue(queue);
      await channel.deleteQueue(queue);
      expect(queue).toMatch(/^amq\.gen-[\w-]{22}$/);
    }
  });

  test.for([
    { name: "255 bytes", decorate: (unique) => unique.padEnd(255, "q") },
    { name: "any script", decorate: (unique) => `${unique} größe 兔 🐇` },
    { name: "path characters", decorate: (unique) => `../${unique}/%2F\\:*` },
  ])("takes a name of $name", async ({ decorate }) => {
    const channel = await openChannel(broker);
    const queue = decorate(uniqueName());
    expect(await channel.assertQueue(queue, { exclusive: true })).toMatchObject({ queue });
    channel.sendToQueue(queue, Buffer.from("found"));
    expect(await drain(channel, queue)).toEqual(["found"]);
  });

  test("drops line breaks from the name", async () => {
    const queue = uniqueName();
    expect(await (await openChannel(broker)).assertQueue(`\r${queue}\n`)).toMatchObject({ queue });
  });
});

describe("an empty queue name", () => {
  const users = ["queue.bind", "queue.unbind", "queue.purge", "basic.get", "basic.consume", "queue.delete"];

  test.for(users)("makes %s answer 404 on a channel that declared none", async (name) => {
    const text = "NOT_FOUND - no previously declared queue";
    const answer = await (await openRaw(broker)).call(name, { exchange: "amq.direct" });
    expect(answer).toMatchObject({ name: "channel.close", code: 404, text, ...idsOf(name) });
  });

  test("means the channel's last declared queue, and so does an empty binding key beside it", async () => {
    const exchange = await declareExchange(await openChannel(broker), "direct");
    const raw = await openRaw(broker);
    await raw.call("queue.declare", { exclusive: true });
    const { queue } = await raw.call("queue.declare", { exclusive: true });
    const message = publish({ exchange, routingKey: queue }, "found");
    await raw.call("queue.bind", { exchange });
    raw.write(message, message);
    await raw.call("queue.unbind", { exchange });
    raw.write(message);
    expect(await raw.call("basic.get")).toMatchObject({ body: "found" });
    expect(await raw.call("queue.purge")).toMatchObject({ messageCount: 1 });
    await raw.call("basic.consume");
    expect(await raw.call("queue.declare", { queue, passive: true })).toMatchObject({ consumerCount: 1 });
    raw.write(method("queue.delete"), method("queue.declare", { queue, passive: true }));
    expect(await raw.closure()).toMatchObject({ code: 404, ...idsOf("queue.declare") });
  });
});

describe("purge and delete", () => {
  test("purge removes the ready messages and spares the unacked", async () => {
    const channel = await openChannel(broker);
    const queue = await filledQueue(channel, 4);
    const [held, requeued] = await getMany(channel, queue, 2);
    channel.nack(requeued);
    expect(await channel.purgeQueue(queue)).toEqual({ messageCount: 3 });
    channel.nack(held);
    channel.sendToQueue(queue, Buffer.from("later"));
    expect(await drain(channel, queue)).toEqual(["1*", "later"]);
  });

  test("delete counts the ready messages, and a new queue of that name inherits nothing", async () => {
    const channel = await openChannel(broker);
    const exchange = await declareExchange(channel, "fanout");
    const queue = await boundQueue(channel, exchange);
    for (const body of ["held", "ready", "ready"]) channel.publish(exchange, "", Buffer.from(body));
    const [held] = await getMany(channel, queue, 1);
    expect(await channel.deleteQueue(queue)).toEqual({ messageCount: 2 });
    await channel.assertQueue(queue);
    channel.nack(held);
    channel.publish(exchange, "", Buffer.from("unbound"));
    channel.sendToQueue(queue, Buffer.from("new"));
    expect(await drain(channel, queue)).toEqual(["new"]);
  });

  test("an unacked message stands in the way of neither if-empty nor if-unused", async () => {
    const channel = await openChannel(broker);
    const queue = await filledQueue(channel, 1);
    await getMany(channel, queue, 1);
    await channel.deleteQueue(queue, { ifEmpty: true, ifUnused: true });
    await expect(channel.checkQueue(queue)).rejects.toMatchObject({ code: 404 });
  });

  test("deleting or unbinding what does not exist succeeds", async () => {
    const channel = await openChannel(broker);
    const queue = await declareQueue(channel);
    expect(await channel.deleteQueue(MISSING)).toEqual({ messageCount: 0 });
    await channel.unbindQueue(queue, "amq.direct", "never bound");
    await channel.unbindQueue(queue, MISSING, "");
    await channel.unbindQueue(MISSING, "amq.direct", "");
  });
});

test("the no-wait forms act without answering", async () => {
  const queue = uniqueName();
  const raw = await openRaw(broker);
  const noWait = (name, fields) => method(name, { queue, ...fields, noWait: true });
  raw.write(
    noWait("queue.declare"),
    noWait("queue.declare", { passive: true }),
    noWait("queue.bind", { exchange: "amq.direct", routingKey: queue }),
    publish({ routingKey: queue }, "purged"),
    noWait("queue.purge"),
    publish({ exchange: "amq.direct", routingKey: queue }, "kept"),
  );
  expect(await raw.call("basic.get", { queue })).toMatchObject({ body: "kept", messageCount: 0 });
  raw.write(noWait("queue.delete"));
  expect(await raw.call("basic.get", { queue })).toMatchObject({ name: "channel.close", code: 404 });
});

describe("an exclusive queue", () => {
  test.for([
    ["queue.declare", { exclusive: true }],
    ["queue.declare", { passive: true }],
    ["queue.bind", { exchange: "amq.direct" }],
    ["queue.purge", {}],
    ["queue.delete", {}],
    ["basic.get", {}],
    ["basic.consume", {}],
  ])("answers 405 to %s %j from another connection", async ([name, fields]) => {
    const queue = await declareQueue(await openChannel(broker), { exclusive: true });
    const answer = await (await openRaw(broker)).call(name, { queue, ...fields });
    const text = expect.stringContaining(locked(queue));
    expect(answer).toMatchObject({ name: "channel.close", code: 405, text, ...idsOf(name) });
  });

  test("outlives its channel, serves the whole connection and takes messages from anyone", async () => {
    const connection = await connect(broker);
    const [first, second] = [await openChannel(connection), await openChannel(connection)];
    const queue = await declareQueue(first, { exclusive: true });
    await first.close();
    await second.assertQueue(queue, { exclusive: true, durable: false });
    (await openChannel(broker)).sendToQueue(queue, Buffer.from("from outside"));
    await (await subscribe(second, queue)).take(1);
  });

  test("cannot be redeclared as shared, even by its owner", async () => {
    const channel = await openChannel(broker);
    const queue = await declareQueue(channel, { exclusive: true });
    await expect(channel.assertQueue(queue, { durable: false })).rejects.toMatchObject({ code: 405 });
  });

  test.for([
    { name: "closes", end: (raw) => raw.send("connection.close") },
    { name: "is lost", end: (raw) => raw.socket.destroy() },
  ])("goes when its connection $name, even if durable", async ({ end }) => {
    const observer = await connect(broker);
    const raw = await openRaw(broker);
    const { queue } = await raw.call("queue.declare", { exclusive: true, durable: true });
    expect(await exists(observer, "queue", queue)).toBe(true);
    end(raw);
    await expect.poll(() => exists(observer, "queue", queue)).toBe(false);
  });

  test("once deleted, does not take a later queue of its name along", async () => {
    const owner = await connect(broker);
    const [ownerChannel, channel] = [await openChannel(owner), await openChannel(broker)];
    const queue = await declareQueue(ownerChannel, { exclusive: true });
    await ownerChannel.deleteQueue(queue);
    await channel.assertQueue(queue);
    await owner.close();
    await channel.checkQueue(queue);
  });
});

describe("an auto-delete queue", () => {
  test("stays if it never had a consumer", async () => {
    const connection = await connect(broker);
    const channel = await openChannel(connection);
    const queue = await filledQueue(channel, 1, { autoDelete: true });
    await drain(channel, queue);
    await channel.close();
    expect(await exists(connection, "queue", queue)).toBe(true);
  });

  test.for([
    { name: "is cancelled", end: (raw) => raw.send("basic.cancel", { consumerTag: "last" }) },
    { name: "loses its channel", end: (raw) => raw.send("channel.close") },
    { name: "loses its socket", end: (raw) => raw.socket.destroy() },
  ])("goes when its last consumer $name", async ({ end }) => {
    const connection = await connect(broker);
    const channel = await openChannel(connection);
    const queue = await filledQueue(channel, 1, { autoDelete: true });
    const raw = await openRaw(broker);
    await raw.call("basic.consume", { queue, consumerTag: "last" });
    await channel.cancel((await subscribe(channel, queue)).consumerTag);
    expect(await exists(connection, "queue", queue)).toBe(true);
    end(raw);
    await expect.poll(() => exists(connection, "queue", queue)).toBe(false);
  });
});
