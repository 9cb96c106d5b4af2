import { randomBytes } from "node:crypto";
import { describe, expect, test } from "vitest";
import { leveretTest, openChannel, openRaw, ownBroker, sharedBroker, uniqueName } from "../support/broker.ts";
import { body, bytes, header, idsOf, method, publish, shortString, uint } from "../support/frames.ts";
import { boundQueue, declareExchange, declareQueue, drain, labels, numbered, subscribe } from "../support/messaging.ts";
import { EXCHANGE, MISSING, NO_EXCHANGE, QUEUE, testRefusals } from "../support/refusals.ts";

const broker = sharedBroker();
const MESSAGE_MAX_BYTES = 16 * 1024 * 1024;
const FLAGS = { contentType: 0x8000, expiration: 0x0100, userId: 0x0010 };
const only = (property, value) => bytes(uint(2, FLAGS[property]), shortString(value));

testRefusals(broker, [
  { name: "a missing exchange", send: ["basic.publish", { exchange: MISSING }], code: 404, text: NO_EXCHANGE },
  {
    name: "an internal exchange",
    after: [
      ["exchange.delete", { exchange: EXCHANGE }],
      ["exchange.declare", { exchange: EXCHANGE, type: "fanout", internal: true }],
    ],
    send: ["basic.publish", { exchange: EXCHANGE }],
    code: 403,
    text: `ACCESS_REFUSED - cannot publish to internal exchange '${EXCHANGE}' in vhost '/'`,
  },
  {
    name: "an exchange deleted since the last publish",
    after: [
      ["basic.publish", { exchange: EXCHANGE }],
      ["exchange.delete", { exchange: EXCHANGE }],
    ],
    send: ["basic.publish", { exchange: EXCHANGE }],
    code: 404,
    text: `NOT_FOUND - no exchange '${EXCHANGE}' in vhost '/'`,
  },
  {
    name: "immediate",
    send: ["basic.publish", { immediate: true }],
    code: 540,
    text: "NOT_IMPLEMENTED - immediate=true",
  },
  {
    name: "another user's id",
    after: [["basic.publish", { routingKey: QUEUE, properties: only("userId", "guest") }]],
    send: ["basic.publish", { routingKey: QUEUE, properties: only("userId", "admin") }],
    code: 406,
    text: "PRECONDITION_FAILED - user_id property set to 'admin' but authenticated user was 'guest'",
  },
  ...["soon", "", "-1", "1.5", "10s", " 1", "315360000001"].map((expiration) => ({
    name: `the expiration "${expiration}"`,
    send: ["basic.publish", { routingKey: QUEUE, properties: only("expiration", expiration) }],
    code: 406,
    text: `PRECONDITION_FAILED - invalid expiration '${expiration}'`,
  })),
]);

describe("bodies", () => {
  // 131,064 bytes fill one frame exactly.
  test.for([0, 1, 131_063, 131_064, 131_065, 1_000_000])("%i bytes reach every queue whole", async (size) => {
    const channel = await openChannel(broker);
    const exchange = await declareExchange(channel, "fanout");
    const queues = await Promise.all([1, 2, 3].map(() => boundQueue(channel, exchange)));
    const consumer = await subscribe(channel, queues[0]);
    const content = randomBytes(size);
    channel.publish(exchange, "", content);
    const copies = [...(await consumer.take(1)), await channel.get(queues[1]), await channel.get(queues[2])];
    expect(copies.map((copy) => copy.content.equals(content))).toEqual([true, true, true]);
  });

  test("may be cut into frames of any size, even none", async () => {
    const queue = await declareQueue(await openChannel(broker));
    const raw = await openRaw(broker);
    raw.write(method("basic.publish", { routingKey: queue }), header(4), body("a"), body(""), body("\xce\0\xff"));
    expect(await raw.call("basic.get", { queue })).toMatchObject({ body: "a\xce\0\xff" });
  });

  test("16 MiB are carried, and one byte more closes the channel", { timeout: 20_000 }, async () => {
    const channel = await openChannel(broker);
    const queue = await declareQueue(channel);
    const content = Buffer.alloc(MESSAGE_MAX_BYTES, "seventeen letters");
    channel.sendToQueue(queue, content);
    expect((await channel.get(queue, { noAck: true })).content.equals(content)).toBe(true);
    channel.sendToQueue(queue, Buffer.alloc(MESSAGE_MAX_BYTES + 1));
    await expect(channel.checkQueue(queue)).rejects.toMatchObject({
      code: 406,
      message: expect.stringContaining("message size 16777217 is larger than configured max size 16777216"),
      ...idsOf("basic.publish"),
    });
  });

  leveretTest.for([1001, 2 ** 32 + 1, 2n ** 64n - 1n])(
    "a declared size of %s is refused before the body",
    async (size) => {
      const raw = await openRaw(await ownBroker({ limits: { messageBytes: 1000 } }));
      raw.write(publish({}, Buffer.alloc(1000)));
      await raw.sync();
      raw.write(method("basic.publish"), header(size));
      expect(await raw.next()).toMatchObject({ name: "channel.close", code: 406, ...idsOf("basic.publish") });
      raw.write(body("already on its way"), method("channel.close-ok"));
      expect(await raw.call("channel.open")).toMatchObject({ name: "channel.open-ok" });
    },
  );
});

test.for([false, true])("a channel's messages stay in order, persistent or not (durable: %s)", async (durable) => {
  const channel = await openChannel(broker);
  const queue = await declareQueue(channel, { durable });
  const bodies = numbered(2000);
  for (const text of bodies) channel.sendToQueue(queue, Buffer.from(text), { persistent: text % 3 === 0 });
  expect(labels(await (await subscribe(channel, queue, { noAck: true })).take(bodies.length))).toEqual(bodies);
});

test("a message finds the queue that bears the name at that moment", async () => {
  const channel = await openChannel(broker);
  const queue = uniqueName();
  for (const round of ["first", "second"]) {
    channel.sendToQueue(queue, Buffer.from("too early"));
    await channel.assertQueue(queue);
    channel.sendToQueue(queue, Buffer.from(round));
    expect(await drain(channel, queue)).toEqual([round]);
    await channel.deleteQueue(queue);
  }
});

describe("mandatory", () => {
  test.for(["", "amq.direct"])("returns what exchange %j cannot route, unchanged", async (exchange) => {
    const raw = await openRaw(broker);
    const [address, properties] = [{ exchange, routingKey: MISSING }, only("contentType", "text/plain")];
    const half = "r".repeat(100_000);
    raw.write(
      method("basic.publish", { ...address, mandatory: true }),
      header(200_000, properties),
      body(half),
      body(half),
    );
    const expected = { name: "basic.return", code: 312, text: "NO_ROUTE", ...address, properties, body: half + half };
    expect(await raw.next()).toMatchObject(expected);
  });

  test("returns a message that reaches another exchange but no queue", async () => {
    const channel = await openChannel(broker);
    const exchange = await declareExchange(channel, "fanout");
    await channel.bindExchange(await declareExchange(channel, "fanout"), exchange, "");
    const raw = await openRaw(broker);
    raw.write(publish({ exchange, mandatory: true }));
    expect(await raw.next()).toMatchObject({ name: "basic.return", exchange, body: "" });
  });

  test("returns neither a routed message nor one without the flag", async () => {
    const queue = await declareQueue(await openChannel(broker));
    const raw = await openRaw(broker);
    raw.write(publish({ routingKey: queue, mandatory: true }), publish({ routingKey: MISSING }));
    expect(await raw.sync()).toEqual([]);
  });
});
