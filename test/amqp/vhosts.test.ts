import { expect, test } from "vitest";
import { connect, dialRaw, leveretTest, openChannel, ownBroker, sharedBroker } from "../support/broker.ts";
import { idsOf } from "../support/frames.ts";
import { boundQueue, declareExchange, declareQueue, drain, exists } from "../support/messaging.ts";

const broker = sharedBroker({ vhosts: ["blue", "team/grün"] });
const enter = (vhost, target = broker) => connect(target, `/${encodeURIComponent(vhost)}`);

test.for(["nowhere", ""])("the unknown vhost %j is refused", async (vhost) => {
  expect(await dialRaw(broker).handshake({ vhost })).toMatchObject({
    name: "connection.close",
    code: 530,
    text: `NOT_ALLOWED - vhost ${vhost} not found`,
    ...idsOf("connection.open"),
  });
});

leveretTest.for(["/", "blue", "team/grün"])("%s has the built-in exchanges, and is named in errors", async (vhost) => {
  const channel = await openChannel(await enter(vhost));
  for (const type of ["direct", "fanout", "topic", "headers", "match"]) await channel.checkExchange(`amq.${type}`);
  await expect(channel.checkQueue("absent")).rejects.toThrow(`NOT_FOUND - no queue 'absent' in vhost '${vhost}'`);
});

leveretTest("queues and exchanges cannot be seen or deleted from another vhost", async () => {
  const home = await openChannel(await enter("blue"));
  const [queue, exchange] = [await declareQueue(home), await declareExchange(home, "direct")];
  const abroad = await enter("/");
  expect([await exists(abroad, "queue", queue), await exists(abroad, "exchange", exchange)]).toEqual([false, false]);
  const stranger = await openChannel(abroad);
  await stranger.deleteQueue(queue);
  await stranger.deleteExchange(exchange);
  await home.bindQueue(queue, exchange, "");
});

leveretTest("one name means different things in two vhosts", async () => {
  const [blue, root] = [await openChannel(await enter("blue")), await openChannel(await enter("/"))];
  const exchange = await declareExchange(blue, "fanout");
  const queue = await boundQueue(blue, exchange);
  await blue.bindQueue(queue, "amq.fanout", "");
  await root.assertExchange(exchange, "topic", { durable: true });
  await root.assertQueue(queue, { exclusive: true });
  for (const name of ["", exchange, "amq.fanout"]) {
    root.publish(name, queue, Buffer.from("root"));
    blue.publish(name, queue, Buffer.from("blue"));
  }
  expect([await drain(root, queue), await drain(blue, queue)]).toEqual([["root"], ["blue", "blue", "blue"]]);
});

leveretTest("two brokers in one process share nothing", async () => {
  const queue = await declareQueue(await openChannel(broker));
  const second = await ownBroker();
  expect(await exists(await enter("/", second), "queue", queue)).toBe(false);
  expect(await dialRaw(second).handshake({ vhost: "blue" })).toMatchObject({ code: 530 });
});
